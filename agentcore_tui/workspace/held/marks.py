"""What happened in a shell while nobody was looking at it."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from agentcore_tui.attention.judge import Question
from agentcore_tui.aws.link.state import Phase
from agentcore_tui.clock import Clock
from agentcore_tui.model import Attention, Notice
from agentcore_tui.protocol.arrival import Arrival, Continuity
from agentcore_tui.shell import AttachedShell, Input, Pasted, ProgramRequest, Subscriber, Typed
from agentcore_tui.signals import Signal
from agentcore_tui.terminal import Activity, ClipboardWrite, Notification
from agentcore_tui.text import duration, printable

QUIET_SECONDS = 5.0
_LONGEST_QUIET_SECONDS = 60.0
_PROMPT_SECONDS = 1.0
_ECHO_SECONDS = 0.5
_TAIL_BYTES = 1024
# bash turns bracketed paste on at each prompt, and off to run a command. OSC 133 says it outright.
_PROMPT_OR_COMMAND = re.compile(rb"(\x1b\[\?2004h|\x1b\]133;[ABD])|\x1b\[\?2004l|\x1b\]133;C")
_MOST_PROMPT_LINES = 3
# A gap can swallow the status, and then success must not be claimed.
_OUTCOMES: dict[int | None, Attention] = {0: Attention.FINISHED, None: Attention.QUIET}


@dataclass
class Marks:
    """What a shell did while out of view. Showing it clears all but an unanswered call."""

    attention: Attention | None = None
    unread_since: float | None = None
    """When it last printed, if neither a person nor a script has seen that."""
    question: Question | None = None
    awaits_keys: bool = False
    """The program that rang is still running, and nothing has been typed into it since."""
    since: float = 0
    """When it got this mark, or asked this question."""
    ending: tuple[int | None, int | None] = None, None
    """The status and the seconds of the command that earned the mark, if the shell said."""

    @property
    def outcome(self) -> str | None:
        """How the command went, in words: `failed with status 2`, or `finished in 4m`."""
        status, seconds = self.ending
        if self.attention is Attention.FAILED:
            return f"failed with status {status}"
        if self.attention is Attention.FINISHED and status == 0:
            return "finished" if seconds is None else f"finished in {duration(seconds)}"
        return None

    @property
    def is_unread(self) -> bool:
        return self.unread_since is not None

    def clear(self) -> None:
        self.attention = Attention.CALLED if self.question or self.awaits_keys else None
        self.unread_since = None


class Marker(Subscriber):
    """Keeps one shell's `marks` up to date."""

    def __init__(self, shell: AttachedShell, clock: Clock, is_in_view: Callable[[], bool]) -> None:
        self.marks = Marks()
        self.changed: Signal[[]] = Signal()
        self.failed: Signal[[]] = Signal()
        """A command has failed out of view, and no script has its status."""
        self._shell = shell
        self._clock = clock
        self._is_in_view = is_in_view
        self._is_new = self._was_typed_into = False
        self._has_ended_unannounced = False
        self.script_has_status = False
        """The command that is ending was a `run`, whose caller hears how it went."""
        self.output_at = self._resized_at = self._read_at = 0.0
        self._tail = b""
        self._was_busy = False
        self._patience = QUIET_SECONDS
        self.shows_work = False
        """Its screen has a spinner, or the like."""

    def output(self, data: bytes, *, stale: bool) -> None:
        link = self._shell.link
        answers_within = (link.round_trip or 0) + _ECHO_SECONDS
        # The prompt that follows a script's command is no news.
        is_trailing = link.input.typed_at <= self._read_at > self._clock.now() - answers_within
        if not (is_trailing or self._is_unused or self._is_in_view()):
            self.marks.unread_since = self._clock.now()
        if self._shell.is_repainting or self._clock.now() < self._resized_at + answers_within:
            return
        before, self.output_at = self.output_at, self._clock.now()
        if self._is_in_view():
            return
        if self.marks.attention is None:
            self._tail, self._was_busy, self._patience = b"", False, QUIET_SECONDS
        elif self.marks.attention is Attention.QUIET:
            # A log that prints now and then is still working, and must not call each time.
            self._patience = min(2 * (self.output_at - before), _LONGEST_QUIET_SECONDS)
        self._tail = (self._tail + data[-_TAIL_BYTES:])[-_TAIL_BYTES:]
        self._was_busy |= self.output_at > link.input.typed_at + answers_within
        if self.marks.attention is not Attention.CALLED and not self.marks.outcome:
            self._mark(Attention.WORKING)

    def arrived(self, arrival: Arrival) -> None:
        self._is_new |= arrival.continuity.is_new
        if arrival.continuity is Continuity.REPLACED:
            self._was_typed_into = False

    def input_sent(self, sent: Input) -> None:
        if isinstance(sent, Typed | Pasted):
            self._was_typed_into = True
            if self.marks.awaits_keys and not self.marks.question:
                self.note_answer()

    def activity_changed(self, before: Activity) -> None:
        activity, is_hidden = self._shell.emulator.activity, not self._is_in_view()
        has_ended = activity.ended != before.ended
        if has_ended and self.marks.question:
            self.note_question(None)  # What asked it has ended.
        if has_ended and self.marks.awaits_keys:
            self.marks.awaits_keys = False
            if not is_hidden:
                self._mark(None)
        has_failed = has_ended and bool(activity.last_status)
        may_mark = is_hidden and (has_failed or self.marks.attention is not Attention.CALLED)
        if has_ended:
            is_known, self.script_has_status = self.script_has_status, False
            if has_failed and is_hidden and not is_known:
                self.failed.send()
            if may_mark and activity.command is None:
                self._mark(_OUTCOMES.get(activity.last_status, Attention.FAILED))
                self.marks.ending = activity.last_status, activity.last_seconds
                self._has_ended_unannounced = True
        if may_mark and activity.command is not None:
            self._mark(Attention.WORKING)

    def resized(self) -> None:
        self._resized_at = self._clock.now()

    def carried_on(self) -> None:
        self.output_at, self._was_busy = self._clock.now(), True
        self._tail = self._shell.link.stream.tail[-_TAIL_BYTES:]

    def note_read(self, *, clears_attention: bool) -> None:
        self.marks.unread_since, self._read_at = None, self._clock.now()
        if clears_attention:
            self._mark(None)

    def requested(self, request: ProgramRequest) -> None:
        if isinstance(request, Notification):
            self._shell.tell(Notice(f"Program says: {printable(request.text)}"))
        if not (isinstance(request, ClipboardWrite) or self._is_in_view()):
            self.marks.awaits_keys = self._shell.emulator.activity.command is not None
            self._mark(Attention.CALLED)

    def note_question(self, question: Question | None) -> bool:
        """Record what the screen asks now, and return whether that is a new question."""
        before, self.marks.question = self.marks.question, question
        if question is None:
            if before:
                self._carry_on_working()
            return False
        if before and before.text == question.text:
            return False
        self.marks.attention, self.marks.since = Attention.CALLED, self._clock.now()
        self.changed.send()
        return True

    def note_answer(self) -> None:
        """An answer has been typed, which deals with a question or a bell."""
        if self.marks.attention is Attention.CALLED:
            self.marks.question = None
            self._carry_on_working()

    def _carry_on_working(self) -> None:
        self.marks.awaits_keys = False
        self.output_at = self._clock.now()
        self._mark(None if self._is_in_view() else Attention.WORKING)

    def has_come_to_rest(self) -> bool:
        """Return True once each time that a hidden shell stops working. Call it now and then."""
        if self._has_ended_unannounced:
            self._has_ended_unannounced = False
            return bool(self.marks.outcome)
        if self.marks.attention is not Attention.WORKING or self._shell.phase is not Phase.ATTACHED:
            return False
        silence = self._clock.now() - self.output_at
        if self.shows_work and silence < _LONGEST_QUIET_SECONDS:
            return False
        if silence >= _PROMPT_SECONDS and self._is_at_prompt:
            self._mark(None if self._is_unused else Attention.FINISHED)
        elif silence >= self._patience and self._was_busy:
            self._mark(Attention.QUIET)
        return self.marks.attention in (Attention.FINISHED, Attention.QUIET)

    @property
    def _is_at_prompt(self) -> bool:
        if self._shell.emulator.activity.command is not None:
            return False  # It is the prompt of that command, which says nothing of success.
        last = max(_PROMPT_OR_COMMAND.finditer(self._tail), key=re.Match.start, default=None)
        if not (last and last[1]) or self._shell.emulator.alternate:
            return False
        return self._tail.count(b"\n", last.end()) < _MOST_PROMPT_LINES

    @property
    def _is_unused(self) -> bool:
        """Whether it is new and nobody has typed into it, so that its prompt is no news."""
        return self._is_new and not self._was_typed_into

    def _mark(self, attention: Attention | None) -> None:
        if attention is not self.marks.attention and not self.marks.question:
            self.marks.attention, self.marks.since = attention, self._clock.now()
            self.marks.ending = None, None
            self.changed.send()
