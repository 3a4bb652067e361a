"""The shell itself: output from the link to the emulator, and input the other way."""

import asyncio
from functools import partial
from typing import Protocol

from agentcore_tui.aws.link import Link
from agentcore_tui.aws.link_state import Dialer, Phase, ReplayKnowledge
from agentcore_tui.background import spawn
from agentcore_tui.clock import Clock
from agentcore_tui.model import Level, Notice, ShellKey
from agentcore_tui.protocol.arrival import Arrival, Continuity, Expectation
from agentcore_tui.protocol.failures import Failure
from agentcore_tui.protocol.outbox import Undelivered
from agentcore_tui.shell import notices
from agentcore_tui.shell.pump import OutputQueue, Pump
from agentcore_tui.terminal import Bell, ClipboardWrite, Emulator, Notification, Reply
from agentcore_tui.text import printable

NEW_SHELL_MARKER = "the old shell is gone; a new shell starts here"
_SYNCHRONIZED_SECONDS = 0.3
_PASTE_PROGRESS_SECONDS = 0.1
_REPAINT_SECONDS = 2.0
_LONGEST_DIAGNOSTIC = 400


class ShellObserver(Protocol):
    def shell_changed(self) -> None:
        """Its connection, notices or title."""

    def screen_changed(self) -> None: ...

    def shell_arrived(self, arrival: Arrival) -> None: ...

    def shell_asked(self, request: Bell | Notification | ClipboardWrite) -> None: ...

    def renewal_failed(self, failure: Failure) -> None: ...

    def left_undelivered(self, notice: Notice) -> None:
        """Input was lost in detaching, when the shell's own notices are no longer in view."""


class Relay(Protocol):
    """A real terminal that shows the output, and answers its queries, in the emulator's stead."""

    def write(self, data: bytes, *, stale: bool) -> None: ...

    def resynchronise(self) -> None: ...

    def start_over(self) -> None: ...

    async def drained(self) -> None: ...


class Shell:
    def __init__(
        self,
        key: ShellKey,
        expected: Expectation,
        emulator: Emulator,
        *,
        dialer: Dialer,
        replays: ReplayKnowledge,
        observer: ShellObserver,
        pump: Pump,
        clock: Clock,
        relay: Relay | None = None,
    ) -> None:
        self.emulator = emulator
        size = emulator.columns, emulator.rows
        self.link = Link(key, expected, dialer, self, replays, clock, size)
        self.notices = notices.NoticeBoard()
        self._observer = observer
        self._clock = clock
        self._relay = relay
        self._queue = OutputQueue(pump, self._feed)
        self._has_picture = False
        self._repaints_until = 0.0
        self._last_gap: Notice | None = None
        self._is_focused = False
        self._program_thinks_focused: bool | None = True
        self.keys_are_waiting = False
        self._arrival_notice: Notice | None = None
        self._awaits_echo = False
        self._follows_paste = False
        self._end_of_sync: asyncio.TimerHandle | None = None

    def type(self, data: bytes) -> None:
        self._awaits_echo = True
        if self.notices.dismiss_read(self._clock.now()):
            self._observer.shell_changed()
        self.link.input.keys(data)

    def paste(self, data: bytes) -> None:
        self.link.input.paste(data, bracketed=self.emulator.modes.bracketed_paste)
        if self.link.input.long_paste and not self._follows_paste:
            self._follows_paste = True
            spawn(self._follow_paste())

    async def _follow_paste(self) -> None:
        while self.link.input.long_paste:
            await asyncio.sleep(_PASTE_PROGRESS_SECONDS)
            self._observer.shell_changed()
        self._follows_paste = False

    def report_focus(self, focused: bool) -> None:
        self._is_focused = focused
        self._correct_focus()

    def _correct_focus(self) -> None:
        if not self.emulator.modes.focus_reports:
            self._program_thinks_focused = True  # As one does when it first asks for reports.
        elif self._program_thinks_focused != self._is_focused and self.link.phase is Phase.ATTACHED:
            self._program_thinks_focused = self._is_focused
            self.link.input.report(b"\x1b[I" if self._is_focused else b"\x1b[O")

    def resize(self, columns: int, rows: int) -> None:
        if (columns, rows) != (self.emulator.columns, self.emulator.rows):
            self.emulator.resize(columns, rows)
            self.link.resize(columns, rows)

    def catch_up(self) -> None:
        """Parse whatever output still waits."""
        self._queue.drain()

    def tell(self, notice: Notice, *, about_arrival: bool = False) -> None:
        self.notices.post(notice, self._clock.now(), about_arrival=about_arrival)
        self._observer.shell_changed()

    # What the link calls.

    def output(self, data: bytes, *, stale: bool) -> None:
        if not data:
            return
        self._queue.put(data, stale=stale)
        if self._relay:
            self._relay.write(data, stale=stale)
        if self._awaits_echo:  # It need not wait for the other tabs' turns.
            self._awaits_echo = False
            self._queue.feed_chunk()

    async def room(self) -> None:
        await self._queue.room()
        if self._relay:
            await self._relay.drained()

    def arrived(self, arrival: Arrival) -> None:
        if arrival.continuity is Continuity.REPLACED:
            if self._relay:
                self._relay.start_over()
            self._queue.then(lambda: self.emulator.start_over(NEW_SHELL_MARKER))
        elif self._relay:
            self.catch_up()  # The relay starts its notice on a new line if the cursor needs one.
        gap = notices.about_gap(arrival)
        if gap and not (arrival.revised and gap == self._last_gap):
            self._mark_gap(gap.text, cuts_output=not arrival.is_late)
        self._last_gap = gap
        if not arrival.continuity.is_new:
            if gap or not self._has_picture:
                self.link.force_repaint()
            # After the replay, which is queued right behind this call and is real news.
            step = partial(self._after_replay, arrival, repaints=bool(gap) or not self._has_picture)
            asyncio.get_running_loop().call_soon(self._queue.then, step)
            if self._relay:
                asyncio.get_running_loop().call_soon(self.catch_up)
        self._has_picture = True
        self._observer.shell_arrived(arrival)
        if arrival.revised:
            self.notices.withdraw(self._arrival_notice)
        self._arrival_notice = notices.about_arrival(arrival)
        if self._arrival_notice:
            self.tell(self._arrival_notice, about_arrival=True)

    def _mark_gap(self, text: str, *, cuts_output: bool) -> None:
        if cuts_output:
            self._queue.then(self.emulator.resynchronise)
            if self._relay:
                self._relay.resynchronise()
        self._queue.then(partial(self.emulator.mark_gap, text))
        self._queue.then(self._show)

    def _after_replay(self, arrival: Arrival, *, repaints: bool) -> None:
        if not (arrival.renewed and arrival.is_seamless):
            self._program_thinks_focused = None
        self._correct_focus()
        if repaints:
            self._repaints_until = self._clock.monotonic() + _REPAINT_SECONDS
            self.emulator.begin_repaint()
            if self._relay and self.emulator.cursor.x and not self.emulator.alternate:
                # A real terminal cannot put back what a redrawn prompt wipes.
                self._relay.write(b"\r\n", stale=False)

    def diagnostic(self, text: str) -> None:
        if text := printable(text[:_LONGEST_DIAGNOSTIC]).strip():
            self.tell(Notice(f"Platform: {text}", Level.WARNING))

    def input_lost(self, undelivered: Undelivered) -> None:
        if not self.link.phase.is_over:
            for notice in notices.about_input(undelivered):
                if self.link.phase is Phase.DETACHED:
                    self._observer.left_undelivered(notice)
                else:
                    self.tell(notice)

    def input_delayed(self, is_delayed: bool) -> None:
        self.keys_are_waiting = is_delayed
        if is_delayed:
            self.tell(notices.KEYS_WAITING)
        else:
            self.notices.withdraw(notices.KEYS_WAITING)
            self._observer.shell_changed()

    def renewal_failed(self, failure: Failure) -> None:
        self._observer.renewal_failed(failure)

    def state_changed(self) -> None:
        self.notices.dismiss_reassurance()
        self._observer.shell_changed()

    @property
    def is_repainting(self) -> bool:
        """Output now is probably just the repaint that we provoked."""
        return self._clock.monotonic() < self._repaints_until

    def _feed(self, data: bytes, stale: bool) -> None:
        emulator = self.emulator
        title = emulator.title
        if not self.is_repainting:
            emulator.end_repaint()
        emulator.feed(data)
        if not stale:
            self._correct_focus()
        events = emulator.take_events()
        for event in [] if stale or self._relay else events:
            if isinstance(event, Reply):
                self.link.input.report(event.data)
            else:
                self._observer.shell_asked(event)
        if emulator.title != title:
            self._observer.shell_changed()
        if not emulator.synchronized:
            self._show()
        elif not self._end_of_sync:
            loop = asyncio.get_running_loop()
            self._end_of_sync = loop.call_later(_SYNCHRONIZED_SECONDS, self._stop_waiting)

    def _stop_waiting(self) -> None:
        self.emulator.end_synchronized()
        self._show()

    def _show(self) -> None:
        if self._end_of_sync:
            self._end_of_sync.cancel()
            self._end_of_sync = None
        self._observer.screen_changed()
