"""Carried copies: when they are made, what they survive, and getting them back."""

import asyncio
import os
import shutil
from random import Random

import pytest

from agentcore_tui import AsyncClient
from agentcore_tui.control import places
from agentcore_tui.errors import CopyError, NotConfirmedError, NotFoundError, UserError
from agentcore_tui.transfer.carry import updating
from agentcore_tui.transfer.carry.store import INDEX, Store
from tests.server.helping import eventually
from tests.support.servers import kill_server, write_config
from tests.support.waiting import until
from tests.transfer.folders import home_of, texts, write
from tests.transfer.test_copying import plant
from tests.transfer.test_sync import without_folders_times


@pytest.fixture
async def session(dev, client, here):
    write(dev.home / "app", {"a": "1", "src/b": "1"})
    return await client.session("dev")


def on_disk(older=0):
    """Return the texts of the one carried copy, read as a new server would read them."""
    for index in places.state_folder().glob(f"sessions/*/{INDEX}"):
        store = Store(index.parent)
        for copy in next(iter(store.folders.values())).copies[older : older + 1]:
            files = ((path, it.digest) for path, it in store.entries_of(copy).items() if it.digest)
            return {path: store.object(it).read_text(errors="replace") for path, it in files}
    return None


def copied_times():
    store = Store(next(places.state_folder().glob("sessions/*")))
    entries = store.entries_of(store.folders["~/app"].copies[0]).values()
    return {entry.modified_at for entry in entries if entry.digest}


async def test_the_copy_is_exact_without_caches_and_comes_out_with_no_vm(
    dev, session, here, service
):
    app = plant(dev.home / "app")
    write(app, {".git/refs/node_modules/x": "kept", ".gitignore": "private", "a": "1"})
    caches = {"web/node_modules/x": "", "env/pyvenv.cfg": "", "target/CACHEDIR.TAG": ""}
    for path in ("a", "src/b", ".gitignore", ".git/refs/node_modules/x"):
        os.utime(app / path, (1_500_000_000,) * 2)
    (app / "web").mkdir()
    wanted = without_folders_times(app)
    write(app, caches)
    (folder,) = await session.carry("~/app")
    assert (folder.folder, folder.skipped) == ("~/app", ["env", "target", "web/node_modules"])
    await session.stop()
    for _ in range(2):
        await session.extract("out")
        assert without_folders_times(here / "out") == wanted
    write(here / "out", {"a": "mine"})
    with pytest.raises(CopyError, match="out/a differs, and was left alone"):
        await session.extract("out")
    assert service.count("vm_started") == 1


async def test_it_follows_changes_until_it_is_turned_off(dev, session, home):
    await session.carry(f"{home}/app")  # As the user's own shell makes of ~/app.
    write(dev.home / "app", {"a": "2"})
    await until(lambda: on_disk()["a"] == "2")
    assert on_disk(older=1)["a"] == "1"
    assert [each.is_on for each in await session.stop_carrying("app")] == [False]
    await dev.left_idle()
    write(dev.home / "app", {"a": "3"})
    await session.stop()
    assert on_disk()["a"] == "2"


async def test_a_removal_in_the_vm_destroys_no_copy(dev, session, here, clock):
    write(dev.home / "app", files := {"a": "1", "src/b": "1", "src/c": "1"})
    await session.carry("app")
    (dev.home / "app").rename(dev.home / "gone")  # At once, or a copy may catch it half removed.
    await session.let_go()
    assert on_disk() == files
    for text in "234":
        write(dev.home / "app", {"a": text})
        await session.let_go()
    await session.extract("out", older=2)
    assert (on_disk(), texts(here / "out")) == ({"a": "4"}, files)


@pytest.mark.parametrize("how", ["stop", "let_go"])
async def test_a_last_copy_is_made(dev, session, clock, how):
    await session.carry("app")
    clock.stop_running()  # So that no poll makes it.
    write(dev.home / "app", {"last": "minute"})
    await getattr(session, how)()
    assert on_disk()["last"] == "minute"


async def test_stop_leaves_the_vm_running_if_the_last_copy_fails(
    dev, session, cli, service, monkeypatch
):
    await session.carry("app")
    monkeypatch.setattr(updating, "MOST_BYTES", 100)
    write(dev.home / "app", {"big": "x" * 100})
    refused = await cli("stop", "dev", "--yes")
    assert (refused.returncode, service.count("vm_stopped")) == (1, 0)
    for words in ("at most 100 bytes can be carried", "would be lost", "stop dev --force"):
        assert words in refused.stderr
    assert (await cli("stop", "dev", "--yes", "--force")).returncode == 0
    assert (service.count("vm_stopped"), sorted(on_disk())) == (1, ["a", "src/b"])


async def test_what_cannot_be_carried_is_refused_at_once(dev, session, monkeypatch):
    monkeypatch.setattr(updating, "MOST_BYTES", 1)
    cases = {
        "app": "at most 1 byte",
        "none": "no folder",
        "app/a": "Not a dir",
        "/": "cannot be",
        " ": "Give",
    }
    for folder, words in cases.items():
        with pytest.raises(UserError, match=words):
            await session.carry(folder)
    assert await session.carried() == []
    with pytest.raises(NotFoundError, match="Nothing of session dev has been carried"):
        await session.extract("out")


async def test_it_keeps_no_vm_awake_and_starts_none(dev, session, service, clock):
    await session.carry("app")
    write(dev.home / "app", {"a": "2"})
    dev.workspace.shells.close(dev.shell.key)
    await until(lambda: on_disk()["a"] == "2")
    await dev.eventually(lambda: not dev.helpers)
    await dev.eventually(lambda: service.count("vm_stopped"), step=300)
    with pytest.raises(UserError, match="Carrying starts no VM"):
        await dev.eventually(lambda: dev.roster.slots(dev.key).why_stopped, step=5)
        await session.carry("app")
    assert service.count("vm_started") == 1


async def test_a_vm_that_was_started_another_way_overwrites_nothing(
    dev, session, client, service, here
):
    await session.carry("app")
    await session.stop()
    await session.exec("mkdir app; printf mine >app/a", input=b"", yes=True)
    await until(lambda: "has not had it put back" in " ".join(dev.said))
    assert on_disk() == {"a": "1", "src/b": "1"}
    dev.workspace.clock.stop_running()  # So that the helper, which `home_of` needs, stays.
    resumed = await session.resume()
    assert (resumed.was_running, resumed.folders) == (True, ["~/app"])
    assert texts(home_of(service, session.id) / "app") == {"a": "mine", "src/b": "1"}


async def test_a_shell_that_suspects_a_new_vm_replaces_no_work_there(dev, session, service):
    await session.carry("app")
    await session.stop()
    await session.exec("mkdir app; printf mine | tee app/a app/new", input=b"", yes=True)
    await until(lambda: "has not had it put back" in " ".join(dev.said))
    await dev.workspace.core.shells.prepare(dev.key, dev.workspace.gateway, True)
    assert texts(home_of(service, session.id) / "app") == {"a": "mine", "new": "mine", "src/b": "1"}


async def test_every_short_piece_of_work_is_carried_though_nothing_keeps_the_vm_awake(
    dev, session, clock, here, monkeypatch
):
    await session.carry("app")
    dev.workspace.shells.close(dev.shell.key)
    await dev.eventually(lambda: not dev.helpers)
    clock.stop_running()
    await session.upload(write(here / "up", {"c": "1"}) / "c", "app/c")
    await until(lambda: "c" in on_disk())

    has_looked, may_go_on, update = asyncio.Event(), asyncio.Event(), updating.Updater.update

    async def slowly(updater):
        has_looked.set()
        await may_go_on.wait()
        return await update(updater)

    monkeypatch.setattr(updating.Updater, "update", slowly)
    await session.exec("printf 1 >app/first")
    await has_looked.wait()
    await session.exec("printf 1 >app/second")
    may_go_on.set()
    await until(lambda: "second" in on_disk())


async def test_stop_leaves_the_vm_running_if_the_folder_has_been_moved(dev, session, service):
    await session.carry("app")
    (dev.home / "app").rename(dev.home / "app2")
    with pytest.raises(CopyError, match="moved or removed"):
        await session.stop()
    assert service.count("vm_stopped") == 0


async def test_resume_finds_a_new_vm_that_no_copy_has_seen(dev, session, service, here, clock):
    await session.carry("app")
    await session.stop()
    clock.stop_running()
    await session.upload(write(here / "other", {"a": "1"}), "other", yes=True)
    assert (await session.resume()).folders == ["~/app"]
    assert texts(home_of(service, session.id) / "app") == {"a": "1", "src/b": "1"}


async def test_one_copy_is_not_written_through_a_link_of_another(dev, session, here, tmp_path):
    outside = write(tmp_path / "outside", {"from the vm": "1"})
    (dev.home / "app/data").symlink_to(outside)
    for folder in ("app", "app/data"):
        await session.carry(folder)
    await session.stop()
    (outside / "from the vm").unlink()
    with pytest.raises(CopyError, match="out/app/data is behind a link"):
        await session.extract("out")
    assert (texts(outside), (here / "out/app/a").read_text()) == ({}, "1")


async def test_stop_leaves_the_vm_running_if_the_index_cannot_be_read(service, network, cli):
    await cli("new", "support_agent", "--name", "dev")
    await cli("run", "dev", "mkdir app; touch app/a")
    await cli("carry", "dev", "app")
    await cli("server", "stop")
    next(places.state_folder().glob(f"sessions/*/{INDEX}")).write_text("{")
    refused = await cli("stop", "dev", "--yes")
    assert ("it is damaged" in refused.stderr, service.count("vm_stopped")) == (True, 0)


async def test_forget_and_prune_ask_before_they_delete_a_copy(dev, session, client):
    await session.carry("app")
    await session.stop()
    for deleting in (session.forget, client.prune):
        with pytest.raises(
            NotConfirmedError, match=r"deletes the carried copy of ~/app \(2 bytes\)"
        ):
            await deleting()
    assert on_disk()
    await client.prune(yes=True)
    assert list(places.state_folder().glob("sessions/*")) == []


async def test_a_copy_that_the_disk_has_damaged_is_named(dev, session, here):
    write(dev.home / "app", {"a": "unique"})
    await session.carry("app")
    objects = places.state_folder().glob("sessions/*/objects/*")
    next(path for path in objects if path.read_text() == "unique").write_text("rotten")
    with pytest.raises(CopyError, match="the copy of ~/app/a: It is damaged"):
        await session.extract("out")
    assert texts(here / "out") == {"src/b": "1"}


@pytest.mark.parametrize("seed", range(3))
async def test_cuts_and_kills_leave_a_whole_copy(service, network, cli, seed):
    random, client = Random(seed), AsyncClient()
    await cli("new", "support_agent", "--name", "dev")
    session = await client.session("dev")
    app, versions = home_of(service, session.id) / "app", []

    def arriving():
        folders = places.state_folder().glob("sessions/*/[io]*")
        return sum(len(names) for each in folders for _, _, names in os.walk(each))

    for version in range(3):
        new = write(
            app.with_name("new"),
            {f"f{n}": f"{version} {n} {random.randbytes(9_000)}" for n in range(100)},
        )
        versions.append(texts(new))
        shutil.rmtree(app, ignore_errors=True)
        new.rename(app)
        enough = arriving() + random.randrange(1, 100)
        carrying = asyncio.create_task(cli("carry", "dev", "app"))
        await until(lambda: carrying.done() or arriving() >= enough)  # noqa: B023
        if version:
            network.reset("helper-") if random.random() < 0.3 else kill_server()
        await carrying
        assert on_disk() in versions
        await cli("run", "dev", "true")
    await session.stop()
    assert on_disk() == versions[-1]


async def test_an_edited_tree_goes_through_five_vms_and_a_restart(
    service, network, cli, keeping, here
):
    write_config('[setup."*"]\ncarry = ["~/app"]')
    client, random = AsyncClient(on_notice=lambda _: None), Random(0)
    service.settings.lifetime_seconds = 600
    await cli("new", "support_agent", "--name", "dev")
    shell = await client.shell("dev")
    session, wanted = shell.session, {}
    await shell.run("mkdir app; cd app")

    def has_pulsed():
        kinds = [it.kind for it in reversed(service.journal) if it.shell_id in ("", shell.id)]
        latest = (kind for kind in kinds if kind in ("command_ended", "vm_started", "detached"))
        return next(latest) == "command_ended"

    for vm in range(1, 6):
        app = home_of(service, session.id) / "app"
        assert (service.count("vm_started"), without_folders_times(app)) == (vm, wanted)
        assert (await shell.run("pwd")).stdout.strip() == str(app)
        # A pulse or a helper that was on its way as the VM ended would start the next one.
        await until(has_pulsed)
        if vm == 3:
            assert (await cli("server", "restart")).returncode == 0
            await shell.run("true")
            await until(has_pulsed)
        write(app, {f"d{random.randrange(3)}/{random.randrange(4)}": f"{vm} {n}" for n in range(5)})
        random.choice(sorted(app.glob("*/*"))).unlink()
        for path in app.glob("*/*"):
            os.utime(path, (1_500_000_000 + vm,) * 2)
        wanted = without_folders_times(app)
        expected = texts(app), {1_500_000_000 + vm}
        await until(lambda it=expected: on_disk() == it[0] and copied_times() == it[1])
        service.settings.lifetime_seconds = 1
        await until(lambda vm=vm: service.count("vm_stopped") == vm)
        service.settings.lifetime_seconds = 600
        await eventually(client.server_status, lambda status: status.shells == 0)
        if vm < 5:
            assert not (await session.resume(yes=True)).was_running
    await session.extract("out")
    assert without_folders_times(here / "out") == wanted
