"""What a shell has to tell the user about its connection."""

from collections import deque
from dataclasses import dataclass

from agentcore_tui.model import Level, Notice
from agentcore_tui.protocol.arrival import Arrival, Continuity, Expectation, Loss
from agentcore_tui.protocol.outbox import Undelivered
from agentcore_tui.text import byte_size, counted

KEYS_NOT_SENT = Notice("Keys typed while disconnected were not sent", Level.WARNING)
KEYS_WAITING = Notice("Keys are waiting: the connection is slow to answer", Level.WARNING)
_KEPT = 30
_LOSSES = {
    Loss.IN_FLIGHT: Notice("output in flight may be lost, and cannot be counted"),
    Loss.ELSEWHERE: Notice("output went elsewhere while another client had it", Level.WARNING),
    Loss.UNSAVED: Notice("output since its screen was saved may be lost", Level.WARNING),
    Loss.OVERFLOWED: Notice("the replay was full, so output was probably lost", Level.ERROR),
    Loss.UNCHECKED: Notice("the replay was full, so output may be lost"),
}


@dataclass
class Posted:
    notice: Notice
    at: float
    shown_at: float | None = None
    dismissed: bool = False
    about_arrival: bool = False


class NoticeBoard:
    """A notice stays until the user has had the chance to read it, however much output follows."""

    READING_SECONDS = 8.0

    def __init__(self) -> None:
        self.history: deque[Posted] = deque(maxlen=_KEPT)

    @property
    def unread(self) -> list[Posted]:
        """Which shell this is comes first; then the gravest, and of those the latest."""
        waiting = [posted for posted in reversed(self.history) if not posted.dismissed]
        return sorted(waiting, key=lambda posted: (not posted.about_arrival, -posted.notice.level))

    @property
    def second_in_view(self) -> Posted | None:
        """A view has room for the first unread notice, and for one more that matters."""
        return next((each for each in self.unread[1:] if each.notice.level > Level.INFO), None)

    def mark_in_view(self, now: float) -> None:
        for posted in (*self.unread[:1], self.second_in_view):
            if posted and posted.shown_at is None:
                posted.shown_at = now

    def post(self, notice: Notice, now: float, *, about_arrival: bool = False) -> None:
        for posted in list(self.history):
            if posted.notice == notice and not posted.dismissed:
                self.history.remove(posted)
        if len(self.history) == _KEPT:
            # Chatter must not push out word of a loss.
            self.history.remove(min(self.history, key=_importance))
        self.history.append(Posted(notice, now, about_arrival=about_arrival))

    def dismiss_reassurance(self) -> None:
        """The connection that it was about has ended."""
        for posted in self.history:
            posted.dismissed |= (
                posted.about_arrival
                and posted.notice.level is Level.INFO
                and posted.shown_at is not None
            )

    def dismiss_arrival(self) -> None:
        for posted in self.history:
            posted.dismissed |= posted.about_arrival

    def withdraw(self, notice: Notice | None) -> None:
        for posted in [posted for posted in self.history if posted.notice is notice]:
            self.history.remove(posted)

    def dismiss_read(self, now: float) -> bool:
        read = [
            posted
            for posted in self.unread
            if posted.shown_at is not None and now - posted.shown_at >= self.READING_SECONDS
        ]
        for posted in read:
            posted.dismissed = True
        return bool(read)


def _importance(posted: Posted) -> tuple[bool, Level]:
    return not posted.dismissed, posted.notice.level


def about_arrival(arrival: Arrival) -> Notice | None:
    if arrival.continuity is Continuity.REPLACED:
        return Notice("The old shell is gone; this is a new shell", Level.ERROR)
    if arrival.continuity is Continuity.FRESH:
        was_named = arrival.expected is Expectation.EITHER
        return Notice("No shell had that id, so this is a new shell") if was_named else None
    known = arrival.continuity is Continuity.SAME
    which = "Same shell" if known else "Unknown if this is the same shell"
    level = Level.INFO if known else Level.WARNING
    if gap := about_gap(arrival):
        return Notice(f"{which}; {gap.text}", max(level, gap.level))
    return None if arrival.renewed else Notice(which, level)


def about_gap(arrival: Arrival) -> Notice | None:
    """How the replay fails to carry on from what was shown."""
    parts = []
    if arrival.bytes_dropped:
        lost = counted(arrival.bytes_dropped, "byte")
        parts.append(Notice(f"{lost} of output lost", Level.ERROR))
    if arrival.possible_loss and (not parts or arrival.possible_loss is Loss.ELSEWHERE):
        parts.append(_LOSSES[arrival.possible_loss])
    if arrival.maybe_repeated:
        parts.append(Notice("some lines may be repeated", Level.WARNING))
    if not parts:
        return None
    return Notice("; ".join(part.text for part in parts), max(part.level for part in parts))


def about_input(undelivered: Undelivered) -> list[Notice]:
    notices = [KEYS_NOT_SENT] if undelivered.keys else []
    if undelivered.keys_in_flight:
        notices.append(Notice("Your last keys may not have arrived; not resent", Level.WARNING))
    if paste := undelivered.paste:
        progress = f"{byte_size(paste.delivered)} of {byte_size(paste.total)}"
        notices.append(Notice(f"Paste cut short: {progress} confirmed; not resent", Level.WARNING))
    return notices
