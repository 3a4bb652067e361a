"""Copies in both directions, against real bash and real folders."""

import asyncio
import os
import shutil
import stat
from pathlib import Path, PurePosixPath
from random import Random

import pytest

from agentcore_tui.errors import UserError
from agentcore_tui.transfer.files.disk_side import HelperSide, LocalSide
from agentcore_tui.transfer.files.report import CopyReport
from agentcore_tui.vm.disk import Status
from tests.support.isolation import present_environment
from tests.support.programs import needs
from tests.support.waiting import until

NAMES = [
    *("two words", 'it\'s "quoted"', "$(touch pwned)", "`x`;*", "line\nbreak", "日本語.txt", "-rf"),
    *(".hidden", "back\\slash", "end\n", "\x1b[31m!", os.fsdecode(b"not\xffutf8"), "n" * 255),
]
COREUTILS = "base64 cat chmod chown dd env head ln md5sum mkdir mv readlink rm stat stty tee touch"
both_ways = pytest.mark.parametrize("is_upload", [True, False], ids=["up", "down"])


def plant(folder):
    random = Random(0)
    (folder / "empty folder").mkdir(parents=True)
    (folder / "-deep/$x\n").mkdir(parents=True)
    contents = {name: random.randbytes(300) for name in NAMES}
    contents |= {"empty": b"", "every byte": bytes(range(256)) * 2 + b"\\c\\x41\n\n"}
    contents |= {
        "-deep/$x\n/middling": random.randbytes(70_000),
        "big": random.randbytes(2_300_000),
    }
    contents |= {"run.sh": b"#!/bin/sh\n", "private": b"secret"}
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    (folder / "run.sh").chmod(0o755)
    (folder / "private").chmod(0o600)
    for name, text in {
        "out": "/etc",
        "dangling": "../no\nwhere/",
        "-deep/up": "..",
        "l": "-x",
    }.items():
        (folder / name).symlink_to(text)
    for number, path in enumerate(sorted(everything(folder), reverse=True)):
        os.utime(path, (1_500_000_000 + number,) * 2, follow_symlinks=False)
    return folder


def everything(folder):
    return [Path(top, name) for top, *names in os.walk(folder) for name in names[0] + names[1]]


def picture(folder):
    def describe(path):
        if path.is_symlink():
            return os.readlink(path)  # noqa: PTH115
        found = path.stat()
        return stat.filemode(found.st_mode), found.st_mtime, path.is_dir() or path.read_bytes()

    return {str(path.relative_to(folder)): describe(path) for path in everything(folder)}


def sides(dev, here, is_upload):
    return (here, dev.home) if is_upload else (dev.home, here)


async def there_and_back(dev, here):
    original = picture(plant(here / "tree"))
    up = await dev.upload("tree", "")
    down = await dev.download("tree", "back")
    assert up.problems + down.problems == []
    assert picture(dev.home / "tree") == original
    assert picture(here / "back") == original
    assert (up.done_files, up.done_bytes) == (up.total_files, up.total_bytes)
    assert (down.done_files, down.done_bytes) == (up.total_files, up.total_bytes)
    assert [path.name for path in dev.home.iterdir()] == ["tree"]
    await dev.left_idle()


@pytest.mark.parametrize("target", ["support_agent", "search_agent"])
async def test_a_tree_arrives_exactly_with_only_the_shell_permission(
    new_dev, service, here, target
):
    service.settings.runtimes_confirm = False
    service.denied = {"InvokeAgentRuntimeCommand", "InvokeAgentRuntime", "GetHarness"}
    await there_and_back(await new_dev(target), here)
    assert "InvokeAgentRuntimeCommand" not in [entry.detail for entry in service.journal]


async def test_coreutils_are_enough(dev, here, vm_programs):
    vm_programs(
        {name: Path(shutil.which(name)) for name in ["bash", *COREUTILS.split()]}, only=True
    )
    await there_and_back(dev, here)


@needs("busybox")
async def test_busybox_is_enough(dev, here, vm_programs):
    programs = dict.fromkeys(COREUTILS.split(), Path(shutil.which("busybox")))
    vm_programs(programs | {"bash": Path(shutil.which("bash"))}, only=True)
    await there_and_back(dev, here)


@pytest.mark.parametrize("missing", ["md5sum", "stat"])
async def test_a_missing_program_is_named(dev, here, vm_programs, missing):
    names = {"bash", *COREUTILS.split()} - {missing}
    vm_programs({name: Path(shutil.which(name)) for name in names}, only=True)
    with pytest.raises(UserError, match=f"The VM lacks {missing}. .*BusyBox"):
        await dev.upload(__file__, "")
    assert dev.helpers == []


@both_ways
@pytest.mark.usefixtures("either_helper")
async def test_scps_rules_for_folders(dev, here, is_upload):
    source, destination = sides(dev, here, is_upload)
    (source / "d").mkdir()
    for name in ("a", "b", "d/c"):
        (source / name).write_text(name)
    (destination / "into").mkdir()
    for paths in [
        ("a", "renamed"),
        ("a", "b", "into"),
        ("d", "new"),
        ("d/", "new"),
        ("d/.", "into/"),
    ]:
        assert (await dev.copy(*paths, is_upload=is_upload)).problems == []
    found = sorted(name for name in picture(destination) if (destination / name).is_file())
    assert found == ["into/a", "into/b", "into/c", "new/c", "new/d/c", "renamed"]

    for paths, words in [
        (("a", "b", "renamed"), "There is no folder"),
        (("a", "nothing/"), "There is no folder"),
        (("a", "no/such/file"), "No such file or directory"),
    ]:
        with pytest.raises(UserError, match=words):
            await dev.copy(*paths, is_upload=is_upload)
    report = await dev.copy("d", "missing", "b", ".", is_upload=is_upload, recursive=False)
    assert [problem.rpartition(": ")[2] for problem in report.problems] == [
        "It is a folder. Add -r.",
        "No such file or directory.",
    ]
    assert (destination / "b").read_text() == "b"


@pytest.mark.usefixtures("either_helper")
async def test_home_and_patterns_in_the_vm(dev, here):
    for name in ("a.log", "b c.log", ".hidden.log", "[x]", "x"):
        (dev.home / name).write_text(name)
    await dev.download("~/*.log", "[x]", ".")
    assert sorted(picture(here)) == ["[x]", "a.log", "b c.log"]
    await dev.upload("a.log", "~/again")
    assert (dev.home / "again").read_text() == "a.log"
    (dev.home / "7th").mkdir()
    await dev.download("[[:digit:]]*", "*/", ".")
    assert sorted(picture(here)) == ["7th", "[x]", "a.log", "b c.log"]
    (problem,) = (await dev.download("*.txt", ".")).problems
    assert problem.endswith("*.txt: No such file or directory.")


@both_ways
@pytest.mark.usefixtures("either_helper")
async def test_nothing_is_written_through_a_link_or_over_a_device(dev, here, tmp_path, is_upload):
    source, destination = sides(dev, here, is_upload)
    for folder in (source / "t/sub", destination / "t/folder", outside := tmp_path / "outside"):
        folder.mkdir(parents=True)
    for name in ("sub/x", "file", "to folder", "pipe", "folder", "private"):
        (source / "t" / name).write_text("new")
    os.mkfifo(source / "t/socket")
    os.mkfifo(destination / "t/pipe")
    (outside / "kept").write_text("old")
    for name, text in {"sub": outside, "to folder": outside, "file": outside / "kept"}.items():
        (destination / "t" / name).symlink_to(text)
    (destination / "t/private").touch(0o600)

    report = await dev.copy("t", ".", is_upload=is_upload)
    assert sorted(problem.rpartition(": ")[2] for problem in report.problems) == [
        "A device, pipe or socket is in the way.",
        "A folder is in the way.",
        "A symbolic link is in the way.",
        "It is not a file, a folder or a link.",
    ]
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"kept": "old"}
    for name in ("file", "to folder", "private"):
        assert (destination / "t" / name).read_text() == "new"
    assert (destination / "t/private").stat().st_mode & 0o777 == 0o600


async def test_a_download_stays_inside_whatever_names_the_vm_sends(
    dev, here, tmp_path, monkeypatch
):
    (dev.home / "t").mkdir()
    (outside := tmp_path / "outside").mkdir()
    (dev.home / "t/link").symlink_to(outside)
    for path in (dev.home / "escaped", dev.home / "t/fine", outside / "source"):
        path.write_text("x")
    file, link, folder = (Status(kind | 0o755, 1, 0) for kind in (0o100000, 0o120000, 0o40000))

    async def walk(*_):
        names = ["../escaped", str(outside / "source"), "a/../../escaped", "", "..", "a\0b"]
        through_link = [("link", link), ("link", folder), ("link/source", file)]
        return [*((name, file) for name in [*names, "fine"]), *through_link]

    before = picture(outside)
    monkeypatch.setattr(HelperSide, "walk", walk)
    report = await dev.download("t", "got")
    assert sorted(picture(here)) == ["got", "got/fine", "got/link"]
    assert picture(outside) == before
    assert len(report.problems) == 7


@both_ways
@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.usefixtures("either_helper")
async def test_a_copy_resumes_through_cuts_and_the_hour(
    new_dev, service, network, clock, here, is_upload, repeats
):
    service.settings.replay_seen_output, service.settings.runtimes_confirm = repeats, False
    dev = await new_dev("search_agent" if repeats else "support_agent")
    source, destination = sides(dev, here, is_upload)
    (source / "big").write_bytes(content := Random(2).randbytes(8_000_000))
    report = CopyReport()
    copying = asyncio.create_task(dev.copy("big", ".", is_upload=is_upload, report=report))
    await until(lambda: report.done_bytes > 1_000_000)
    (helper,) = dev.workspace.helpers._at_work
    network.reset("helper-")
    await until(lambda: helper.link.reconnects and helper.link.is_in_touch)
    await until(lambda: report.done_bytes > 3_000_000 or copying.done())
    clock.advance(3_450)
    await copying
    assert (report.problems, (destination / "big").read_bytes() == content) == ([], True)
    attached = [it for it in service.journal if it.kind == "attached" and "helper" in it.shell_id]
    assert len(attached) >= 2
    assert len({entry.shell_id for entry in attached}) == 1


@both_ways
@pytest.mark.usefixtures("either_helper")
async def test_a_cancelled_copy_leaves_the_old_file_and_nothing_else(dev, here, is_upload):
    source, destination = sides(dev, here, is_upload)
    with (source / "big").open("wb") as file:
        file.truncate(2**30)
    (destination / "big").write_text("old")
    report = CopyReport()
    copying = asyncio.create_task(dev.copy("big", ".", is_upload=is_upload, report=report))
    await until(lambda: report.done_bytes)
    assert (destination / "big").read_text() == "old"
    copying.cancel()
    await asyncio.wait([copying])
    assert {path.name: path.read_text() for path in destination.iterdir()} == {"big": "old"}
    await dev.left_idle()


@pytest.mark.parametrize("done_bytes", [1, 20_000, 60_000])
@pytest.mark.usefixtures("either_helper")
async def test_cancelling_many_small_files_leaves_no_staging_folder(dev, here, done_bytes):
    for number in range(900):
        (here / f"f{number}").write_bytes(bytes(100))
    report = CopyReport()
    copying = asyncio.create_task(dev.upload(".", "", report=report))
    await until(lambda: report.done_bytes >= done_bytes)
    copying.cancel()
    await asyncio.wait([copying])
    assert [path for path in dev.home.iterdir() if path.stat().st_size != 100] == []


@pytest.mark.usefixtures("no_python")
async def test_a_file_that_the_vm_cannot_describe_is_named(dev, here, vm_programs):
    failing = f"""for path; do shift; case $path in
        */bad) echo "stat: I/O error" >&2; status=1;;
        *) set -- "$@" "$path";;
    esac; done; [ $# -lt 3 ] || {shutil.which("stat")} "$@"; exit $status"""
    vm_programs({"stat": failing})
    for name in ("good", "bad"):
        (dev.home / name).touch()
    assert (await dev.download("", ".")).problems == ["Cannot read dev:~/bad: I/O error."]
    assert list(picture(here)) == ["good"]


@pytest.mark.usefixtures("no_python")
async def test_a_file_that_is_damaged_in_the_vm_never_takes_its_name(dev, here, vm_programs):
    dd = shutil.which("dd")
    vm_programs(
        {"dd": f'case "$*" in *count=1*fullblock*) {dd} "$@" | tr a b;; *) exec {dd} "$@";; esac'}
    )
    (here / "f").write_text("a" * 100_000)
    (problem,) = (await dev.upload("f", "")).problems
    assert problem.endswith("f: The copy does not match its checksum.")
    assert list(dev.home.iterdir()) == []


@pytest.mark.usefixtures("either_helper")
async def test_a_file_whose_size_is_not_as_listed_is_fetched_whole(dev, here):
    await dev.download("/proc/version", ".")
    assert (here / "version").read_text() == Path("/proc/version").read_text()


@pytest.mark.usefixtures("no_python")
async def test_a_full_disk_in_the_vm_is_named_and_ends_the_copy(dev, here, vm_programs):
    dd = shutil.which("dd")
    vm_programs({"dd": f'case "$*" in *count=1*fullblock*) exec >/dev/full;; esac; exec {dd} "$@"'})
    with (here / "f").open("wb") as file:
        file.truncate(2**30)
    with pytest.raises(UserError, match=r"Cannot write dev:.*/f: No space left on device\. Free"):
        await dev.upload("f", "")
    assert list(dev.home.iterdir()) == []


@pytest.mark.parametrize("size", [100_000, 3_000_000])
@pytest.mark.usefixtures("either_helper")
async def test_a_full_disk_here_is_named(dev, here, monkeypatch, size):
    (dev.home / "f").write_bytes(bytes(size))

    def full(descriptor, mode):
        os.close(descriptor)
        return Path("/dev/full").open(mode)

    monkeypatch.setattr(os, "fdopen", full)
    with pytest.raises(UserError, match="Cannot write f: No space left on device"):
        await dev.download("f", ".")
    assert list(here.iterdir()) == []


@needs("setpriv")
@pytest.mark.usefixtures("either_helper")
async def test_no_permission_in_the_vm_is_named_and_the_rest_is_copied(dev, here, vm_programs):
    limit = "setpriv --bounding-set -dac_override,-dac_read_search" * (os.geteuid() == 0)
    vm_programs({"bash": f'exec {limit} {shutil.which("bash")} "$@"'})
    (dev.home / "t/locked").mkdir(parents=True)
    for name in ("t/open", "t/secret", "t/locked/x"):
        (dev.home / name).write_text("x")
    for name in ("t/secret", "t/locked"):
        (dev.home / name).chmod(0)
    assert sorted((await dev.download("t", ".")).problems) == [
        f"Cannot read dev:~/t/{name}: Permission denied." for name in ("locked", "secret")
    ]
    assert sorted(picture(here)) == ["t", "t/locked", "t/open"]

    (dev.home / "t/locked").chmod(0o555)
    (here / "large").write_bytes(bytes(100_000))
    assert sorted((await dev.upload("large", "t/open", "t", "t/locked")).problems) == [
        f"Cannot {verb} dev:~/t/locked/{name}: Permission denied."
        for verb, name in [("make", "t"), ("write", "large"), ("write", "open")]
    ]


async def test_what_cannot_be_read_or_written_here_is_named(dev, here):
    (dev.home / "f").write_text("x")
    (problem,) = (await dev.download("f", "/proc/1")).problems
    assert problem.startswith("Cannot write /proc/1/f: ")
    assert (await dev.upload("/proc/sys/vm/drop_caches", "")).problems == [
        "Cannot read /proc/sys/vm/drop_caches: Permission denied."
    ]
    assert await LocalSide(present_environment()).walk(PurePosixPath("/no/such/folder")) == [
        ("", Status(0, 0, 0))
    ]
    assert [path.name for path in dev.home.iterdir()] == ["f"]
