"""Parsing speed against stock pyte, with tmux beside it: `python -m benchmarks.parsing`."""

import argparse
import re
import statistics
import sys
import time
from collections.abc import Callable

import pyte

from agentcore_tui.server import interpreter
from agentcore_tui.terminal import Emulator
from benchmarks.recording import private_tmux
from benchmarks.workloads import COLUMNS, ROWS, WORKLOADS

CHUNK = 4096
TARGET_FOR_EACH = 8
TARGET_FOR_MEAN = 15
TARGET_AGAINST_TMUX = 1.1

# Stock pyte raises on these, which vim sends as it starts. All three parsers go without them.
_FATAL_TO_PYTE = re.compile(rb"\x1b\[\?[0-9;]*[mn]")


def _time_feeding(feed: Callable[[bytes], None], output: bytes) -> float:
    chunks = [output[start : start + CHUNK] for start in range(0, len(output), CHUNK)]
    start = time.process_time()
    for chunk in chunks:
        feed(chunk)
    return time.process_time() - start


def time_stock(output: bytes) -> float:
    return _time_feeding(pyte.ByteStream(pyte.Screen(COLUMNS, ROWS)).feed, output)


def time_ours(output: bytes) -> float:
    return _time_feeding(Emulator(COLUMNS, ROWS).feed, output)


def time_tmux(output: bytes) -> float:
    with private_tmux() as tmux:
        return tmux.replay(output, COLUMNS, ROWS)


def main(arguments: list[str] | None = None) -> int:
    """Print the table. The status is 1 if a target is missed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rounds", type=int, default=5, help="runs of each, of which the best counts"
    )
    rounds = parser.parse_args(arguments or []).rounds

    print(
        "| Workload | kB | pyte MB/s | agentcore-tui MB/s | Speed-up | tmux MB/s | Against tmux |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    speedups, against_tmux = [], []
    for name, make in WORKLOADS.items():
        output = _FATAL_TO_PYTE.sub(b"", make())
        times = [(time_stock(output), time_ours(output), time_tmux(output)) for _ in range(rounds)]
        stock, ours, tmux = (len(output) / 1e6 / min(each) for each in zip(*times, strict=True))
        speedups.append(ours / stock)
        against_tmux.append(ours / tmux)
        print(
            f"| {name} | {len(output) // 1000} | {stock:.2f} | {ours:.1f} "
            f"| {ours / stock:.1f}x | {tmux:.1f} | {ours / tmux:.2f}x |",
            flush=True,
        )
    mean, tmux_mean = map(statistics.geometric_mean, (speedups, against_tmux))
    print(f"| Geometric mean | | | | {mean:.1f}x | | {tmux_mean:.2f}x |")
    is_met = min(speedups) >= TARGET_FOR_EACH and mean >= TARGET_FOR_MEAN
    is_met &= tmux_mean >= TARGET_AGAINST_TMUX
    print(
        f"\nTargets of {TARGET_FOR_EACH}x pyte on each, and in the mean {TARGET_FOR_MEAN}x pyte "
        f"and {TARGET_AGAINST_TMUX}x tmux: {'met' if is_met else 'MISSED'}."
    )
    return 0 if is_met else 1


if __name__ == "__main__":
    interpreter.tune()  # As the server does.
    sys.exit(main(sys.argv[1:]))
