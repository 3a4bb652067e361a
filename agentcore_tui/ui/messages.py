"""What the app has to tell the user. The status line shows one message at a time, in pages."""

import textwrap
from collections import deque
from dataclasses import dataclass

from agentcore_tui.clock import Clock
from agentcore_tui.model import Level, Notice
from agentcore_tui.text import printable

_SECONDS = {Level.INFO: 4, Level.WARNING: 10, Level.ERROR: 12}
_READING_SECONDS_A_CHARACTER = 0.05
_PAGE_SECONDS = 5
_KEPT = 50


@dataclass
class Message:
    notice: Notice
    at: float
    shown_for: float = 0

    @property
    def seconds(self) -> float:
        return _SECONDS[self.notice.level] + len(self.notice.text) * _READING_SECONDS_A_CHARACTER

    def page(self, width: int) -> str:
        """Return as much of the message as fits on a line, moving on as time passes."""
        text = printable(self.notice.text)
        if len(text) <= width:
            return text
        pages = textwrap.wrap(text, max(width - len(" (1/2)"), 10), break_on_hyphens=False)
        seconds = min(_PAGE_SECONDS, self.seconds / len(pages))
        number = int(self.shown_for / seconds) % len(pages)
        return f"{pages[number]} ({number + 1}/{len(pages)})"


class Messages:
    """A warning's time runs only while it shows, so a later message cannot hide it for good."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._looked_at = clock.monotonic()
        self._unread: list[Message] = []
        self.history: deque[Message] = deque(maxlen=_KEPT)

    @property
    def current(self) -> Message | None:
        return self._unread[-1] if self._unread else None

    def record(self, notice: Notice) -> Message:
        for earlier in [message for message in self.history if message.notice == notice]:
            self.history.remove(earlier)
        self.history.append(Message(notice, self._clock.now()))
        return self.history[-1]

    def show(self, message: Message) -> None:
        self.pass_time()
        worth_keeping = [
            earlier
            for earlier in self._unread[-_KEPT:]
            if earlier.notice.level > Level.INFO and earlier.notice != message.notice
        ]
        self._unread = [*worth_keeping, message]

    def dismiss(self) -> None:
        del self._unread[-1:]

    def move_on(self) -> None:
        """The user has gone on to something else, whose hints matter more than a mere remark."""
        self._unread = [each for each in self._unread if each.notice.level > Level.INFO]

    def pass_time(self) -> None:
        before, self._looked_at = self._looked_at, self._clock.monotonic()
        if message := self.current:
            message.shown_for += self._looked_at - before
            if message.shown_for >= message.seconds:
                self.dismiss()
