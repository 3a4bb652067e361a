import asyncio
import contextlib
import subprocess
import sys
import threading
import weakref

from agentcore_tui.background import TaskSet, off_loop
from tests.support.waiting import PATIENCE, until


async def test_a_task_is_ended_even_just_as_a_time_out_of_its_own_runs_out():
    async def poll():
        for _ in range(3):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(0):
                    await asyncio.Future()

    tasks = TaskSet()
    task = tasks.start(poll())
    while not task.cancelling():
        await asyncio.sleep(0)
    await tasks.end()
    assert task.cancelled()


async def test_calls_that_hang_delay_no_other_and_leave_few_threads():
    before, is_released = threading.active_count(), threading.Event()
    hanging = asyncio.gather(*(off_loop(is_released.wait, PATIENCE) for _ in range(50)))
    await until(lambda: threading.active_count() >= 50)
    await off_loop(is_released.set)
    assert await hanging == [True] * 50
    await until(lambda: threading.active_count() < before + 20)


async def test_an_idle_thread_keeps_nothing_of_its_last_call():
    secret = {"key"}
    left = weakref.ref(secret)
    assert await off_loop(len, secret) == 1
    del secret
    await until(lambda: left() is None)


def test_a_forked_program_does_not_wait_for_its_parents_threads():
    program = """if True:
        import asyncio, os, signal
        from agentcore_tui.background import off_loop

        for _ in range(9):
            asyncio.run(off_loop(int))
        if os.fork():
            os.wait()
        else:
            signal.alarm(30)
            print(asyncio.run(off_loop(len, "four")))
    """
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).stdout == b"4\n"
