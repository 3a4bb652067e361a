"""Teaching a new bash to mark its prompts, unseen and ahead of the user's keys.

The first prompt is shown as it comes. Then one short line is typed, which only bash answers, and
which reads the program without an echo. The marked prompt is drawn over the first.
"""

import asyncio
import re
from collections.abc import Callable
from enum import Enum, auto

from agentcore_tui.protocol import hiding, prompts
from agentcore_tui.protocol.prompts import Surroundings
from agentcore_tui.terminal import Emulator

_FIRST_PROMPT_SECONDS = 3.0
# Keys must not run a command before the shell is in its folder.
_FOLDER_SECONDS = 60.0
# A start-up file that stops in the middle of a line may be asking something.
_QUESTION_SECONDS = 0.5
# Keys that were typed ahead of a prompt show only a moment after it.
_SETTLE_SECONDS = 0.3
_ECHO_SECONDS = 8.0
_ANSWER_SECONDS = 3.0
_SLOW_BASH_SECONDS = 20.0
_INSISTING_SECONDS = 60.0
_RECENT_BYTES = 4096
_MOST_HIDDEN_BYTES = 256 * 1024
_MOST_LINES_IN_DOUBT = 3
_INTERRUPT = b"\x03"
_FULL_SCREEN = b"\x1b[?1049h"
_BECOMES_BASH = re.compile(
    r"""(?:^|[;&|\n])\s*exec\s+(?:(?:env|-\w+|\w+=\S*)\s+)*"?"""
    r"""(?:\S*/)?(?:bash|\$\{?(?:SHELL|BASH|0)\}?)"?(?:\s+(?:-[il]+|--\w+))*\s*$"""
)


class Stage(Enum):
    OFF = auto()
    AWAITING_PROMPT = auto()
    PROBING = auto()
    LOADING = auto()


def becomes_bash(command: str) -> bool:
    """Whether a command line ends by replacing the shell with another interactive bash."""
    return bool(_BECOMES_BASH.search(command))


def only_becomes_bash(command: str) -> bool:
    """Whether it does nothing else, so that the next prompt can only be that bash's."""
    return bool(_BECOMES_BASH.match(command))


class SetUp:
    """Types the set-up into one shell, all of whose output goes through `filter`."""

    def __init__(
        self,
        *,
        type_ahead: Callable[[bytes], None],
        hold_keys: Callable[[bool], None],
        show: Callable[[bytes], None],
        screen: Callable[[], Emulator],
    ) -> None:
        """`show` passes output on after all, and `screen` gives an emulator that is up to date."""
        self._type_ahead = type_ahead
        self._hold_keys = hold_keys
        self._show = show
        self._screen = screen
        self.stage = Stage.OFF
        self.is_wanted = False
        """Whether a new shell under this id is to be set up."""
        self.surroundings = Surroundings()
        self.was_refused = False
        """bash could not enter the folder, or set a variable."""
        self.is_in_doubt = False
        """Another program may be running, so that only a plain prompt counts as bash's."""
        self._typed_lines = 0
        self._may_answer_late = False
        self._is_connected = True
        self._recent = self._hidden = b""
        self._first_prompt: bytes | None = None
        self._holds_keys = self._has_keys = self._is_mid_line = self._was_cut = False
        self._answer_seconds = _ANSWER_SECONDS
        self._timer: asyncio.TimerHandle | None = None
        self._hold_timer: asyncio.TimerHandle | None = None

    @property
    def is_under_way(self) -> bool:
        return self.stage in (Stage.PROBING, Stage.LOADING)

    @property
    def is_pending(self) -> bool:
        return self._holds_keys or self.stage is not Stage.OFF

    @property
    def is_awaiting_prompt(self) -> bool:
        return self.stage is Stage.AWAITING_PROMPT

    def insist(self) -> None:
        """Go ahead without having seen a prompt, and allow for slow start-up files."""
        if self.is_awaiting_prompt:
            self._answer_seconds = _INSISTING_SECONDS
            if self._is_connected:
                self._probe()

    def expect_new_shell(self) -> None:
        """Hold keys back from now on, so that they cannot get ahead of the set-up."""
        self._has_keys = self._is_mid_line = False
        self._typed_lines = 0
        self._hold(True)

    def arrived(self, *, is_new: bool) -> None:
        was_cut, self._was_cut, self._is_connected = self._was_cut, False, True
        if is_new and self.is_wanted:
            if not self._holds_keys:
                self.expect_new_shell()
            self.await_prompt(b"", has_keys=self._has_keys)
            seconds = _FOLDER_SECONDS if self.surroundings.folder else _FIRST_PROMPT_SECONDS
            self._hold_timer = _later(seconds, lambda: self._hold(False))
        elif was_cut:
            self._type_ahead(prompts.END_OF_PROGRAM)  # In case bash is still waiting for it.
        elif self.stage is Stage.OFF:
            self._hold(False)

    def await_exec(self, command: str, so_far: bytes, *, has_keys: bool) -> None:
        """A command has begun of which `becomes_bash` is true."""
        self._typed_lines = 0
        self.await_prompt(so_far, has_keys=has_keys, is_in_doubt=not only_becomes_bash(command))

    def await_prompt(self, so_far: bytes, *, has_keys: bool, is_in_doubt: bool = False) -> None:
        """A bash is starting. `has_keys`: it may have been typed into."""
        self.stage, self._has_keys, self.is_in_doubt = Stage.AWAITING_PROMPT, has_keys, is_in_doubt
        self._recent, self._first_prompt = b"", None
        self._watch(so_far)

    def note_keys(self, data: bytes) -> None:
        self._has_keys, self._is_mid_line = True, not data.endswith((b"\r", b"\n", _INTERRUPT))
        self._typed_lines += b"\r" in data or b"\n" in data
        if self.stage is Stage.AWAITING_PROMPT:
            if _INTERRUPT in data:  # A start-up file that hangs must not keep it waiting.
                self._hold(False)
            if not self._holds_keys:
                self._after(None)
                self._note_keys_went_ahead()

    def disconnected(self) -> None:
        """Try again at a prompt after the next arrival. The link has dropped the waiting keys."""
        self._is_connected = False
        if self.is_under_way:
            self._was_cut = True
            # If the probe never arrived, there will be no new prompt.
            last_prompt = self._recent if self.stage is Stage.PROBING else b""
            self._finish(b"" if self.stage is Stage.PROBING else self._marked_prompt())
            self._typed_lines = 0
            self.await_prompt(last_prompt, has_keys=True)
        self._after(None)
        self._hold(False)

    def filter(self, data: bytes) -> bytes:
        """Return what is to be shown now."""
        if self._may_answer_late and prompts.READY in data:
            self._may_answer_late = False
            self._type_ahead(_INTERRUPT)  # Or bash would take the user's keys for the program.
        if self.stage is Stage.AWAITING_PROMPT:
            self._watch(data)  # Even an empty replay, since the prompt may have come before it.
            return data
        if self.stage is Stage.OFF or not data:
            return data
        self._hidden += data
        if len(self._hidden) > _MOST_HIDDEN_BYTES:
            self._give_up()
        elif self.stage is Stage.PROBING:
            self._hear_probe()
        else:
            self._hear_program()
        return b""

    def _watch(self, data: bytes) -> None:
        recent = self._recent = (self._recent + data)[-_RECENT_BYTES:]
        self._after(None)
        if prompts.PROMPT_MARK in recent or _FULL_SCREEN in recent:
            self._finish(b"")
        elif not self._is_connected:
            pass  # A connection's last output still comes, but nothing can be typed.
        elif not (prompt := self._ending_prompt()):
            if self._holds_keys and hiding.ends_mid_line(recent):
                self._after(_QUESTION_SECONDS, lambda: self._hold(False))
        elif self._holds_keys or not self._has_keys:
            self._probe()
        else:
            # What was typed may have started another program, with a prompt of its own.
            self._first_prompt = self._first_prompt or prompt
            if not self._is_mid_line and prompt[-2:] == self._first_prompt[-2:]:
                self._after(_SETTLE_SECONDS, self._probe)

    def _ending_prompt(self) -> bytes | None:
        is_unlikely = self.is_in_doubt and not hiding.ends_in_plain_prompt(self._recent)
        return None if is_unlikely else hiding.ending_prompt(self._recent)

    def _note_keys_went_ahead(self) -> None:
        """A line that got ahead of the set-up may have changed folder, or started a program."""
        if self._typed_lines:
            self.surroundings = self.surroundings._replace(folder=None)
            self.is_in_doubt |= self._first_prompt is None
        if self.is_in_doubt and self._typed_lines > _MOST_LINES_IN_DOUBT:
            self._finish(b"")

    def _probe(self) -> None:
        self.stage, self._may_answer_late = Stage.PROBING, False
        if hiding.ends_in_plain_prompt(self._recent):
            self._answer_seconds = max(self._answer_seconds, _SLOW_BASH_SECONDS)
        self._hold(True)
        self._type_ahead(prompts.PROBE)
        self._after(max(_ECHO_SECONDS, self._answer_seconds), self._give_up)

    def _hear_probe(self) -> None:
        if prompts.READY in self._hidden:
            self.stage, self._hidden = Stage.LOADING, b""
            self._type_ahead(prompts.set_up(self.surroundings))
            self._after(_ECHO_SECONDS, self._give_up)
        elif b"\n" in self._hidden:
            has_prompted = hiding.ending_prompt(self._hidden.partition(b"\n")[2])
            if has_prompted and hiding.ending_prompt(self._recent):  # Twice, so it is not bash.
                self._finish(self._over_first_prompt(self._hidden))
            else:
                self._after(self._answer_seconds, self._give_up)

    def _hear_program(self) -> None:
        if ended := prompts.SET_UP_ENDED.search(self._hidden):
            self.was_refused = ended[1] != b"0"
            rest = self._hidden[ended.end() :]
            if prompts.PROMPT_MARK in rest or hiding.ending_prompt(rest):
                self._finish(self._marked_prompt())

    def _marked_prompt(self) -> bytes:
        ended = prompts.SET_UP_ENDED.search(self._hidden)
        return self._over_first_prompt(self._hidden[ended.end() :]) if ended else b""

    def _over_first_prompt(self, output: bytes) -> bytes:
        emulator = self._screen()
        line = cursor_line = emulator.top_line + emulator.cursor.y
        for _ in range(self._recent.count(b"\n", hiding.prompt_start(self._recent))):
            line = emulator.paragraph_at(line)[0][0] - 1
        rows_above = cursor_line - max(emulator.paragraph_at(line)[0][0], emulator.top_line)
        erase = hiding.ERASE_ROW + (b"\x1b[A" + hiding.ERASE_ROW) * rows_above
        return erase + hiding.prompt_alone(output)

    def _give_up(self) -> None:
        self._may_answer_late = self.stage is Stage.PROBING
        self._finish(self._marked_prompt() or self._hidden)

    def _finish(self, shown: bytes) -> None:
        if prompts.SET_UP_ENDED.search(self._hidden):
            self.surroundings = Surroundings()
        self.stage, self._hidden, self._recent = Stage.OFF, b"", b""
        self._answer_seconds = _ANSWER_SECONDS
        self._after(None)
        self._show(shown)
        self._hold(False)

    def _hold(self, holds_keys: bool) -> None:
        if self._hold_timer:
            self._hold_timer.cancel()
        if holds_keys != self._holds_keys:
            self._holds_keys = holds_keys
            self._hold_keys(holds_keys)
            if self.is_awaiting_prompt and not holds_keys:
                self._note_keys_went_ahead()

    def _after(self, seconds: float | None, step: Callable[[], None] = lambda: None) -> None:
        """Replace the step that was due."""
        if self._timer:
            self._timer.cancel()
        self._timer = None if seconds is None else _later(seconds, step)


def _later(seconds: float, step: Callable[[], None]) -> asyncio.TimerHandle:
    return asyncio.get_running_loop().call_later(seconds, step)
