"""Links that are named, and what a file keeps when it is replaced."""

import asyncio
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.programs import needs
from tests.support.terminal import COMMAND
from tests.transfer.test_copying import COREUTILS, both_ways, sides

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to give files away")
can_mount = pytest.mark.skipif(
    subprocess.run("unshare -rm true", shell=True, check=False, capture_output=True).returncode
    != 0,
    reason="needs a mount namespace",
)
# Root without these is bound by owners and permissions as any user is.
AS_A_USER = "setpriv --bounding-set -dac_override,-dac_read_search,-chown,-fowner"


def owner(path):
    return path.stat().st_uid, path.stat().st_gid


@pytest.fixture
def copy_under(dev, here, vm_programs, either_helper):
    """Runs `cp -r t` with the side that writes started by a command, and gives its complaints."""

    async def copy(wrapper, is_upload):
        if is_upload:
            bash = shutil.which("bash")
            vm_programs({"bash": f'[ "$3" = -i ] && exec {wrapper} {bash} "$@"; exec {bash} "$@"'})
        else:
            await dev.server.end()  # The server writes downloads, and `cp` now starts it.
        line = f"{COMMAND} cp -r t dev:" if is_upload else f"{wrapper} {COMMAND} cp -r dev:t ."
        process = await asyncio.create_subprocess_shell(line, stderr=subprocess.PIPE)
        return (await process.communicate())[1].decode()

    return copy


def plant(dev, here, is_upload, names):
    source, destination = (side / "t" for side in sides(dev, here, is_upload))
    for side, text in [(source, "new"), (destination, "the old one")]:
        for name in names:
            (side / name).parent.mkdir(parents=True, exist_ok=True)
            (side / name).write_text(text)
    return source, destination


@both_ways
@pytest.mark.usefixtures("either_helper")
async def test_a_link_that_is_named_is_followed_and_one_in_a_tree_is_not(dev, here, is_upload):
    source, destination = sides(dev, here, is_upload)
    (source / "runs").mkdir()
    (source / "runs/7.log").write_text("seven")
    links = {"latest.log": "runs/7.log", "all": "runs", "runs/last": "7.log", "gone": "nothing"}
    for name, text in links.items():
        (source / name).symlink_to(text)
    for name in ("latest.log", "gone"):
        (destination / name).write_text("old")
    report = await dev.copy("latest.log", "all", "gone", ".", is_upload=is_upload)
    assert [problem.rpartition(": ")[2] for problem in report.problems] == [
        "No such file or directory."
    ]
    found = {name: (destination / name).read_text() for name in ("latest.log", "all/7.log", "gone")}
    assert found == {"latest.log": "seven", "all/7.log": "seven", "gone": "old"}
    assert [path.name for path in destination.rglob("*") if path.is_symlink()] == ["last"]


@both_ways
@pytest.mark.parametrize("place", ["f", "."])
async def test_a_named_file_is_written_through_a_link(dev, here, is_upload, place):
    source, destination = sides(dev, here, is_upload)
    (source / "f").write_text("new")
    (destination / "real").mkdir()
    (destination / "real/g").write_text("old")
    (destination / "f").symlink_to("real/g")
    assert (await dev.copy("f", place, is_upload=is_upload)).problems == []
    assert ((destination / "f").is_symlink(), (destination / "real/g").read_text()) == (True, "new")


async def test_a_download_follows_no_link_that_dangles_or_leads_out(dev, here, tmp_path):
    (tmp_path / "outside").write_text("old")
    for name, text in {"out": "../outside", "dangling": "nothing"}.items():
        (dev.home / name).write_text("new")
        (here / name).symlink_to(text)
    out, dangling = (await dev.download("out", "dangling", ".")).problems
    assert ("leads out of its folder" in out, "leads nowhere" in dangling) == (True, True)
    assert ((tmp_path / "outside").read_text(), (here / "nothing").exists()) == ("old", False)


@as_root
@pytest.mark.parametrize("way", ["up", "down", pytest.param("busybox", marks=needs("busybox"))])
async def test_a_replaced_file_keeps_its_owner_and_its_other_names(dev, here, vm_programs, way):
    if way == "busybox":
        programs = dict.fromkeys(COREUTILS.split(), Path(shutil.which("busybox")))
        vm_programs(programs | {"bash": Path(shutil.which("bash"))}, only=True)
    owners = {"a": (1234, 2345), "b": (0, 7), "shrinks": (5, 6), "grows": (5, 6)}
    source, destination = plant(dev, here, way != "down", owners)
    (source / "grows").write_text("long" * 20_000)
    for name, ids in owners.items():
        os.chown(destination / name, *ids)
        os.utime(source / name, (1_500_000_000,) * 2)
    for name in ("shrinks", "grows"):
        (destination / f"{name} too").hardlink_to(destination / name)
    with (destination / "a").open() as reader:
        assert (await dev.copy("t", ".", is_upload=way != "down")).problems == []
        assert reader.read() == "the old one"
    for path in destination.iterdir():
        name = path.name.removesuffix(" too")
        assert (owner(path), path.stat().st_mtime) == (owners[name], 1_500_000_000)
        assert path.read_text() == (source / name).read_text()


@both_ways
@pytest.mark.usefixtures("either_helper")
async def test_a_replaced_file_keeps_its_extended_attributes(dev, here, is_upload):
    _, destination = plant(dev, here, is_upload, ["f"])
    try:
        os.setxattr(destination / "f", "user.note", b"kept")
    except OSError:
        pytest.skip("needs a file system with extended attributes")
    await dev.copy("t", ".", is_upload=is_upload)
    assert (destination / "f").read_text() == "new"
    assert os.getxattr(destination / "f", "user.note") == b"kept"


@as_root
@needs("setpriv")
@both_ways
async def test_a_user_replaces_what_cp_could(dev, here, copy_under, is_upload):
    modes = {"shared": 0o666, "closed/f": 0o666, "sticky/f": 0o622, "forbidden": 0o644}
    _, destination = plant(dev, here, is_upload, modes)
    for name, mode in (modes | {"closed": 0o555, "sticky": 0o1777}).items():
        os.chown(destination / name, 1234, 2345)
        (destination / name).chmod(mode)
    complaints = await copy_under(AS_A_USER, is_upload)
    assert "t/forbidden: Permission denied.\nagentcore-tui: 1 path failed; 3 files" in complaints
    found = {path: path.read_text() for path in destination.rglob("*") if path.is_file()}
    expected = dict.fromkeys(modes, "new") | {"forbidden": "the old one"}
    assert found == {destination / name: text for name, text in expected.items()}
    assert set(map(owner, found)) == {(1234, 2345)}


@can_mount
@both_ways
async def test_a_bind_mounted_file_is_replaced(dev, here, tmp_path, copy_under, is_upload):
    _, destination = plant(dev, here, is_upload, ["mounted", "plain"])
    (real := tmp_path / "real").write_text("the old one")
    (tmp_path / "mount").write_text(f'mount --bind {real} {destination}/mounted && exec "$@"')
    assert await copy_under(f"unshare -rm sh {tmp_path}/mount", is_upload) == ""
    assert (real.read_text(), (destination / "plain").read_text()) == ("new", "new")
    assert sorted(path.name for path in destination.iterdir()) == ["mounted", "plain"]


@can_mount
@both_ways
async def test_a_full_disk_leaves_a_file_that_is_written_in_place(
    dev, here, tmp_path, copy_under, is_upload
):
    source, destination = plant(dev, here, is_upload, ["f"])
    (source / "f").write_bytes(bytes(300_000))
    (small := tmp_path / "small").mkdir()
    (tmp_path / "mount").write_text(
        f"""mount -t tmpfs -o size=64k none {small} && echo old >{small}/f &&
        mount --bind {small}/f {destination}/f && trap : HUP && "$@"
        cat {small}/f >{tmp_path}/left"""
    )
    assert "No space left" in await copy_under(f"unshare -rm sh {tmp_path}/mount", is_upload)
    if is_upload:
        await dev.left_idle()
    assert (tmp_path / "left").read_text() == "old\n"
