"""Windows, `attach` and scripts on the same shells, and none in another's way."""

import asyncio
import contextlib
import os
import signal
import subprocess

from agentcore_tui.workspace.held.replays import Replays
from tests.server.helping import after, eventually, quit_app
from tests.support.desk import shell_requests
from tests.support.terminal import COMMAND, PREFIX
from tests.support.waiting import until


async def test_all_share_one_connection_and_the_last_to_type_sets_the_size(
    core, client, launch, service, monkeypatch
):
    async def size_after_typing(terminal, tag):
        terminal.type(f"echo {tag}$((1))\r")
        for each in (wide, narrow, attached):
            await each.shows(f"{tag}1")
        await dev.wait_prompt()
        return tuple(map(int, (await dev.run("stty size")).stdout.split()))

    monkeypatch.setattr(Replays, "claim_trial", lambda _: False)  # That connects once more.
    dev = await client.new_shell("support_agent", name="dev")
    wide, narrow = launch(size=(160, 40)), launch(size=(100, 30))
    attached = launch("attach", "dev", size=(70, 20))
    for terminal in (wide, narrow, attached):
        await terminal.shows("~ $")
    of_wide = await size_after_typing(wide, "a")
    of_narrow = await size_after_typing(narrow, "b")
    assert (of_wide[0] - of_narrow[0], of_wide[1] > 100 >= of_narrow[1]) == (10, True)
    assert await size_after_typing(attached, "c") == (20, 70)
    assert await size_after_typing(wide, "d") == of_wide
    assert shell_requests(service) == 1


async def test_a_follower_that_does_not_read_is_cut_off_and_the_job_runs_on(dev, home):
    reading, writing = os.pipe()
    command = [COMMAND, "capture", "dev", "--follow"]
    await dev.run("echo begun")
    follower = await asyncio.create_subprocess_exec(
        *command, stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        await asyncio.to_thread(pipe.readline)
        # Lines fill the pipe. A title is the cheapest bulk for an emulator to take.
        bulk = r"printf '\e]2;'; head -c 20000000 /dev/zero | tr '\0' x; printf '\a'"
        await dev.send(f"seq -f %0100g 3000; {bulk}; touch {home}/done", enter=True)
        await until((home / "done").exists)
        await dev.wait_prompt()
        await asyncio.to_thread(pipe.read)
    _, complaint = await follower.communicate()
    assert (follower.returncode, b"was cut off" in complaint) == (1, True)


async def test_following_one_session_does_not_keep_another_awake(dev, client, cli, service):
    other = await client.new_shell("research_agent", name="other")
    async with contextlib.aclosing(dev.follow()) as lines:
        await dev.run("echo followed")
        await anext(lines)
        assert (await cli("keep", "other", "--off")).returncode == 0
        await until(lambda: not service.shell(other.session.id, other.id).attached)
        kept = {session.name: session.kept for session in await client.sessions()}
        assert kept == {"dev": True, "other": False}
        assert service.shell(dev.session.id, dev.id).attached


async def test_an_interrupt_during_a_cold_start_leaves_no_vm(start, service, client, clock):
    service.settings.cold_start_seconds = 20
    new = await start("new", "support_agent", "--name", "ci")
    await until(lambda: service.count("vm_started"))
    new.send_signal(signal.SIGINT)
    await eventually(client.server_status, lambda status: status.shells == 0)
    clock.advance(20)
    assert await new.wait() == 130
    assert (service.count("vm_started"), service.count("vm_stopped")) == (1, 1)
    assert [session for session in await client.sessions() if session.kept] == []
    assert (await client.server_status()).kept_sessions == 0


async def test_three_new_at_once_with_one_name_start_one_vm(cli, service):
    results = await asyncio.gather(*(cli("new", "support_agent", "--name", "ci") for _ in range(3)))
    assert sorted(result.returncode for result in results) == [0, 1, 1]
    assert sum("is called 'ci' already" in result.stderr for result in results) == 2
    assert (await cli("stop", "ci", "-y")).returncode == 0
    await until(lambda: service.count("vm_stopped"))
    assert (service.count("vm_started"), service.count("vm_stopped")) == (1, 1)


async def test_a_scripts_shell_gets_attention_marks(dev, client, launch, home):
    await dev.send(rf"{after(home / 'go')}; echo done", enter=True)
    await eventually(dev.session.info, lambda info: info.attention == "working")
    (home / "go").touch()
    await eventually(dev.session.info, lambda info: info.attention == "finished")
    app = launch("open", "dev")
    await app.shows("1 dev │")
    script = await client.new_shell(dev.session, name="script")
    await script.send(r"printf '\a'", enter=True)
    await app.shows("2 script !")


async def test_a_scripts_new_leaves_the_layout_for_the_next_window(open_app, client, launch):
    app = await open_app()
    await app.runs(f"{PREFIX}|{PREFIX}rside\recho y$((6*7))", "y42")
    await quit_app(app)
    await client.new_shell("research_agent", name="ci")
    await client.new_shell("dev", name="extra")
    await launch().shows("x42", "y42", "3 extra")
