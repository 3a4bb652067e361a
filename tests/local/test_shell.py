"""The terminal behind a connection."""

import hashlib
from pathlib import Path
from types import SimpleNamespace

import pytest

from agentcore_tui.local import TARGET_SECRET, processes
from tests.local.clients import OTHER_SESSION, SESSION, SESSION_HEADER, details, is_running
from tests.support.programs import needs
from tests.support.waiting import until


@pytest.mark.parametrize("target", ["support_agent", "search_agent"])
async def test_a_new_shell_is_confirmed_first_and_runs_commands(service, dial, target):
    client = await dial(target=target)
    assert await client.run("echo $((6 * 7))") == "42"
    assert client.channels[:2] == [3, 1]
    assert client.statuses == [
        {
            "kind": "Status",
            "apiVersion": "v1",
            "metadata": {"shellId": "one", "reconnected": False},
            "status": "Success",
        }
    ]
    kinds = [entry.kind for entry in service.journal]
    assert kinds == ["request", "vm_started", "shell_started", "attached"]


async def test_the_upgrade_names_both_ids_and_makes_those_left_out(service, dial):
    client = await dial(None, session=None)
    headers = client.socket.response.headers
    shell_id = headers["X-Amzn-Bedrock-AgentCore-Shell-Id"]
    assert service.shells(headers[SESSION_HEADER]) == [shell_id]
    assert (await client.confirmation())["shellId"] == shell_id
    assert headers["x-amzn-RequestId"]
    assert headers["Date"]
    assert "Sec-WebSocket-Extensions" not in headers


async def test_the_environment_is_allow_listed(service, dial, monkeypatch):
    monkeypatch.setenv("PRIVATE", "kept out")
    client = await dial()
    variables = dict(line.split("=", 1) for line in (await client.run("env")).splitlines())
    assert set(variables) <= {
        *("HOME", "PATH", "SHELL", "TERM", "LANG", "PWD", "SHLVL", "_", "PS1", "HISTFILE"),
        "BASH_SILENCE_DEPRECATION_WARNING",
    }
    assert variables["TERM"] == "xterm-256color"
    assert variables["HOME"] == variables["PWD"]
    assert TARGET_SECRET not in variables.values()
    assert await client.run("word=é; echo ${#word}") == "1"
    assert client.output.endswith(b"~ $ ")


async def test_shells_share_a_folder_only_within_a_session(dial):
    await (await dial("one")).run("echo shared > note")
    assert await (await dial("two")).run("ls -A") == "note"
    assert await (await dial("one", session=OTHER_SESSION)).run("ls -A") == ""


async def test_stderr_comes_on_the_output_channel(dial):
    assert await (await dial()).run("echo oops >&2") == "oops"


async def test_the_size_starts_at_80_by_24_and_follows_a_resize_at_once(service, dial):
    assert await (await dial("one")).run("stty size") == "24 80"
    client = await dial("two")
    await client.resize(132, 43)
    await client.type("stty size\n")
    await client.expect(rb"43 132")
    assert service.shell(SESSION, "two").size == (132, 43)


async def test_a_resize_signals_the_foreground_program(dial):
    client = await dial.ready()
    script = 'trap "echo got$((1+1))" WINCH; echo set$((1+1)); while sleep .05; do :; done'
    await client.type(f"bash -c '{script}'\n")
    await client.expect(rb"set2")
    await client.resize(100, 30)
    assert await client.expect(rb"got2")


async def test_job_control_and_ctrl_c_work(dial):
    client = await dial.ready()
    await client.type("cat -n\nfirst\n")
    await client.expect(rb"1\tfirst")
    await client.type("\x1a")
    await client.expect(rb"Stopped.*\$ ")
    await client.type("fg\nsecond\n")
    await client.expect(rb"2\tsecond")
    await client.type("\x03")
    await client.expect(rb"2\tsecond.*\$ ")
    assert await client.run("jobs | wc -l") == "0"


async def test_a_large_paste_waits_for_room_while_heartbeats_are_echoed(service, dial):
    client = await dial()
    home = Path(await client.run("stty -echo; mkfifo gate; pwd"))
    await client.type("echo wait$((1+1)); read < gate; cat > pasted; echo done$((1+1))\n")
    await client.expect(rb"wait2")
    before = service.shell(SESSION, "one").bytes_received
    paste = "".join(f"{hashlib.sha256(b'%d' % n).hexdigest()}\n" for n in range(16_384))
    for start in range(0, len(paste), 16_000):
        await client.type(paste[start : start + 16_000])
    await client.heartbeat()
    assert service.shell(SESSION, "one").bytes_received - before == len(paste)
    await (await dial("two")).run("echo > gate")
    await client.type("\x04")
    await client.expect(rb"done2")
    assert (home / "pasted").read_text() == paste


@pytest.mark.parametrize(
    ("command", "causes"),
    [
        ("exit 3", [{"reason": "ExitCode", "message": "3"}]),
        (
            "kill -KILL $$",
            [{"reason": "ExitCode", "message": "137"}, {"reason": "Signal", "message": "9"}],
        ),
    ],
)
async def test_a_failing_exit_gives_its_causes(dial, command, causes):
    client = await dial.ready()
    await client.type(f"{command}\n")
    assert await client.close_code() == 1000
    status = client.statuses[-1]
    assert (status["status"], status["reason"]) == ("Failure", "NonZeroExitCode")
    assert (status["metadata"], status["details"]["causes"]) == ({}, causes)


async def test_a_clean_exit_comes_after_all_output_and_without_0xff(service, dial):
    client = await dial.ready()
    await client.type("seq 100000; exit\n")
    assert await client.close_code() == 1000
    assert b"\r\n99999\r\n100000\r\n" in client.output
    assert client.channels == [3, 1, 3]
    assert (client.statuses[-1]["status"], client.statuses[-1]["metadata"]) == ("Success", {})
    assert details(service, "exited") == ["0"]
    assert service.shell(SESSION, "one") is None


async def test_0xff_kills_the_shell_and_its_jobs_and_is_echoed(service, dial):
    client, neighbour = await dial("one"), await dial("two")
    await client.run("(nohup sleep 600 >/dev/null 2>&1 & echo $! > a); sleep 600 & echo $! > b")
    pids = [service.shell(SESSION, "one").pid, *(await client.run("cat a b")).split()]
    assert [is_running(pid) for pid in pids] == [True] * 3
    await client.socket.send(b"\xff")
    assert await client.close_code() == 1000
    assert client.messages[-1] == b"\xff"
    await until(lambda: not any(map(is_running, pids)))
    assert (service.count("killed"), service.shells(SESSION)) == (1, ["two"])
    assert await neighbour.run("echo alive") == "alive"


async def test_jobs_are_found_without_proc_too(service, dial, monkeypatch):
    client = await dial()
    job = await client.run("(nohup sleep 600 >/dev/null 2>&1 & echo $!)")
    assert is_running(job)
    monkeypatch.setattr(processes, "sys", SimpleNamespace(platform="darwin"))
    await service.stop_vm(SESSION)
    await until(lambda: not is_running(job))


@needs("setsid")
async def test_a_daemon_that_left_the_session_dies_too(service, dial):
    client = await dial()
    await client.run("mkfifo pid; setsid -f env -i sh -c 'echo $$ > pid; exec sleep 600'")
    pid = await client.run("cat pid")
    assert is_running(pid)
    await service.stop_vm(SESSION)
    await until(lambda: not is_running(pid))


async def test_a_failed_start_is_a_failure_with_a_shell_id_and_then_1011(service, dial):
    service.fail_next_start()
    client = await dial()
    assert await client.close_code() == 1011
    assert [(s["status"], s["metadata"]) for s in client.statuses] == [
        ("Failure", {"shellId": "one"})
    ]
    assert (await (await dial()).confirmation())["reconnected"] is False


async def test_a_missing_bash_is_a_failed_start(dial, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    client = await dial()
    assert await client.close_code() == 1011
    assert "bash" in client.statuses[0]["message"]
