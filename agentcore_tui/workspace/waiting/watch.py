"""Following one shell's screen and keys, to know when it asks and when it has been answered."""

import re
from collections.abc import Callable

from agentcore_tui.attention.judge import Judge, Verdict
from agentcore_tui.attention.screen_text import ScreenText, screen_text
from agentcore_tui.aws.link.state import Phase
from agentcore_tui.shell import AttachedShell, Input, Pasted, Subscriber, Typed
from agentcore_tui.workspace.held.marks import Marker

_STILL_SECONDS = 0.5
# Enter, Ctrl+C and Ctrl+D.
_ENDS_AN_ANSWER = re.compile(rb"[\r\n\x03\x04]")


def _is_one_key(sent: Typed | Pasted) -> bool:
    return len(sent.data) == 1 and sent.data.isalnum()


class QuestionWatch(Subscriber):
    """Output and keys only make it due. The screen is read later, by `look`."""

    def __init__(
        self, shell: AttachedShell, marker: Marker, on_due: Callable[["QuestionWatch"], None]
    ) -> None:
        self.shell = shell
        self.marks = marker.marks
        self.typed_at = float("-inf")
        self.looked_at = float("-inf")
        self.entered_on: int | None = None
        self.is_answered = False
        """Nothing has been printed since an answer, as after a password that is not echoed."""
        self.told_at = float("-inf")
        self.is_untold = False
        self.marker = marker
        self._on_due = on_due
        self._changed_at = float("-inf")
        self._last_seen: tuple[Verdict, int | None] | None = None
        self._before_gap: ScreenText | None = None
        """The screen without the marker of a gap, until the program prints again."""

    def output(self, data: bytes, *, stale: bool) -> None:
        self._before_gap = None

    def gap(self, text: str, *, cuts_output: bool) -> None:
        self.shell.catch_up()
        self._before_gap = self._before_gap or screen_text(self.shell.emulator, self.entered_on)

    def screen_changed(self) -> None:
        self._changed_at = self.shell.clock.monotonic()
        self.is_answered &= self.shell.is_repainting or self._before_gap is not None
        self._on_due(self)

    def carried_on(self) -> None:
        self._on_due(self)

    def link_changed(self) -> None:
        if self.shell.phase.is_over:
            self.marker.note_question(None)
        elif self.shell.phase is Phase.ATTACHED:
            self._on_due(self)

    def input_sent(self, sent: Input) -> None:
        if not isinstance(sent, Typed | Pasted) or self.shell.phase is not Phase.ATTACHED:
            return
        self.typed_at = self.shell.clock.now()
        self._on_due(self)
        if isinstance(sent, Typed) and _ENDS_AN_ANSWER.search(sent.data):
            emulator = self.shell.emulator
            self.entered_on, self.is_answered = emulator.top_line + emulator.cursor.y, True
            self.marker.note_answer()
        elif self.marks.question and not self.marks.question.takes_enter and _is_one_key(sent):
            self.marker.note_answer()  # The next question may have the same words.

    def look(self, judge: Judge) -> bool:
        """Bring the marks up to date, and return whether that is done until the next change.

        A screen that keeps changing must give the same verdict twice, since it may be half drawn.
        """
        shell = self.shell
        if shell.phase is not Phase.ATTACHED:
            return True
        if 0 <= shell.clock.now() - self.typed_at < _STILL_SECONDS + (shell.link.round_trip or 0):
            return False
        verdict = self.read(judge)
        seen = verdict, shell.emulator.top_line if verdict.question else None
        before, self._last_seen = self._last_seen, seen
        if seen != before and shell.clock.monotonic() - self._changed_at < _STILL_SECONDS:
            return False
        self._last_seen, self.looked_at = None, shell.clock.now()
        self.marker.shows_work = verdict.is_working
        is_new = self.marker.note_question(verdict.question)
        self.is_untold = bool(verdict.question) and (is_new or self.is_untold)
        return True

    def read(self, judge: Judge) -> Verdict:
        """Return what the screen says at this moment."""
        emulator, asked = self.shell.emulator, self.marks.question
        if self.is_answered or emulator.prompt.is_waiting:
            return Verdict()
        text = self._before_gap or screen_text(emulator, self.entered_on)
        is_begun = asked and asked.line and asked.takes_enter and self.typed_at >= self.marks.since
        if asked and is_begun and text.line.startswith(asked.line) and "\n" not in text.line:
            return Verdict(asked)  # What is typed behind it is no answer until Enter.
        return judge.verdict(text)
