"""What scrollback costs in memory and time: `python -m benchmarks.scrollback`."""

import gc
import random
import sys
import time
import tracemalloc
from collections.abc import Callable

from agentcore_tui.terminal import Emulator
from benchmarks.workloads import COLUMNS, ROWS, WORDS, log_line

SIZES = (10_000, 100_000)
CHUNK = 4096
ROUNDS = 3
TARGET_MEGABYTES = 5
AIM_FOR_COLOUR = 25
# Ten times the lines may cost this many times as much and still count as linear.
LINEAR_GROWTH = 15


def coloured_line(generator: random.Random, number: int) -> str:
    """A full row in twelve true colours, each chosen afresh."""
    return (
        "".join(
            f"\x1b[38;2;{';'.join(map(str, generator.randbytes(3)))}m{word:10}"
            for word in generator.choices(WORDS, k=COLUMNS // 10)
        )
        + "\x1b[m\r\n"
    )


def wide_line(generator: random.Random, number: int) -> str:
    text = "".join(chr(0x4E00 + generator.randrange(2000)) for _ in range(COLUMNS // 2 - 2))
    return f"\x1b[3{number % 8}m{text}\x1b[m👩‍💻🎉\r\n"


KINDS = {"logs": log_line, "true colour": coloured_line, "CJK with emoji": wide_line}


def filled(output: bytes, lines: int) -> Emulator:
    emulator = Emulator(COLUMNS, ROWS, scrollback=lines)
    for start in range(0, len(output), CHUNK):
        emulator.feed(output[start : start + CHUNK])
    return emulator


def megabytes(output: bytes, lines: int) -> float:
    gc.collect()
    tracemalloc.start()
    emulator = filled(output, lines)
    gc.collect()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert emulator.top_line - emulator.first_line == lines
    return held / 1e6


def _timed(work: Callable[..., object], *arguments: object) -> tuple[float, object]:
    start = time.process_time()
    result = work(*arguments)
    return (time.process_time() - start) * 1000, result


def milliseconds(output: bytes, lines: int) -> tuple[float, float, float]:
    """To fill the scrollback, to search it, and to narrow it."""
    fill, emulator = _timed(filled, output, lines)
    assert isinstance(emulator, Emulator)
    search, _ = _timed(emulator.search, "gateway policy")
    narrow, _ = _timed(emulator.resize, 80, ROWS)
    return fill, search, narrow


def main() -> int:
    """Print the table. The status is 1 if a target is missed."""
    print("| Content | Lines | MB | Fill ms | Search ms | Reflow ms |")
    print("|---|--:|--:|--:|--:|--:|")
    is_met, fills = True, {}
    for name, make_line in KINDS.items():
        costs = []
        for lines in SIZES:
            generator = random.Random(1)
            output = "".join(make_line(generator, n) for n in range(lines + ROWS)).encode()
            rounds = [milliseconds(output, lines) for _ in range(ROUNDS)]
            times = [min(each) for each in zip(*rounds, strict=True)]
            memory = megabytes(output, lines)
            costs.append([memory, *times])
            columns = " | ".join(f"{each:.0f}" for each in times)
            print(f"| {name} | {lines:,} | {memory:.1f} | {columns} |", flush=True)
        fills[name] = costs[-1][1]
        is_met &= costs[0][0] <= TARGET_MEGABYTES
        is_met &= all(large <= small * LINEAR_GROWTH for small, large in zip(*costs, strict=True))
    verdict = "met" if is_met else "MISSED"
    print(f"\nTarget of {TARGET_MEGABYTES} MB for {SIZES[0]:,} lines, then linear: {verdict}.")
    slowdown = fills["true colour"] / fills["logs"]
    print(f"True colour fills in {slowdown:.0f}x the time of logs; the aim is {AIM_FOR_COLOUR}x.")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
