"""Many threads or tasks on one client, and calls that are given up."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from agentcore_tui import AsyncClient, Client, errors
from tests.server.helping import after
from tests.support.waiting import until


@pytest.fixture
def new_client():
    return AsyncClient


def meeting(home, number, count):
    """A line that ends only once all `count` of them are running."""
    return f"touch {home}/{number}; {after(home / str((number + 1) % count))}; echo {number}"


async def test_threads_and_tasks_share_a_client(client, shell, home):
    blocking = Client()

    def in_a_thread(number):
        return blocking.new_shell("ci", name=f"t{number}").run(meeting(home, number, 8))

    async def in_a_task(number):
        return await (await client.new_shell("ci")).run(meeting(home, number, 8))

    loop = asyncio.get_running_loop()
    with ThreadPoolExecutor(4) as threads:
        results = await asyncio.gather(
            *(loop.run_in_executor(threads, in_a_thread, number) for number in range(4)),
            *map(in_a_task, range(4, 8)),
        )
    assert [result.stdout for result in results] == [f"{number}\n" for number in range(8)]


async def test_runs_at_once_in_one_shell_never_mix(shell):
    runs = (shell.run(f"echo {number}") for number in range(5))
    results = await asyncio.gather(*runs, return_exceptions=True)
    ran = {n: r.stdout for n, r in enumerate(results) if not isinstance(r, errors.NotAtPromptError)}
    assert ran
    assert ran == {number: f"{number}\n" for number in ran}


async def cancelled(work, once):
    task = asyncio.create_task(work)
    await until(once)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


async def test_a_cancelled_run_leaves_its_command_running(shell, home):
    line = f"touch {home}/begun; {after(home / 'go')}; echo late$((1))"
    await cancelled(shell.run(line), (home / "begun").exists)
    (home / "go").touch()
    await shell.wait_for("late1")
    assert (await shell.run("echo next")).stdout == "next\n"


async def test_a_cancelled_exec_or_new_shell_leaves_no_vm(client, service, home):
    line = f"touch {home}/begun; sleep 999"
    await cancelled(client.exec("support_agent", line), (home / "begun").exists)
    assert service.count("vm_stopped") == 1
    service.settings.cold_start_seconds = 1
    await cancelled(client.new_shell("support_agent"), lambda: service.count("vm_started") == 2)
    assert (service.count("vm_stopped"), (await client.server_status()).kept_sessions) == (2, 0)


async def test_a_callback_that_raises_ends_its_call(client, service):
    def refuse(*_):
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        await client.exec("support_agent", "echo hi; sleep 999", on_output=refuse)
    assert service.count("vm_stopped") == 1


async def test_two_sends_at_once_do_not_mix(shell):
    await asyncio.gather(*(shell.send(f"echo {it}$((1))", enter=True) for it in "ab"))
    assert [await shell.wait_for(f"\\b{it}1$", timeout=30) for it in "ab"] == ["a1", "b1"]
