"""A helper's slot: it evicts nothing, starts no VM unasked, and is always ended."""

import asyncio
import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path
from random import Random

import pytest

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.errors import UserError
from agentcore_tui.model import HelperPurpose
from agentcore_tui.protocol.limits import CONNECTION_SECONDS
from agentcore_tui.protocol.pulse import new_pulse, read_report
from agentcore_tui.vm.commands import Command
from agentcore_tui.workspace.helpers.helper import Helper
from agentcore_tui.workspace.helpers.pool import IDLE_SECONDS
from agentcore_tui.workspace.helpers.supervised import HelperError
from agentcore_tui.workspace.outcomes import Done
from tests.support.servers import kill_server
from tests.support.terminal import COMMAND
from tests.support.waiting import until


async def add_shells(dev, count, *, detached):
    for _ in range(count):
        shell = dev.workspace.shells.find(dev.workspace.opening.new_shell(dev.key).key)
        await until(lambda shell=shell: shell.phase is Phase.ATTACHED)
        if detached:
            dev.workspace.shells.close(shell.key)
            await shell.link.settled()


@contextlib.asynccontextmanager
async def cat(dev):
    async with (
        dev.workspace.use_helper(dev.key, HelperPurpose.EXEC) as helper,
        helper.stream("run", *Command("cat")) as stream,
    ):
        yield stream


async def echoes(program, data=b"ping"):
    await program.write(data)
    return await program.read() == data


async def test_a_helper_never_evicts_a_shell(dev, service):
    await add_shells(dev, 18, detached=True)
    async with cat(dev):
        assert dev.roster.slots(dev.key).is_full
        assert (await dev.upload(__file__, "")).done_files == 1
    await until(lambda: not dev.roster.slots(dev.key).helpers)
    await add_shells(dev, 1, detached=True)
    with pytest.raises(UserError, match=r"20 slots are all taken\. End a shell first"):
        await dev.upload(__file__, "")
    assert service.count("evicted") == 0


async def test_a_helper_counts_among_the_ten_attached_and_an_idle_one_gives_way(dev):
    await add_shells(dev, 7, detached=False)
    async with cat(dev):
        await add_shells(dev, 1, detached=False)
        with pytest.raises(UserError, match=r"and one is running a command\. Detach one"):
            dev.workspace.opening.new_shell(dev.key)
    await until(lambda: not dev.roster.slots(dev.key).helpers)
    await add_shells(dev, 1, detached=False)
    with pytest.raises(UserError, match="has 10 attached already"):
        await dev.upload(__file__, "")


async def test_all_that_begin_at_once_or_soon_after_share_one_helper(dev, service, tmp_path):
    async def converse():
        async with cat(dev) as stream:
            return await echoes(stream)

    results = await asyncio.gather(converse(), dev.upload(__file__, "a"), converse())
    assert (results[0], results[1].done_files, results[2]) == (True, 1, True)
    assert (await dev.download("a", tmp_path)).done_files == 1
    assert service.count("shell_started") == 2
    await dev.left_idle()


async def test_an_idle_helper_goes_soon_after_the_last_shell_is_detached(dev, clock):
    await dev.upload(__file__, "")
    dev.workspace.shells.close(dev.shell.key)
    clock.advance(5)
    await until(lambda: not dev.helpers)


async def test_a_pulse_does_not_take_the_helper_for_a_job(dev, cli):
    async def jobs():
        return read_report((await cli("exec", "dev", new_pulse())).stdout).jobs

    await dev.upload(__file__, "")
    assert await jobs() == 0
    async with cat(dev) as stream:
        assert await echoes(stream)
        assert await jobs() > 0


async def test_a_caller_with_no_login_cannot_use_anothers_helper(dev, cli):
    await dev.upload(__file__, "")
    nobody = {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "", "AWS_SESSION_TOKEN": ""}
    result = await cli("exec", "-i", "dev", "touch made", env=nobody)
    assert (result.returncode, (dev.home / "made").exists()) == (255, False)
    assert "credentials" in result.stderr


async def test_it_stays_for_a_job_that_would_end_with_it_and_is_used_again(dev, cli, clock):
    def purposes():
        return [(each.purpose, each.is_held) for each in dev.roster.slots(dev.key).helpers]

    os.mkfifo(dev.home / "go")
    await cli("exec", "-i", "dev", "setsid -f sh -c 'cat go >result' &>/dev/null")
    (first,) = dev.helpers
    for _ in range(2):
        clock.advance(IDLE_SECONDS)
        await until(lambda: purposes() == [(HelperPurpose.JOBS, False)])
        assert (await cli("exec", "-i", "dev", "echo again")).stdout == "again\n"
        assert dev.helpers == [first]
    (dev.home / "go").write_text("done")
    await until(lambda: (dev.home / "result").read_text() == "done")
    await dev.left_idle()


async def test_a_cut_as_it_is_ended_kills_no_job(dev, cli, clock, network, monkeypatch):
    def cut_instead(helper, data):
        monkeypatch.setattr(Helper, "send", send)
        network.reset("helper-")

    os.mkfifo(dev.home / "go")
    await cli("exec", "-i", "dev", "setsid -f sh -c 'cat go >result' &>/dev/null")
    send = Helper.send
    monkeypatch.setattr(Helper, "send", cut_instead)
    await dev.eventually(
        lambda: (
            [each.purpose for each in dev.roster.slots(dev.key).helpers] == [HelperPurpose.JOBS]
        ),
        step=5,
    )
    (dev.home / "go").write_text("done")
    await until(lambda: (dev.home / "result").read_text() == "done")


async def test_a_stall_as_it_is_ended_kills_no_job(dev, cli, clock, service, network, monkeypatch):
    os.mkfifo(dev.home / "go")
    await cli("exec", "-i", "dev", "setsid -f sh -c 'cat go >result' &>/dev/null")
    pool = dev.workspace.core.helper_pool
    await until(lambda: not any(pool.count(dev.key, each) for each in HelperPurpose))
    clock.stop_running()
    network.flowing.clear()
    with monkeypatch.context() as patch:
        patch.setattr("agentcore_tui.workspace.helpers.helper._FAREWELL_SECONDS", 0.2)
        clock.advance(IDLE_SECONDS)
        await until(lambda: not any(each.is_held for each in dev.roster.slots(dev.key).helpers))
    network.flowing.set()
    await until(lambda: service.count("detached") or not dev.helpers)
    assert len(dev.helpers) == len(dev.roster.slots(dev.key).helpers) == 1
    (dev.home / "go").write_text("done")
    await until(lambda: (dev.home / "result").read_text() == "done")


@pytest.mark.parametrize("changed", ["none", "input", "output"])
async def test_it_sends_raw_bytes_only_where_they_cross_unchanged(dev, service, changed):
    service.settings.changed_bytes = changed
    data = Random(0).randbytes(600_000)
    async with cat(dev) as stream:
        assert await echoes(stream)
        shell = service.shell(dev.key.session_id, *dev.helpers)
        before, back = (shell.bytes_received, shell.bytes_produced), b""
        await stream.write(data)
        while len(back) < len(data):
            back += await stream.read()
        carried = shell.bytes_received - before[0], shell.bytes_produced - before[1]
    assert back == data
    expected = [1.3 if changed == way else 1.0 for way in ("input", "output")]
    assert [round(size / len(data), 1) for size in carried] == expected


async def test_text_is_compressed(dev, service, tmp_path):
    (tmp_path / "log").write_text("".join(f"line {number}\n" for number in range(300_000)))
    report = await dev.upload(tmp_path / "log", "")
    assert service.shell(dev.key.session_id, *dev.helpers).bytes_received < report.done_bytes / 3


@pytest.mark.parametrize(
    "arguments",
    [("cp", __file__, "dev:"), ("forward", "dev", "0:80"), ("exec", "-i", "dev", "true")],
)
async def test_a_helper_starts_no_vm_unasked(dev, service, cli, arguments):
    assert (await cli("stop", "dev", "--yes")).returncode == 0
    result = await cli(*arguments)
    assert "Start a new VM? The VM of dev was stopped." in result.stderr
    assert (result.returncode != 0, service.count("vm_started")) == (True, 1)


async def test_a_session_that_stops_after_the_question_gets_no_helper(dev, service, cli):
    assert dev.workspace.helpers.ask_first(dev.key) == Done()
    await cli("stop", "dev", "--yes")
    with pytest.raises(UserError, match="The VM of dev was stopped"):
        await dev.upload(__file__, "")
    assert service.count("vm_started") == 1
    assert (await cli("cp", "--yes", __file__, "dev:")).returncode == 0


@pytest.mark.usefixtures("either_helper")
async def test_a_noisy_bashrc_does_no_harm_and_keeps_no_history(dev, bashrc, tmp_path, clock):
    bashrc(
        r"""
        HISTFILE=~/.bash_history; PROMPT_COMMAND='history -a; echo prompt'; set -u; cd /
        alias exec=false unset=false cat=false; cat() { false; }; export -f cat
        printf 'Welcome\e[6n\n#not ours\n'; read -rp 'Update now? ' answer
        (while sleep 0.3; do printf noise; done &)
    """.replace("; cat() {", "\nfunction cat {")
    )
    (tmp_path / "f").write_bytes(content := bytes(range(256)) * 8_000)
    await dev.upload(tmp_path / "f", "")
    await dev.download("f", tmp_path / "back")
    assert (tmp_path / "back").read_bytes() == content
    assert [path.name for path in dev.home.iterdir()] == ["f"]


@pytest.mark.usefixtures("either_helper")
async def test_that_of_a_killed_command_is_ended_and_tidied(dev, tmp_path):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(2**30)
    with subprocess.Popen([COMMAND, "cp", tmp_path / "big", "dev:"]) as process:
        await until(
            lambda: any(path.stat().st_size for path in dev.home.rglob("*") if path.is_file())
        )
        process.send_signal(signal.SIGKILL)
    await dev.left_idle()
    assert list(dev.home.iterdir()) == []


async def test_one_left_by_a_crash_is_ended_and_tidied_at_the_next_chance(
    service, network, cli, tmp_path
):
    await cli("new", "support_agent", "--name", "dev")
    (shell,) = json.loads((await cli("ls", "--json")).stdout)
    vm_home = Path((await cli("run", "dev", "pwd")).stdout.strip())
    with (tmp_path / "big").open("wb") as file:
        file.truncate(2**30)
    with subprocess.Popen([COMMAND, "cp", tmp_path / "big", "dev:"]):
        await until(
            lambda: any(path.stat().st_size for path in vm_home.rglob("*") if path.is_file())
        )
        kill_server()
    assert len(service.shells(shell["session_id"])) == 2
    await cli("run", "dev", "true")
    await until(lambda: len(service.shells(shell["session_id"])) == 1)
    assert list(vm_home.iterdir()) == []


async def test_the_next_helper_ends_one_that_a_dead_network_left(dev, network, clock):
    clock.stop_running()  # So that nothing else looks for it meanwhile.
    async with cat(dev):
        network.offline = True
        network.reset("helper-")
        await until(
            lambda: not any(it.state == "attached" for it in dev.roster.slots(dev.key).helpers)
        )
    await until(lambda: not dev.workspace.core.helper_pool.is_busy)
    (left,) = dev.helpers
    assert len(dev.roster.slots(dev.key).helpers) == 1
    network.offline = False
    await dev.upload(__file__, "")
    await until(lambda: left not in dev.helpers)
    await dev.left_idle()


async def test_it_is_renewed_before_the_hour_and_carries_on(dev, service, clock):
    async with cat(dev) as program:
        (helper,) = dev.helpers
        for _ in range(int(CONNECTION_SECONDS / 500)):
            clock.advance(500)
            assert await echoes(program)
        await until(
            lambda: helper in [it.shell_id for it in service.journal if it.kind == "taken_over"]
        )
        assert await echoes(program, b"after")


async def test_a_new_shell_in_its_place_is_reported_and_ended(dev, service, network):
    async with cat(dev) as program:
        assert await echoes(program)
        network.offline = True
        network.reset("helper-")
        await service.stop_vm(dev.key.session_id)
        network.offline = False
        with pytest.raises(HelperError, match="The helper shell is gone"):
            await asyncio.wait_for(program.read(), 30)
    await until(lambda: not dev.helpers)


async def test_with_no_network_a_command_fails_instead_of_waiting(dev, network, cli):
    network.offline = True
    result = await cli("cp", __file__, "dev:")
    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
    assert "network" in result.stderr.lower()
