"""Taking calls, and knowing when to exit."""

import asyncio
import contextlib
import os
from pathlib import Path
from typing import assert_never

from agentcore_tui.background import describe_fault, report_fault, spawn
from agentcore_tui.clock import Clock
from agentcore_tui.control import replies, requests
from agentcore_tui.control.places import ServerFiles
from agentcore_tui.control.wire import PROTOCOL, Message, encode
from agentcore_tui.errors import ServerError, UserError
from agentcore_tui.model import HelperPurpose, Level, Notice
from agentcore_tui.roster.older_processes import refuse_beside_older_processes
from agentcore_tui.server import listing, restart
from agentcore_tui.server.call import Call
from agentcore_tui.server.failures import as_reply
from agentcore_tui.server.holdings import Holdings
from agentcore_tui.server.listener import Listener
from agentcore_tui.server.memory import CarriedFollowers
from agentcore_tui.server.mistypes import wrong_type_in
from agentcore_tui.server.requests.handler import handle
from agentcore_tui.transfer.jobs import Jobs
from agentcore_tui.version import VERSION
from agentcore_tui.workspace.core import Core

# So that a script's next command finds the server, and its login, ready.
_LINGER_SECONDS = 3.0
_WORKING_SECONDS = 3.0
_REQUEST_SECONDS = 10.0
_SETTLE_SECONDS = 10.0
_CLOSING_SECONDS = 6.0
_LAST_WORDS_SECONDS = 0.5
_LOOK_SECONDS = 0.005
_FOLLOWING = requests.Follow, requests.ResumeRun, requests.Attach
_RESTART = "`agentcore-tui server restart` brings the new one, and keeps every screen and shell."


class Server:
    """Use it as `async with`, and await `ended` inside."""

    holdings: Holdings

    def __init__(self, folder: Path, clock: Clock, *, is_demo: bool = False) -> None:
        self.exits_when_idle = True
        self.ended = asyncio.Event()
        self._files = ServerFiles(folder)
        self._clock = clock
        self._is_demo = is_demo
        self._listener = Listener(self._files, self._accept)
        self._calls: dict[Call, asyncio.Task[None]] = {}
        self._takes_work = asyncio.Event()
        self._started_at = clock.now()
        self._called_at = clock.monotonic()
        self._installed_at = _installed_at()
        self._told_versions: set[str] = set()
        self._mending: asyncio.Task[None] | None = None

    async def __aenter__(self) -> "Server":
        """Start, in the place of the folder's running server if there is one."""
        folder = self._files.folder
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        refuse_beside_older_processes(folder)
        memory = await restart.take_from_running_server(self._files)
        await self._listener.lock()
        try:
            core = Core(folder, self._clock)
        except BaseException:
            self._listener.unlock()
            raise
        self.holdings = Holdings(core, Jobs(core), self._is_demo)
        try:
            restart.take_up(memory, self.holdings)
            await core.roster.sync()
            await self._listener.listen()
        except BaseException:
            await self.__aexit__()
            raise
        core.monitor.ticked.connect(self._review)
        self._called_at = self._clock.monotonic()
        self._takes_work.set()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._listener.stop_listening()
        self._takes_work.clear()
        try:
            await self._end_calls()
            await self.holdings.jobs.close()
            await self.holdings.core.close()
        finally:
            self._listener.unlock()

    async def _end_calls(self) -> None:
        for call in self._calls:
            call.cancel()
        await self._calls_ended(_CLOSING_SECONDS)
        self.holdings.core.give_up_unfinished()  # Its caller is told what that leaves running.
        await self._calls_ended(_LAST_WORDS_SECONDS)
        for task in self._calls.values():
            task.cancel()

    async def _calls_ended(self, seconds: float) -> None:
        if self._calls:
            await asyncio.wait(self._calls.values(), timeout=seconds)

    def _review(self) -> None:
        if self._listener.needs_mending and not (self._mending and not self._mending.done()):
            self._mending = spawn(self._mend())
        is_needed = self._calls or self.holdings.core.has_work or self.holdings.jobs.is_busy
        is_recent = self._clock.monotonic() - self._called_at < _LINGER_SECONDS
        if self.exits_when_idle and not (is_needed or is_recent):
            self._end()

    async def _mend(self) -> None:
        try:
            await self._listener.mend()
        except (OSError, ServerError):  # Nobody can reach this server any more.
            self._end()

    def _end(self) -> None:
        self._listener.stop_listening()
        self._takes_work.clear()
        self.ended.set()

    # One call.

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        call = Call(reader, writer)
        self._calls[call] = spawn(self._converse(call))

    async def _converse(self, call: Call) -> None:
        request: Message | None = None
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_REQUEST_SECONDS):
                    hello, request = await call.receive(), await call.receive()
                # A client that is not greeted asks again, and so reaches the next server.
                is_leaving = self.ended.is_set() or self.holdings.is_giving_way
                if isinstance(hello, requests.Hello) and request and not is_leaving:
                    call.hello = hello
                    call.send(replies.Greeting(VERSION))
                    await self._attend_to(call, hello, request)
            call.writer.close()
            with contextlib.suppress(OSError):
                await call.writer.wait_closed()  # Until what was sent has been read.
        finally:
            call.writer.close()
            del self._calls[call]
            if not isinstance(request, requests.ListHeldShells):
                self._called_at = self._clock.monotonic()

    async def _attend_to(self, call: Call, hello: requests.Hello, request: Message) -> None:
        work = asyncio.create_task(self._answer(call, hello, request))
        call.on_cancel = work.cancel
        listening = spawn(call.listen())
        try:
            while not (await asyncio.wait([work], timeout=_WORKING_SECONDS))[0]:
                if call.is_reading:
                    call.send(replies.Working())
            # The client may read the roster's file next.
            await self.holdings.core.roster.sync()
            call.end(self._ending_of(work, request))
        finally:
            work.cancel()
            listening.cancel()

    def _ending_of(self, work: asyncio.Task[None], request: Message) -> replies.Ending:
        if work.cancelled():
            stopped = "The server was stopped. Any open shells are detached, and still running."
            return as_reply(ServerError(stopped if self.ended.is_set() else "Interrupted."))
        if (error := work.exception()) is None:
            return replies.Done()
        if not isinstance(error, UserError) and (wrong := wrong_type_in(request)):
            error = UserError(wrong)
        if not isinstance(error, UserError):
            report_fault(error)
            error = ServerError(
                f"A fault in agentcore-tui ({describe_fault(error)}). Please report it."
            )
        return as_reply(error)

    async def _answer(self, call: Call, hello: requests.Hello, request: Message) -> None:
        if isinstance(request, requests.ServerRequest):
            await self._answer_about_itself(call, request)
            return
        if hello.protocol != PROTOCOL or not isinstance(request, requests.WorkRequest):
            raise ServerError(f"The running server is {VERSION}, which cannot do this. {_RESTART}")
        call.resume = lambda: request
        await self._takes_work.wait()
        call.resume = None
        await handle(self.holdings, call, hello, request, self._news_of_upgrade(hello))

    async def _answer_about_itself(self, call: Call, request: requests.ServerRequest) -> None:
        match request:
            case requests.AskStatus():
                call.send(self._status())
            case requests.ListHeldShells():
                call.send(listing.held_shells(self.holdings.core))
            case requests.ShutDown():
                for notice in self.holdings.core.keeping.end_all():
                    call.notify(notice)
                call.on_cancel = lambda: None
                self._end()
            case requests.GiveWay():
                await self._give_way(call)
            case _:
                assert_never(request)

    def _news_of_upgrade(self, hello: requests.Hello) -> Notice | None:
        is_upgraded = hello.version != VERSION or _installed_at() != self._installed_at
        if not is_upgraded or hello.version in self._told_versions:
            return None
        self._told_versions.add(hello.version)
        text = f"The server still runs agentcore-tui {VERSION} as it was before. {_RESTART}"
        return Notice(text, Level.WARNING)

    def _status(self) -> replies.ServerStatus:
        core, jobs = self.holdings.core, self.holdings.jobs
        return replies.ServerStatus(
            pid=os.getpid(),
            version=VERSION,
            uptime_seconds=int(self._clock.now() - self._started_at),
            socket=self._files.socket,
            windows=len(core.viewers.windows),
            shells=sum(shell.phase.is_active for shell in core.shells.all_held),
            kept_sessions=len(core.keeping.sessions),
            unread_shells=len(core.shells.unread),
            copies=len(jobs.copies),
            forwards=sum(len(each.ports) for each in jobs.all_forwardings),
            watches=len(jobs.watches.all),
            ssh_connections=sum(
                core.helper_pool.count(key, HelperPurpose.SSH) for key in core.roster.sessions
            ),
        )

    # A restart.

    async def _give_way(self, successor: Call) -> None:
        await self.holdings.recordings.followers_back()
        self._takes_work.clear()
        try:
            await self._wait_until_all_can_resume(successor)
        except BaseException:
            self._takes_work.set()
            raise
        successor.on_cancel = lambda: None  # From here on there is no way back.
        self.holdings.core.chats.takes_messages = False
        self._listener.stop_listening()
        try:
            await asyncio.gather(*(call.pause() for call in self._calls if call.pause))
            memory = await restart.put_down(self.holdings)
            followers = 0
            for call in self._calls:
                if call.resume and call.is_steady() and not call.is_cancelled:
                    request = call.resume()
                    call.end(replies.Restarting(encode(request)))
                    followers += isinstance(request, _FOLLOWING) and request.after is not None
            for message in (*memory, CarriedFollowers(followers)):
                successor.send(message)
                await successor.drained()
        finally:
            self._end()

    async def _wait_until_all_can_resume(self, successor: Call) -> None:
        def is_busy() -> bool:
            others = [call for call in self._calls if call is not successor and call.hello]
            working = any(not (call.can_resume or call.is_over) for call in others)
            # A terminal is drawn afresh, but what a script has yet to read would be lost.
            is_behind = any(call.unread_bytes and not call.pause for call in others)
            core = self.holdings.core
            is_setting_up = any(shell.set_up.is_under_way for shell in core.shells.all_open)
            has_jobs = bool(self.holdings.jobs.is_midway or core.unfinished)
            return working or is_behind or is_setting_up or has_jobs

        try:
            async with asyncio.timeout(_SETTLE_SECONDS):
                while is_busy():
                    await asyncio.sleep(_LOOK_SECONDS)
        except TimeoutError:
            raise ServerError(
                "The server was not restarted, because a copy, a set-up, an `exec`, ssh, an "
                "agent's answer or another command that cannot be resumed is still running, or a "
                "command's output is waiting to be read. Try again when it has ended."
            ) from None


def _installed_at() -> float | None:
    """When our files were written. Not every change of them comes with a new version number."""
    try:
        return Path(__file__).stat().st_mtime
    except OSError:
        return None
