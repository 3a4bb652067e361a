"""What a program asks of the world outside its screen."""

from dataclasses import dataclass

MAX_REPLIES = 4096
MAX_OTHER_EVENTS = 256
MAX_CLIPBOARD_BACKLOG = 1 << 21


@dataclass(frozen=True, slots=True)
class Reply:
    """The answer to a query, to be sent to the program as input."""

    data: bytes


@dataclass(frozen=True, slots=True)
class Bell:
    pass


@dataclass(frozen=True, slots=True)
class Notification:
    text: str


@dataclass(frozen=True, slots=True)
class ClipboardWrite:
    text: str


Event = Reply | Bell | Notification | ClipboardWrite


class EventQueue:
    """Events waiting to be taken.

    Each kind has its own limit, so bells cannot crowd out a reply.
    """

    def __init__(self) -> None:
        self._events: list[Event] = []
        self._counts: dict[type[Event], int] = {}
        self._clipboard_backlog = 0

    def add(self, event: Event) -> None:
        count = self._counts.get(type(event), 0)
        if isinstance(event, ClipboardWrite):
            self._clipboard_backlog += len(event.text)
            if count >= MAX_OTHER_EVENTS or self._clipboard_backlog > MAX_CLIPBOARD_BACKLOG:
                # Only the last write decides what the clipboard holds.
                self._events = [old for old in self._events if type(old) is not ClipboardWrite]
                self._clipboard_backlog, count = len(event.text), 0
        elif count >= (MAX_REPLIES if isinstance(event, Reply) else MAX_OTHER_EVENTS):
            return
        self._counts[type(event)] = count + 1
        self._events.append(event)

    def reply(self, text: str) -> None:
        self.add(Reply(text.encode("ascii")))

    def take(self) -> list[Event]:
        events, self._events = self._events, []
        self._counts.clear()
        self._clipboard_backlog = 0
        return events
