"""`sync`, in both directions."""

import asyncio
import contextlib
import json
import os
import shutil
import subprocess
from functools import partial
from random import Random

import pytest

from agentcore_tui import SyncError
from agentcore_tui.errors import NotFoundError, UserError
from agentcore_tui.transfer.files.disk_side import HelperSide
from agentcore_tui.transfer.trees.ignoring import Ignored
from agentcore_tui.transfer.trees.matching import Matcher
from agentcore_tui.transfer.trees.noticing import Notifications
from agentcore_tui.vm import trees
from tests.support.programs import needs
from tests.support.waiting import until
from tests.transfer.folders import home_of, texts, write
from tests.transfer.test_copying import picture, plant


@pytest.fixture(params=["up", "down"])
def way(request, dev, here, client):
    """The source, the destination, and a sync that returns its result even with conflicts."""
    ends = [(here / "app", "app"), (dev.home / "app", "dev:app")]
    (source, first), (destination, second) = ends[:: 1 if request.param == "up" else -1]
    source.mkdir()

    async def sync(*, back=False, **options):
        try:
            return await client.sync(*((second, first) if back else (first, second)), **options)
        except SyncError as error:
            return error.synced

    sync.end_watch = partial(client.stop_watching, first, second)
    return source, destination, sync


def left_alone(synced):
    return [conflict.path for conflict in synced.conflicts]


def git(folder, *commands):
    """Return what the last of them prints."""
    program = "git", "-c", "user.name=Test", "-c", "user.email=test@example.com"
    for command in commands:
        printed = subprocess.check_output([*program, *command.split()], cwd=folder, text=True)
    return printed


def without_folders_times(folder):
    return {name: it[::2] if it[-1] is True else it for name, it in picture(folder).items()}


async def test_a_tree_arrives_exactly_and_then_only_what_changed_is_sent(way):
    source, destination, sync = way
    plant(source)
    first = await sync()
    assert without_folders_times(destination) == without_folders_times(source)
    assert (first.problems, first.conflicts, (await sync()).copied) == ([], [], [])
    before = (source / "private").stat()
    (source / "private").write_bytes(b"SECRET")
    os.utime(source / "private", ns=(before.st_atime_ns, before.st_mtime_ns))
    (source / "empty").chmod(0o755)
    (source / "out").unlink()
    (source / "out").symlink_to("elsewhere")
    assert (await sync()).copied == ["empty", "out", "private"]
    assert without_folders_times(destination) == without_folders_times(source)


async def test_an_edit_at_the_destination_is_left_alone_until_synced_back_or_forced(way):
    source, destination, sync = way
    write(source, {"a": "1", "b": "1", "same": "1"})
    write(destination, {"a": "theirs", "same": "1"})
    assert left_alone(await sync()) == ["a"]
    write(destination, {"b": "2"})
    write(source, {"same": "2"})
    assert left_alone(await sync()) == ["a", "b"]
    assert texts(destination) == {"a": "theirs", "b": "2", "same": "2"}
    assert (left_alone(await sync(back=True)), texts(source)["b"]) == (["a"], "2")
    assert (await sync(force=True)).copied == ["a"]
    assert texts(destination) == texts(source) == {"a": "1", "b": "2", "same": "2"}


async def test_a_file_that_was_moved_at_the_destination_does_not_come_back_unasked(
    way, monkeypatch
):
    source, destination, sync = way
    write(source, files := {"d/a": "1", "b": "1"})
    await sync()
    (destination / "d").rename(destination / "e")
    assert left_alone(await sync()) == ["d/a"]
    assert sorted(picture(destination)) == ["b", "e", "e/a"]
    write(source, files := files | {"d/new": "1"})
    assert left_alone(await sync()) == ["d/a"]
    assert (await sync(force=True)).copied == ["d/a"]
    shutil.rmtree(destination)
    with monkeypatch.context() as patch:  # As if filling it again were cut short.
        patch.setattr(Matcher, "_writable", lambda *_: ["b"])
        await sync()
    assert ((await sync()).conflicts, texts(destination)) == ([], files)


async def test_an_edit_made_after_the_comparison_is_not_lost(way, monkeypatch):
    source, destination, sync = way
    write(source, {"edited": "1", "deleted": "1"})
    await sync()
    write(source, {"edited": "2", "new": "2"})
    (source / "deleted").unlink()
    apply = Matcher.apply

    def edit_first(*arguments):
        write(destination, dict.fromkeys(["edited", "deleted", "new"], "theirs"))
        return apply(*arguments)

    monkeypatch.setattr(Matcher, "apply", edit_first)
    assert len((await sync(delete=True)).problems) == 3
    assert texts(destination) == dict.fromkeys(["edited", "deleted", "new"], "theirs")


async def test_only_delete_deletes_and_only_what_was_synced(way):
    source, destination, sync = way
    write(source, {"stays": "1", "old/a": "1", "edited": "1", ".gitignore": "*.log"})
    await sync()
    shutil.rmtree(source / "old")
    (source / "edited").unlink()
    write(destination, {"edited": "2", "theirs": "2", "run.log": "2"})
    before = texts(destination)
    assert (await sync()).deleted == []
    assert (await sync(delete=True, dry_run=True)).deleted == ["old/a"]
    assert texts(destination) == before
    synced = await sync(delete=True)
    assert (synced.deleted, left_alone(synced)) == (["old/a"], ["edited", "theirs"])
    await sync(delete=True, force=True)
    assert sorted(picture(destination)) == [".gitignore", "run.log", "stays"]


async def test_a_source_that_is_empty_or_missing_stops_it(way):
    source, destination, sync = way
    write(source, {"d/a": "1"})
    await sync()
    (source / "d/a").unlink()
    with pytest.raises(UserError, match=r"app is empty, and .*app is not"):
        await sync(delete=True, force=True)
    shutil.rmtree(source)
    with pytest.raises(NotFoundError, match="There is no folder"):
        await sync(delete=True)
    source.write_text("a file")
    with pytest.raises(UserError, match="For one file, use `cp`"):
        await sync()
    assert texts(destination) == {"d/a": "1"}


async def test_a_file_that_becomes_a_folder_and_the_other_way(way, tmp_path):
    source, destination, sync = way
    write(source, {"a": "1", "b/c": "1", "held/d": "1"})
    (outside := tmp_path / "outside").mkdir()
    (source / "link").symlink_to(outside)
    await sync()
    shutil.rmtree(source)
    write(source, wanted := {"a/x": "2", "b": "2", "link/y": "2", "held": "2"})
    write(destination, {"held/theirs": "3"})
    assert left_alone(await sync()) == ["a", "b", "held", "link"]
    assert left_alone(await sync(delete=True)) == ["held", "held/theirs"]
    del wanted["held"]
    assert (texts(destination), texts(outside)) == (wanted | {"held/theirs": "3"}, {})


@needs("git")
async def test_it_leaves_out_what_git_would(way):
    source, destination, sync = way
    rules = "\ufeff*.log\r\n!keep.log\r\n/top\r\nbuild/\r\nall/**\r\n!all/one\r\nHEAD\r\n[\r\n"
    names = (
        "a.log keep.log top sub/top sub/a.log sub/b.log build/x sub/build/y all/one all/two c.tmp"
    )
    write(source, dict.fromkeys(names.split(), "x"))
    write(source, {".gitignore": rules, "sub/.gitignore": "!a.log\n!build/\n"})
    git(source, "init", "add .")
    await sync(exclude="*.tmp")
    wanted = set(git(source, "ls-files").split()) - {"c.tmp"}
    assert {name for name in texts(destination) if not name.startswith(".git/")} == wanted
    git(destination, "status")  # It rewrites the index, which is no edit.
    assert (await sync(exclude="*.tmp")).conflicts == []
    git(destination, "rm --cached keep.log")
    assert left_alone(await sync(exclude="*.tmp")) == [".git/index"]


@needs("git")
def test_it_leaves_out_what_git_would_under_any_mix_of_rules(tmp_path):
    names = "a.js lib/a.js lib/.env web/x.log web/lib/a.js web/lib/.env web/lib/lib/y.log"
    rules = "lib/ !lib/ lib !lib *.log .env * !*/ !*.js /* !/web **/lib lib/* !lib/** */ lib/**/"
    write(tmp_path, dict.fromkeys(names.split(), ""))
    git(tmp_path, "init")
    random = Random(0)
    for _ in range(200):
        ignored = Ignored([])
        for folder, most in ("", 3), ("web/", 1):
            text = "\n".join(random.sample(rules.split(), random.randint(most - 1, most)))
            write(tmp_path, {f"{folder}.gitignore": text})
            ignored.learn(folder, text)
        listed = git(tmp_path, "ls-files -o --exclude-standard").split()
        for name in names.split():
            assert ignored.hides(name) == (name not in listed), name


@needs("git")
async def test_git_finds_both_sides_in_order_after_it_has_tidied_one(way):
    source, destination, sync = way
    git(source, "init", "commit --allow-empty -m first")
    write(source / ".git", {"index.lock": "", "rebase-merge/done": ""})
    await sync()
    assert not (destination / ".git/index.lock").exists()
    (source / ".git/index.lock").unlink()
    shutil.rmtree(source / ".git/rebase-merge")
    git(source, "commit --allow-empty -m second", "gc")
    assert all(it.startswith(".git/") for it in left_alone(await sync(back=True)))
    assert ((await sync()).conflicts, (await sync(back=True)).conflicts) == ([], [])
    assert [git(side, "log --format=%s") for side in (source, destination)] == [
        "second\nfirst\n"
    ] * 2
    assert not (destination / ".git/rebase-merge").exists()
    git(source, "branch unpushed")
    await sync()
    shutil.rmtree(source / ".git")
    git(source, "init", "commit --allow-empty -m afresh", "gc")
    await sync()
    assert git(destination, "log --format=%s unpushed") == "second\nfirst\n"


@needs("git")
async def test_what_git_has_closed_on_one_side_is_neither_brought_back_nor_half_removed(way):
    source, destination, sync = way
    git(source, "init", "commit --allow-empty -m first", "branch fix")
    write(source / ".git/rebase-merge", {"done": "1", "onto": "1"})
    await sync()
    git(source, "branch -d fix")
    shutil.rmtree(source / ".git/rebase-merge")
    write(destination / ".git/rebase-merge", {"done": "2"})
    assert left_alone(await sync()) == [".git/rebase-merge/done"]
    assert texts(destination / ".git/rebase-merge") == {"done": "2", "onto": "1"}
    await sync(back=True)
    assert not (source / ".git/logs/refs/heads/fix").exists()


@needs("git")
async def test_a_submodules_index_is_no_edit_either(way, tmp_path):
    source, destination, sync = way
    git(write(tmp_path / "lib", {"a": "1"}), "init", "add .", "commit -m first")
    git(source, "init", f"-c protocol.file.allow=always submodule add {tmp_path}/lib")
    await sync()
    git(destination / "lib", "status")
    assert (await sync()).conflicts == []


@needs("setpriv")
async def test_a_folder_that_cannot_be_read_is_not_taken_for_empty(dev, here, client, vm_programs):
    limit = "setpriv --bounding-set -dac_override,-dac_read_search" * (os.geteuid() == 0)
    vm_programs({"bash": f'exec {limit} {shutil.which("bash")} "$@"'})
    write(dev.home / "app", files := {"a": "1", "locked/b": "1"})
    await client.sync("dev:app", "app")
    (dev.home / "app/locked").chmod(0)
    with pytest.raises(SyncError, match="Cannot read dev:~/app/locked: Permission denied"):
        await client.sync("dev:app", "app", delete=True, force=True)
    assert texts(here / "app") == files


async def test_names_that_the_destination_cannot_tell_apart_are_named(
    dev, here, client, monkeypatch
):
    """Stands in for a disk that ignores case and form, by folding the last name of each target."""
    write(dev.home / "app", {"README": "upper", "readme": "lower", "e\u0301": "1", "\xe9": "2"})
    for name in ("lstat", "replace"):
        real = getattr(os, name)

        def folding(*paths, real=real, **options):
            *first, last = paths
            if str(last).startswith(f"{here}/app/"):
                last = str(last).replace("README", "readme").replace("e\u0301", "\xe9")
            return real(*first, last, **options)

        monkeypatch.setattr(os, name, folding)
    with pytest.raises(SyncError, match="Its name differs from README only by case") as caught:
        await client.sync("dev:app", "app", force=True)
    assert left_alone(caught.value.synced) == ["readme", "\xe9"]
    assert texts(here / "app") == {"readme": "upper", "\xe9": "1"}


async def test_a_download_stays_inside_whatever_the_vm_lists(dev, here, client, monkeypatch):
    write(dev.home, {"app/fine": "x", "escaped": "x"})
    call = HelperSide.call

    async def lie(self, function, *arguments):
        result = await call(self, function, *arguments)
        if function is trees.list_folders:
            entries = result[1][""][0]
            entries += ([name, entries[0][1]] for name in ("../escaped", "..", f"{here}/x", ""))
        return result

    monkeypatch.setattr(HelperSide, "call", lie)
    await client.sync("dev:app", "app")
    assert texts(here) == {"app/fine": "x"}


@pytest.mark.parametrize("seed", range(3))
async def test_edits_on_both_sides_are_never_lost(dev, here, client, seed):
    """An edit may go only by a later one on a side that has it, or by the user's own deleting."""
    random, sides = Random(seed), [(here / "app", "app"), (dev.home / "app", "dev:app")]
    living = set()
    for folder, _ in sides:
        write(folder, {"anchor": "0"})
    for step in range(60):
        (folder, first), (other, second) = random.sample(sides, 2)
        path = folder / random.choice(["a", "b", "d", "d/a", "d/b"])
        if random.random() < 0.4:
            deletes = random.random() < 0.5
            try:
                conflicts = (await client.sync(first, second, delete=deletes)).conflicts
            except SyncError as error:
                conflicts = error.synced.conflicts
                assert error.synced.problems == []
            named = tuple(conflict.path for conflict in conflicts)
            unnamed = {it for it in texts(folder).items() if not it[0].startswith(named)}
            assert unnamed <= set(texts(other).items())
        else:
            before = set(texts(folder).values())
            if path.is_dir():
                shutil.rmtree(path)
            elif path.parent.is_file():
                path.parent.unlink()
            elif random.random() < 0.2:
                path.unlink(missing_ok=True)
            else:
                write(path.parent, {path.name: f"{step:03}"})
                living.add(f"{step:03}")
            living -= before - set(texts(folder).values())
        assert living <= {*texts(folder).values(), *texts(other).values()}


async def test_two_at_once_and_a_cut_in_the_middle(way, network):
    source, destination, sync = way
    write(source, {f"d{n % 9}/{n}": Random(n).randbytes(20_000) for n in range(300)})
    syncing = asyncio.gather(sync(), sync())
    await until(lambda: texts(destination))
    network.reset("helper-")
    results = await syncing
    assert sorted(len(each.copied) for each in results) == [0, 300]
    assert texts(destination) == texts(source)


async def test_a_new_vms_old_files_replace_no_edit(dev, client, here, service):
    write(here / "app", edits := {"a": "edited", "only here": "1", "same": "1"})
    await client.sync("app", "dev:app")
    session = await client.session("dev")
    await session.stop()
    await session.resume(yes=True)
    there = write(home_of(service, session.id) / "app", {"a": "of the image", "same": "1"})
    with pytest.raises(SyncError) as caught:
        await client.sync("dev:app", "app", delete=True)
    assert (texts(here / "app"), left_alone(caught.value.synced)) == (edits, ["a", "only here"])
    write(here / "app", {"same": "2"})
    await client.sync("app", "dev:app", exclude="a")
    assert texts(there)["same"] == "2"


async def test_what_a_new_vm_has_in_a_cache_is_no_carried_edit(dev, client, here, service):
    write(dev.home / "app", {"a": "1"})
    write(here / "lib", {"a": "my edit"})
    await client.sync("lib", "dev:app/node_modules/lib")
    session = await client.session("dev")
    await session.carry("app")
    await session.stop()
    await session.resume(yes=True)
    write(home_of(service, session.id) / "app/node_modules/lib", {"a": "published"})
    with pytest.raises(SyncError, match="never been synced"):
        await client.sync("dev:app/node_modules/lib", "lib")


@pytest.mark.parametrize("is_copy_newer", [True, False])
async def test_a_carried_edit_is_synced_back_but_an_old_copy_replaces_nothing(
    dev, client, here, service, is_copy_newer
):
    write(here / "app", {"a": "first"})
    await client.sync("app", "dev:app")
    session = await client.session("dev")
    await session.carry("app")
    if is_copy_newer:
        write(dev.home / "app", {"a": "edited"})
    else:
        carrier = dev.server.server.holdings.jobs.carrying.find(dev.key)
        carrier.update = lambda _: asyncio.sleep(0, False)  # As if the VM died before a copy.
        write(here / "app", {"a": "edited"})
        await client.sync("app", "dev:app")
    for _ in range(2):
        await session.stop()
        await session.resume(yes=True)
    with contextlib.nullcontext() if is_copy_newer else pytest.raises(SyncError, match="never"):
        await client.sync("dev:app", "app")
    assert texts(here / "app") == {"a": "edited"}


async def test_a_change_to_what_is_left_out_is_no_news(tmp_path):
    notifications = Notifications(str(tmp_path))
    notifications.ignored = Ignored(["logs/"])
    (tmp_path / "logs").mkdir()
    with notifications.listening():
        await notifications.is_listening.wait()
        notifications.take()
        write(tmp_path, {"logs/a": "1"})
        await until(
            lambda: (
                notifications.has_news.is_set()
                or any(path.startswith("logs") for path in notifications.take())
            )
        )
        assert not notifications.has_news.is_set()
        write(tmp_path, {"a": "1"})
        await until(notifications.has_news.is_set)


async def test_watching_follows_changes_until_it_is_ended(way, dev):
    source, destination, sync = way
    watches = dev.server.server.holdings.jobs.watches
    write(source, {"a": "1", "b": "1", ".gitignore": "*.log"})
    for _ in range(2):
        await sync(watch=True, delete=True)
    (watch,) = watches.all
    write(source, {"a": "2", "new/deep/c": "2", "x.log": "2"})
    (source / "b").unlink()
    wanted = {"a": "2", "new/deep/c": "2", ".gitignore": "*.log"}
    await until(lambda: texts(destination) == wanted)
    write(destination, {"a": "theirs"})
    write(source, {"a": "3", "new/deep/c": "3"})
    await until(lambda: watch.troubles and texts(destination)["new/deep/c"] == "3")
    assert texts(destination)["a"] == "theirs"
    assert "app/a: It has changed since the last sync." in " ".join(dev.said)
    await sync.end_watch()
    assert watches.all == []


async def test_watching_sees_a_folder_swapped_for_another(way, tmp_path):
    source, destination, sync = way
    write(source, {"src/sub/a": "old"})
    for path in source.rglob("*"):  # What is new would be looked at again anyway.
        os.utime(path, (1_500_000_000,) * 2)
    await sync(watch=True)
    write(source, {"settled": "1"})
    await until(lambda: "settled" in texts(destination))
    new = write(tmp_path / "new", {"sub/a": "newer"})
    (source / "src").rename(tmp_path / "old")
    new.rename(source / "src")
    await until(lambda: texts(destination)["src/sub/a"] == "newer")


async def test_watching_ends_when_its_source_goes_or_its_vm_stops(way, dev, client, service):
    source, destination, sync = way
    watches = dev.server.server.holdings.jobs.watches
    write(source, files := {f"d/{number}": "1" for number in range(50)})
    await sync(watch=True, delete=True)
    shutil.rmtree(source)
    await until(lambda: not watches.all)
    assert (texts(destination), "No longer syncing app." in dev.said[-1]) == (files, True)
    write(source, files)
    await sync(watch=True)
    await client.stop("dev")
    await dev.eventually(lambda: not watches.all)
    assert service.count("vm_started") == 1


async def test_the_command_and_a_watch_that_outlives_a_restart(service, network, cli, here):
    write(here / "app", {"a": "1", "b\x1b": "1"})
    await cli("new", "support_agent", "--name", "dev")
    assert (await cli("sync", "-n", "app", "dev:x/app")).stdout == "copy a\ncopy b\ufffd\n"
    assert (await cli("sync", "app", "dev:x/app", "--watch")).returncode == 0
    assert (await cli("server", "restart")).returncode == 0
    there = home_of(service, json.loads((await cli("ls", "--json")).stdout)[0]["session_id"])
    write(here / "app", {"a": "2"})
    await until(lambda: texts(there / "x/app")["a"] == "2")
    assert (await cli("sync", "./app/", "dev:~/x/app", "--off")).returncode == 0
    write(there / "x/app", {"a": "theirs"})
    result = await cli("sync", "app", "dev:x/app", "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["success"], report["conflicts"][0]["path"]) == (1, False, "a")
    for arguments, words in [
        (["app", "x"], "Neither side"),
        (["app", "dev:", "--exclude", ""], "no pattern"),
    ]:
        assert words in (await cli("sync", *arguments)).stderr
