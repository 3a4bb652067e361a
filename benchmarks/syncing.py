"""`sync` and carrying, beside rsync over a shared connection, at a 50 ms round trip."""

import itertools
import statistics
import sys
from functools import partial
from pathlib import Path
from time import perf_counter, sleep

from agentcore_tui import Client
from benchmarks import table
from benchmarks.against_ssh import medians, process
from benchmarks.openssh import shared_connection
from benchmarks.processes import SETTLING_SECONDS
from benchmarks.transfer import (
    FEW,
    MANY,
    MB,
    ROUND_TRIP,
    ROUNDS,
    beside,
    in_a_session,
    rsync,
    run,
    small_files,
    standard_library,
)
from tests.support.terminal import COMMAND

_EDITS = itertools.count()


def edit(file):
    file.write_text(text := f"edit {next(_EDITS)}\n")
    return text


def vm_home():
    return Path(Client().exec("dev", "echo ~").stdout.strip())


async def beside_rsync(folder):
    trees = {"2,000 files": small_files(folder / "few", FEW)}
    if not table.IS_QUICK:
        trees["The standard library"] = standard_library(folder)
    with shared_connection(ROUND_TRIP) as ssh:
        for name, tree in trees.items():
            ways = {
                "by `sync`": partial(process, COMMAND, "sync", tree, f"dev:{tree.name}"),
                "from Python": partial(Client().sync, tree, f"dev:{tree.name}"),
                "rsync": partial(rsync, ssh, f"{tree}/", f"host:{tree}-copy"),
            }
            medians(ways, 1)
            for row in beside(f"{name}, unchanged,", medians(ways, ROUNDS), "rsync", 0.75):
                yield row
            edited = {key: partial(after_an_edit, tree, way) for key, way in ways.items()}
            for row in beside(f"{name}, one changed,", medians(edited, ROUNDS), "rsync", 1):
                yield row


def after_an_edit(tree, way):
    edit(tree / "edited")
    way()


def time_until_it_arrives(file, copy):
    sleep(0.3)
    started, text = perf_counter(), edit(file)
    while copy.read_bytes() != text.encode():
        sleep(0.002)
    return perf_counter() - started


async def watching(folder):
    for count in FEW, MANY:
        tree = small_files(folder / str(count), count)
        Client().sync(tree, f"dev:{count}", watch=True)
        sleep(SETTLING_SECONDS * 2)
        ends = tree / "folder0/file0", vm_home() / f"{count}/folder0/file0"
        times = [time_until_it_arrives(*ends) for _ in range(ROUNDS)]
        figures = f"{statistics.median(times) * 1000:.0f} ms; slowest {max(times) * 1000:.0f} ms"
        most = 0.3 * count / FEW
        target = f"within {most * 1000:,.0f} ms"
        yield f"A saved file among {count:,}, watched", figures, target, max(times) <= most
        Client().stop_watching(tree, f"dev:{count}")


async def growth(folder):
    figures = {}
    for count in FEW, MANY:
        syncing = partial(run, "sync", small_files(folder / str(count), count), f"dev:{count}")
        figures.setdefault("The first sync", []).append(syncing())
        syncing()
        figures.setdefault("An unchanged sync", []).append(syncing())
        figures.setdefault("The first `carry`", []).append(run("carry", "dev", count))
        Client().session("dev").stop_carrying()
    for what, ((few, least), (many, most)) in figures.items():
        said = f"{few:.2f} s and {least / MB:.0f} MB, then {many:.2f} s and {most / MB:.0f} MB"
        is_met = many <= 10 * few and most <= 10 * least
        yield f"{what} of 2,000 and 20,000 files", said, "at most 10x", is_met


PARTS = {
    "rsync": partial(in_a_session, beside_rsync),
    "watch": partial(in_a_session, watching),
    "growth": partial(in_a_session, growth),
}

if __name__ == "__main__":
    sys.exit(table.main(__doc__, PARTS))
