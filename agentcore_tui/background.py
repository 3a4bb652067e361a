"""Work that runs beside the event loop's main job."""

import asyncio
import contextlib
import itertools
import logging
import os
import threading
import traceback
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import Context
from pathlib import Path
from queue import SimpleQueue
from time import perf_counter
from typing import Any, ParamSpec, TypeVar
from weakref import WeakSet

T = TypeVar("T")
P = ParamSpec("P")

_SLICE_SECONDS = 0.004
# A real pause, because `sleep(0)` never lets other threads have the interpreter.
_PAUSE_SECONDS = 0.001
_ITEMS_A_PIECE = 250
_LONGEST_TURN_SECONDS = 0.1
_MOST_IDLE_THREADS = 8

log = logging.getLogger(__name__)
_running: set[asyncio.Task[Any]] = set()
_cancelled = WeakSet[asyncio.Task[Any]]()
# Starting a thread blocks the event loop until the system has run it, so some are kept.
_idle_inboxes: list[SimpleQueue[Callable[[], None]]] = []
os.register_at_fork(after_in_child=_idle_inboxes.clear)


class AbandoningExecutor(ThreadPoolExecutor):
    """Gives each call a daemon thread to itself, so a hang delays neither others nor exit."""

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        future: Future[T] = Future()

        def work() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(fn(*args, **kwargs))
                except BaseException as error:
                    future.set_exception(error)

        try:
            inbox = _idle_inboxes.pop()
        except IndexError:
            inbox = SimpleQueue()
            threading.Thread(target=_work_from, args=(inbox,), daemon=True).start()
        inbox.put(work)
        return future


def _work_from(inbox: SimpleQueue[Callable[[], None]]) -> None:
    while True:
        inbox.get()()  # No name holds on to a finished call, whose arguments may be secret.
        if len(_idle_inboxes) >= _MOST_IDLE_THREADS:
            return
        _idle_inboxes.append(inbox)


async def off_loop(call: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    return await asyncio.wrap_future(AbandoningExecutor().submit(call, *args, **kwargs))


def in_turns(pieces: Iterable[T]) -> Iterator[T]:
    """Give the pieces to a thread, which then works only while the event loop has time to spare.

    Call it on the loop. Left alone, a busy thread would halve the loop's speed.
    """
    loop = asyncio.get_running_loop()

    def take_turns() -> Iterator[T]:
        ends_at = perf_counter() + _SLICE_SECONDS
        for piece in pieces:
            yield piece
            if perf_counter() > ends_at and not loop.is_closed():
                is_free = threading.Event()
                loop.call_soon_threadsafe(loop.call_later, _PAUSE_SECONDS, is_free.set)
                is_free.wait(_LONGEST_TURN_SECONDS)
                ends_at = perf_counter() + _SLICE_SECONDS

    return take_turns()


class Slices:
    """Cuts long work on the event loop into slices, with a pause for everything else between."""

    def __init__(self, seconds: float = _SLICE_SECONDS) -> None:
        self._seconds = seconds
        self._ends_at = perf_counter() + seconds

    async def pause_if_due(self) -> None:
        if perf_counter() > self._ends_at:
            await self.pause()

    async def in_pieces(self, items: Iterable[T]) -> AsyncIterator[list[T]]:
        """Yield the items a few hundred at a time, and pause between those when it is due."""
        rest = iter(items)
        while piece := list(itertools.islice(rest, _ITEMS_A_PIECE)):
            yield piece
            await self.pause_if_due()

    async def pause(self) -> None:
        await asyncio.sleep(_PAUSE_SECONDS)
        self._ends_at = perf_counter() + self._seconds


def spawn(
    work: Coroutine[Any, Any, T], on_fault: Callable[[], None] | None = None
) -> asyncio.Task[T]:
    """Start a task that nobody awaits. If it raises, that is reported and `on_fault` is called.

    It inherits no context variables, since it may outlive the window whose key began it.
    """
    return Context().run(spawn_in_window, work, on_fault)


def spawn_in_window(
    work: Coroutine[Any, Any, T], on_fault: Callable[[], None] | None = None
) -> asyncio.Task[T]:
    """As `spawn`, for work that uses widgets. Textual finds their app in a context variable."""

    def finish(task: asyncio.Task[T]) -> None:
        _running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            report_fault(error)
            if on_fault:
                on_fault()

    task = asyncio.create_task(work)
    _running.add(task)
    task.add_done_callback(finish)
    return task


def cancel_once(task: asyncio.Task[Any]) -> None:
    """Cancel a task, unless that was done here already and it may be tidying up.

    `Task.cancelling` cannot tell, since it also counts a time-out that the task will get over.
    """
    if task not in _cancelled:
        _cancelled.add(task)
        task.cancel()


class TaskSet:
    """Tasks that come and go, and that their owner can end together."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._tasks.add(task := spawn(work))
        task.add_done_callback(self._tasks.discard)
        return task

    async def fewer_than(self, count: int) -> None:
        while len(self._tasks) >= count:
            await asyncio.wait(self._tasks, return_when=asyncio.FIRST_COMPLETED)

    def cancel(self) -> None:
        for task in self._tasks:
            cancel_once(task)

    async def end(self) -> None:
        self.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks)


@contextlib.contextmanager
def contained() -> Iterator[None]:
    """Report a fault in one part, and let the others carry on."""
    try:
        yield
    except Exception as error:
        report_fault(error)


def report_fault(error: BaseException) -> None:
    asyncio.get_running_loop().call_exception_handler(
        {"message": "A background task failed", "exception": error, "is_ours": True}
    )


def on_fault(tell: Callable[[str], None]) -> None:
    """Have `tell` hear of each different fault once, as its type and where it was raised.

    The message is left out here and in the log, since it may quote a request.
    """
    told: set[str] = set()

    def handle(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        error = context.get("exception")
        log.warning("%s at %s", type(error).__name__, " > ".join(_places(error)))
        fault = describe_fault(error)
        if context.get("is_ours") and fault not in told:
            told.add(fault)
            tell(fault)

    asyncio.get_running_loop().set_exception_handler(handle)


def describe_fault(error: BaseException | None) -> str:
    """Name a fault by its type and where it was raised."""
    return " at ".join([type(error).__name__, *_places(error)[-1:]])


def _places(error: BaseException | None) -> list[str]:
    frames = traceback.extract_tb(error.__traceback__ if error else None)
    return [f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames]
