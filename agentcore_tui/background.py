"""Work that runs beside the event loop's main job."""

import asyncio
import logging
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, ParamSpec, TypeVar

T = TypeVar("T")
P = ParamSpec("P")

log = logging.getLogger(__name__)
_running: set[asyncio.Task[Any]] = set()


class AbandoningExecutor(ThreadPoolExecutor):
    """One daemon thread for each call, so a call that hangs delays neither others nor exit."""

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        future: Future[T] = Future()

        def work() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(fn(*args, **kwargs))
                except BaseException as error:
                    future.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        return future


async def off_loop(call: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    return await asyncio.wrap_future(AbandoningExecutor().submit(call, *args, **kwargs))


def spawn(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Start a task that nobody awaits. If it fails, the loop's exception handler hears at once."""
    task = asyncio.Task(work)  # Not `create_task`, which Textual makes eager from Python 3.12.
    _running.add(task)
    task.add_done_callback(_report)
    return task


def on_failure(crash: Callable[[BaseException], None]) -> None:
    """Pass the error of any spawned task to `crash`, and log what else the loop complains of."""

    def handle(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        if context.get("fatal"):
            crash(context["exception"])
        else:
            # The type alone, since a message may quote a request.
            log.warning("event loop error: %s", type(context.get("exception")).__name__)

    asyncio.get_running_loop().set_exception_handler(handle)


def _report(task: asyncio.Task[Any]) -> None:
    _running.discard(task)
    if not task.cancelled() and (error := task.exception()):
        task.get_loop().call_exception_handler(
            {"message": "A background task failed", "exception": error, "fatal": True}
        )
