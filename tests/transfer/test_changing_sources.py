"""Sources that change while they are copied."""

import mmap
import os
from random import Random

import pytest

from agentcore_tui.transfer.bash.side import BATCH_BYTES
from agentcore_tui.transfer.files import changes
from agentcore_tui.transfer.files.changes import Changes
from agentcore_tui.transfer.files.plan import Planner
from agentcore_tui.transfer.files.report import CopyReport

FIRST, SECOND = (Random(seed).randbytes(6_500_000) for seed in (1, 2))


@pytest.fixture(params=["up", "down"])
def way(request, dev, here, monkeypatch, either_helper):
    """The folder t on each side, and a way to copy the one into the other."""
    monkeypatch.setattr(changes, "_PAUSE_SECONDS", 0)
    is_upload = request.param == "up"
    source, destination = (here, dev.home) if is_upload else (dev.home, here)
    for side in (source, destination):
        (side / "t").mkdir()
    return (
        source / "t",
        destination / "t",
        lambda **it: dev.copy("t", ".", is_upload=is_upload, **it),
    )


@pytest.fixture
def long_content(either_helper):
    """Enough that reading is not over when the first bytes have arrived.

    A stream of the Python helper holds 4 MiB. The bash helper's channel begins with 128 KiB, and
    a file that is larger than a batch goes through it in pieces.
    """
    return FIRST if either_helper == "python" else FIRST[: BATCH_BYTES + 1]


class Interrupted(CopyReport):
    """Makes a change as soon as the first bytes have been carried."""

    def __init__(self, change):
        self._change = change
        super().__init__()

    def __setattr__(self, name, value):
        if name == "done_bytes" and value and self._change:
            change, self._change = self._change, None
            change()
        super().__setattr__(name, value)


def after_listing(monkeypatch, change):
    plan = Planner.plan

    async def plan_and_change(*arguments):
        made = await plan(*arguments)
        change()
        return made

    monkeypatch.setattr(Planner, "plan", plan_and_change)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def append(path, data=b"more\n"):
    with path.open("ab") as file:
        file.write(data)


def shrink(path):
    path.write_bytes(SECOND[: path.stat().st_size // 9])


def rewrite_keeping_the_time(path):
    before = path.stat()
    with path.open("r+b") as file:
        file.write(SECOND[: before.st_size])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def replace(path):
    path.with_suffix(".new").write_bytes(SECOND[:70_000])
    path.with_suffix(".new").replace(path)


CHANGES = [shrink, rewrite_keeping_the_time, replace, append]


@pytest.mark.parametrize("change", CHANGES)
async def test_a_file_that_changes_on_its_way_is_copied_again(way, long_content, change):
    source, destination, copy = way
    (source / "f").write_bytes(long_content)
    (destination / "f").write_text("old")
    report = await copy(report=Interrupted(lambda: change(source / "f")))
    assert (report.problems, contents(destination) == contents(source)) == ([], True)
    assert (report.done_files, report.done_bytes) == (1, report.total_bytes)


async def test_a_change_through_a_memory_map_is_noticed(way, long_content):
    source, destination, copy = way
    (source / "f").write_bytes(long_content)
    changed = SECOND[: len(long_content)]
    with (source / "f").open("r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        memory[:] = long_content  # Only the first write to a page moves the file's times.
        report = await copy(report=Interrupted(lambda: memory.write(changed)))
    assert (report.problems, contents(destination) == {"f": changed}) == ([], True)


async def test_small_files_that_change_after_the_listing_arrive_as_they_now_are(way, monkeypatch):
    source, destination, copy = way
    for name in ["still", "removed", "pipe", *(change.__name__ for change in CHANGES)]:
        (source / name).write_bytes(FIRST[:900])
        (destination / name).write_text("old")

    def change_all():
        for change in CHANGES:
            change(source / change.__name__)
        for name in ("removed", "pipe"):
            (source / name).unlink()
        os.mkfifo(source / "pipe")

    after_listing(monkeypatch, change_all)
    report = await copy()
    (source / "pipe").unlink()
    assert contents(destination) == contents(source) | {"removed": b"old", "pipe": b"old"}
    assert sorted(problem.rpartition("/")[2] for problem in report.problems) == [
        "pipe: It was removed while it was copied.",
        "removed: No such file or directory.",
    ]


@pytest.mark.parametrize("pauses", [False, True])
async def test_a_file_that_keeps_changing_is_reported_and_the_old_one_stays(
    way, monkeypatch, pauses
):
    source, destination, copy = way
    (source / "f").write_bytes(FIRST[: BATCH_BYTES + 1])
    (source / "still").write_text("new")
    (destination / "f").write_text("old")
    after_listing(monkeypatch, lambda: append(source / "f"))
    step = "settled" if pauses else "statuses"
    original = getattr(Changes, step)

    async def write_after(*arguments):
        result = await original(*arguments)
        append(source / "f")
        return result

    monkeypatch.setattr(Changes, step, write_after)
    (problem,) = (await copy()).problems
    assert "t/f: It keeps changing." in problem
    assert contents(destination) == {"f": b"old", "still": b"new"}


async def test_a_growing_log_is_copied_as_it_was_when_that_loses_nothing(way, monkeypatch):
    source, destination, copy = way
    logs = {"new": FIRST[:900], "fetched before": FIRST[:90_000]}
    for name, content in logs.items():
        (source / name).write_bytes(content)
    (destination / "fetched before").write_bytes(FIRST[:500])
    after_listing(monkeypatch, lambda: [append(source / name) for name in logs])
    report = await copy()
    assert (report.problems, contents(destination)) == ([], logs)
    assert sorted(remark.rpartition("/")[2] for remark in report.remarks) == [
        "fetched before grew while it was copied. The copy has its first 90,000 bytes.",
        "new grew while it was copied. The copy has its first 900 bytes.",
    ]
