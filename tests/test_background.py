import asyncio
import contextlib

from agentcore_tui.background import TaskSet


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
