"""Every method, on `Client` and on `AsyncClient`."""

import asyncio
import io
import os
import re
from contextlib import aclosing

import pytest

from agentcore_tui import errors
from tests.server.helping import after, eventually
from tests.support.waiting import until


async def test_making_finding_and_renaming(client, shell, service):
    second = await client.new_shell(shell.session, name="second")
    assert (shell.name, shell.session.name, second.session.id) == ("ci", "ci", shell.session.id)
    assert shell.session.target == service.arn("support_agent")
    assert (await client.shell("ci/second")).id == (await client.find("second")).id == second.id
    await shell.session.rename("work")
    await shell.rename("build")
    assert (shell.name, shell.session.name) == ("build", "work")
    assert (await client.session("work")).id == (await client.find("work")).id == shell.session.id
    assert [info.name for info in await client.shells()] == ["build", "second"]
    assert (await second.info()).session_name == "work"
    assert [(info.name, info.shells) for info in await client.sessions()] == [("work", 2)]
    assert "support_agent" in [target.name for target in await client.targets()]
    assert (await client.server_status()).shells == 2
    assert "X-Amz-Expires=60" in await client.url(shell.session, expires=60, yes=True)


async def test_run_send_capture_and_wait(shell, home):
    result = await shell.run(r"v=7; printf 'a\377'; (exit 3)")
    assert (result.exit_code, result.stdout_bytes, result.stdout) == (3, b"a\xff", "a\ufffd")
    assert (await shell.run(["echo", "$v", "a  b"])).stdout == "$v a  b\n"
    assert (await shell.run(r"printf '\e[31m%s\e[m' $v", plain=True)).stdout == "7"
    await shell.send(r"seq 60; printf '\e[31mred%s\e[m\n' 1", enter=True)
    assert await shell.wait_for(r"^red\d") == await shell.wait_for(re.compile("red1")) == "red1"
    await shell.wait_prompt()
    await shell.wait_quiet(0.05)
    screen = await shell.capture()
    assert (screen.endswith("60\nred1\n~ $\n"), "\n1\n" in screen) == (True, False)
    assert "\n1\n2\n" in await shell.capture(scrollback=True)
    assert "31mred1" in await shell.capture(ansi=True)
    with pytest.raises(errors.TimedOutError):
        await shell.wait_for("red1", new=True, timeout=0.1)
    await shell.send("echo ac", keys=["left", "b"], enter=True)
    assert await shell.wait_for("^abc$") == "abc"


async def test_output_streams_while_a_command_runs(shell, home):
    for name, method in (("run", shell.run), ("exec", shell.session.exec)):
        parts = []

        def take(stream, data, flag=home / name, parts=parts):
            parts.append((stream, data))
            flag.touch()

        result = await method(f"echo one; {after(home / name)}; echo two", on_output=take)
        assert (result.exit_code, result.stdout) == (0, "")
        assert b"".join(data for stream, data in parts if stream == "stdout") == b"one\ntwo\n"


async def test_follow_and_output_go_on_until_the_shell_ends(shell, server):
    await shell.run("echo before")
    lines, raw = shell.follow(), shell.output()
    assert "before\n" in await anext(lines)
    first = asyncio.create_task(anext(raw))
    while not first.done():
        await shell.send(" ")
    await shell.send(r"printf '\e[1mbold%s\e[m\n' 1; exit", enter=True)
    assert "\nbold1\n" in "".join([text async for text in lines])
    assert b"\x1b[1mbold1\x1b[m\r\n" in b"".join([data async for data in raw])


async def test_exec_in_a_session_and_in_a_borrowed_vm(client, shell, service):
    line = "echo out; echo err >&2; exit 4"
    result = await shell.session.exec(line)
    assert (result.exit_code, result.stdout, result.stderr) == (4, "out\n", "err\n")
    assert (await client.exec("ci", line, output="merged")).stdout == "out\nerr\n"
    data = os.urandom(300_000)
    assert (await shell.session.exec("cat", input=data)).stdout_bytes == data
    assert (await client.exec(shell.session, "wc -c", input=io.BytesIO(data))).stdout == "300000\n"
    assert (await client.exec("research_agent", ["echo", "a  b"])).stdout == "a  b\n"
    assert (service.count("vm_started"), service.count("vm_stopped")) == (2, 1)


async def test_copies(client, shell, tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/a:b.py").write_text("code")
    progress = []
    copied = await shell.session.upload(tmp_path / "src", "app", on_progress=progress.append)
    assert (copied.files, copied.size, progress[-1].done_bytes) == (1, 4, 4)
    assert (await shell.run("cat app/a:b.py")).stdout == "code"
    await shell.session.download("app", tmp_path / "back")
    await client.copy("ci:app", tmp_path / "again", recursive=True)
    assert [(tmp_path / name / "a:b.py").read_text() for name in ("back", "again")] == ["code"] * 2
    with pytest.raises(errors.CopyError, match="absent"):
        await shell.session.download(["app", "absent"], tmp_path / "back")


async def test_a_forward_lasts_until_it_or_its_client_is_closed(client, shell):
    def greet(_, writer):
        writer.write(b"hello")
        writer.close()

    # The local service's VMs share this computer's loopback.
    async with await asyncio.start_server(greet, "127.0.0.1", 0) as listener:
        remote = listener.sockets[0].getsockname()[1]
        forwards = [await shell.session.forward(f"0:{remote}") for _ in range(2)]
        for forward, close in zip(forwards, (forwards[0].close, client.close), strict=True):
            (ports,) = forward.ports
            reader, writer = await asyncio.open_connection("127.0.0.1", ports.local)
            assert (await reader.read(), ports.remote) == (b"hello", remote)
            writer.close()
            await close()
            with pytest.raises(ConnectionRefusedError):
                await asyncio.open_connection("127.0.0.1", ports.local)
            await forward.wait()


async def test_keeping_and_ending(client, shell, service):
    session = shell.session
    await session.keep(7200)
    assert (await session.info()).kept_until
    await session.let_go()
    assert not (await session.info()).kept
    killed, forgotten = [await client.new_shell(session) for _ in range(2)]
    await killed.kill()
    await forgotten.forget()
    await shell.detach()
    assert set(service.shells(session.id)) == {shell.id, forgotten.id}
    await until(lambda: not service.shell(session.id, shell.id).attached)
    with pytest.raises(errors.NotFoundError):
        await forgotten.info()
    await session.stop()
    other = await client.new_shell("research_agent", name="other")
    await client.stop("other")
    await until(lambda: service.count("vm_stopped") == 2)
    await other.session.forget()
    assert [info.name for info in await client.sessions()] == ["ci"]
    await client.prune(yes=True)
    assert await client.sessions() == []


async def test_events_give_the_present_and_then_each_change(client, shell):
    async with aclosing(client.events()) as events:

        async def next_of(kind, text):
            return await eventually(events.__anext__, lambda e: (e.kind, e.text) == (kind, text))

        first = await anext(events)
        assert (first.kind, first.text, first.session) == ("session", "running", "ci")
        await shell.send(r"printf '\a'", enter=True)
        called = await next_of("attention", "needs you")
        assert (called.shell, called.shell_id, called.session) == ("ci", shell.id, "ci")
        await shell.send("exit", enter=True)
        await next_of("shell", "exited")
        await shell.session.stop()
        await next_of("session", "stopped")


async def test_doctor_and_probe(client, service):
    findings = [finding async for finding in client.doctor("support_agent")]
    assert "roster" in [finding.check for finding in findings]
    assert [finding for finding in findings if finding.status == "failed"] == []
    with pytest.raises(errors.NotConfirmedError):
        await anext(client.probe("support_agent"))
    async with aclosing(client.probe("support_agent", yes=True)) as seen:
        assert (await anext(seen)).kind == "harness"
        assert (await anext(seen)).name
    await until(lambda: service.count("vm_stopped") == service.count("vm_started"))


async def test_the_servers_own_methods(new_client):
    client = new_client()
    assert (await client.server_status(), await client.stop_server()) == (None, False)
    await client.restart_server()
    assert (await client.server_status()).pid != os.getpid()
    assert (await client.stop_server(), await client.server_status()) == (True, None)


async def test_questions_and_notices_go_to_the_callbacks(shell, new_client, service):
    questions, notices, answers = [], [], [False, True]

    def confirm(question):
        questions.append(question.title)
        return answers.pop(0)

    session = await new_client(confirm=confirm, on_notice=notices.append).session("ci")
    with pytest.raises(errors.NotConfirmedError):
        await session.stop(yes=False)
    await session.keep(7200)
    assert ("kept awake" in notices[-1], service.count("vm_stopped")) == (True, 0)
    await session.stop(yes=False)
    await until(lambda: service.count("vm_stopped"))
    assert ["Stop" in title for title in questions] == [True, True]

    secrets = new_client(ask_secret=lambda *_: service.bearer_token)
    assert (await secrets.exec("partner_agent", "echo in")).stdout == "in\n"


async def test_input_may_be_text_or_any_kind_of_bytes(shell):
    for given in "é", "", bytearray("é".encode()):
        assert (await shell.session.exec("cat", input=given)).stdout == ("é" if given else "")
