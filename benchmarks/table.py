"""The command line that the benchmarks share, and the table that they print."""

import argparse
import asyncio
import compileall
import sys
from pathlib import Path

import agentcore_tui

IS_QUICK = "--quick" in sys.argv


def count(full, *, quick):
    """Choose a size. Under `--quick` a benchmark shows only that it runs."""
    return quick if IS_QUICK else full


def main(description, parts):
    """Print the rows of the parts that were named, or of all, and say whether any missed.

    A part is an async generator of rows: what, the figures, the target, and whether it was met.
    """
    parser = argparse.ArgumentParser(description=description, allow_abbrev=False)
    parser.add_argument("names", nargs="*", metavar="PART", help=f"Only these: {', '.join(parts)}.")
    parser.add_argument("--quick", action="store_true", help="Use counts too small to judge by.")
    names = parser.parse_args().names or list(parts)
    if unknown := set(names) - set(parts):
        parser.error(f"There is no part {unknown.pop()}. Choose from {', '.join(parts)}.")
    # As installing does, and as Textual's own files have been.
    compileall.compile_dir(Path(agentcore_tui.__file__).parent, quiet=1)
    print("| What | Measured | Target |\n|---|---|---|", flush=True)
    return sum(asyncio.run(_print_rows(parts[name]())) for name in names) > 0


async def _print_rows(rows):
    missed = 0
    async for what, figures, target, is_met in rows:
        print(f"| {what} | {figures} | {target}{'' if is_met else ': MISSED'} |", flush=True)
        missed += not is_met
    return missed
