"""Output on its way to the user's own terminal, less what must not reach it.

Terminals differ in what they take for a sequence, so this reads more loosely than the emulator:
it accepts 8-bit controls, padded numbers and control characters in the middle of a sequence.
"""

import base64
import codecs
import re
from collections.abc import Callable

from agentcore_tui.terminal.parser.osc import decode_clipboard
from agentcore_tui.terminal.parser.tokeniser import (
    BEL,
    CONTINUATION_BYTES,
    ESC,
    MAX_SEQUENCE_LENGTH,
)
from agentcore_tui.text import fit_for_clipboard

MAX_HELD = 1 << 18
MAX_HELD_WRITE = 1 << 22
_MAX_NESTING = 4
_LONGEST_SCREEN_STRING = 1024
_LINE_ENDS = re.compile("[\n\x18\x1a]")

_CANCEL = "\x18"
_ENQUIRY = "\x05"
_ST = "\x1b\\"
# An 8-bit control arrives as UTF-8, or as a bare byte that decodes to a surrogate.
_C1 = "\x80-\x9f\udc80-\udc9f"
# Some terminals skip characters beyond ASCII in a sequence, as all of them skip most controls.
_SKIPPED = re.compile(f"[^\x18\x1a{ESC} -~{_C1}]")

_START = re.compile(f"[{ESC}{_C1}]")
_ESCAPE = re.compile(f"{ESC}[^\x18\x1a{ESC}0-~{_C1}]*+([0-~])?|([{_C1}])")
_SEQUENCE_REST = re.compile(f"[^\x18\x1a{ESC}@-~{_C1}]*+([@-~])?")
_COMMAND_END = re.compile(f"[{BEL}\x18\x1a{ESC}{_C1}]")
_STRING_END = re.compile(f"[\x18\x1a{ESC}{_C1}]")
_TERMINATOR = re.compile(f"{BEL}|{ESC}\\\\|[\x9c\udc9c]")
_WRAPPER = re.compile(f"{ESC}P(?:tmux;|(?={ESC}[^\\\\]))")
_UNFINISHED_WRAPPER_START = re.compile(f"{ESC}P(?:t|tm|tmu|tmux|{ESC})?")
_WRAPPER_BODY = re.compile(f"(?:[^{ESC}]++|{ESC}[^\\\\])*")

_PADDING = re.compile(f"[^!-~{BEL}{ESC}{_C1}]")
_COMMAND_NUMBER = re.compile("([0-9]*)(.*)")
_CLIPBOARD, _KITTY_CLIPBOARD = "52", "5522"
# Leading zeros are dropped, so command 0 has no digits left.
_TITLES_AND_LINKS = ("", "1", "2", "7", "8")
_KITTY_WRITE = re.compile(r";(?![^;]*type=read)[^;]*type=w(?:rite|data|alias)[^;]*")
# OSC 52, kitty's and iTerm2's, each up to where its base64 starts.
_CLIPBOARD_WRITE = re.compile("52;|5522;[^;]*type=wdata|1337;Copy=")
_BEFORE_THE_DATA = re.compile("[^;]*;(?:Copy=[^:]*:|[^;]*;)")
# How a command starts when more of it could still make it a clipboard read.
_OPEN_READ = rf"(?:5?|52|552?|5522|52;[^;{BEL}{ESC}]*+;?|5522;[^;{BEL}{ESC}]*+)\Z"
_STARTS_A_READ = re.compile(_OPEN_READ)
_OPEN_WRITE = rf"(?:52;|5522;|1337;Copy=)[^{BEL}{ESC}]*+\Z"
_ENDS_IN_OPEN_CLIPBOARD = re.compile(
    rf"{ESC}\Z|(?:{ESC}\]|[\x9d\udc9d])[+0]*+(?:{_OPEN_READ}|{_OPEN_WRITE})"
)

_QUERY_SEQUENCE = re.compile(
    r"""[>=]?[0-9;]*c                     # device attributes
      | \??[0-9;]*n                       # status and cursor position
      | \??[0-9;]*\$p                     # modes
      | >[0-9;]*q                         # version
      | \?[0-9;]*[umgS]                   # keyboard flags and options, graphics limits
      | 0*(?:1[13-689]|2[01])(?:;[0-9;]*)?t  # window position, size and title
      | [0-9;]*(?:x|\$[uw]|\*y|"v|&u|'\||\#[|R])  # rarer DEC and xterm reports
      | \?0*2048h                         # size reports, which start with one at once
    """,
    re.VERBOSE,
)
_QUERY_COMMAND = re.compile(r"[;=]\?|^1337;(?:Report|Request|Copy)")
_NOTIFICATION = re.compile(r"9;(?!(?:1[0-2]|[1-9])(?:;|\Z))|99;|777;notify")
_QUERY_STRING = re.compile(r"P[0-9;]*[$+][qQ]|_G(?![^;]*q=2)[^;]*(?:a=q|\b[iI]=)")

# Takes text and an offset. Gives the next offset, or None to wait for more.
_State = Callable[[str, int], int | None]


class PassThroughFilter:
    """Removes clipboard reads, and control characters from clipboard writes.

    From stale output it also removes queries, bells and the writes themselves.
    """

    def __init__(self, *, _nesting: int = 0) -> None:
        self._nesting = _nesting
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._output: list[str] = []
        self._state: _State = self._text
        self._unread = ""
        self._stale = False
        self._may_start_mid_character = False
        # Whether the terminal has been sent the start of a sequence and not its end.
        self._left_open = False
        self._cancel_first = False
        self._begin_string("", "")

    def filter(self, data: bytes, *, stale: bool) -> bytes:
        if self._may_start_mid_character:
            data = data.lstrip(CONTINUATION_BYTES)
            self._may_start_mid_character = not data
        if self._cancel_first:
            self._cancel_first = False
            self._remove()
        # A sequence that began in stale output is stale to its end.
        self._stale = stale or (self._stale and (bool(self._unread) or self._state != self._text))
        text, offset = self._unread + self._decoder.decode(data), 0
        while offset < len(text) and (following := self._state(text, offset)) is not None:
            offset = following
            if self._state == self._text:
                self._stale = stale
        self._unread = text[offset:]
        output, self._output = "".join(self._output), []
        return output.encode(errors="surrogateescape")

    def resynchronise(self) -> None:
        """Drop any half-parsed sequence. Call it when bytes were lost."""
        self._decoder.reset()
        self._state, self._unread = self._text, ""
        self._may_start_mid_character = self._cancel_first = True

    def _send(self, text: str, *, complete: bool) -> None:
        self._output.append(text)
        self._left_open = not complete

    def _remove(self) -> None:
        """Leave a sequence out, sending CAN if what follows could complete an unfinished one."""
        if self._left_open:
            self._send(_CANCEL, complete=True)

    def _text(self, text: str, offset: int) -> int | None:
        start = _START.search(text, offset)
        end = start.start() if start else len(text)
        if end == offset:
            return self._escape(text, offset)
        self._send(self._without_stale_controls(text[offset:end]), complete=True)
        return end

    def _escape(self, text: str, offset: int) -> int | None:
        if self._nesting < _MAX_NESTING and (wrapper := _WRAPPER.match(text, offset)):
            end = _match(_WRAPPER_BODY, text, wrapper.end()).end()
            # screen's strings are short, so anything more is a stray ESC P before ordinary output.
            is_stray = wrapper[0] == f"{ESC}P" and (
                end - offset > _LONGEST_SCREEN_STRING or _LINE_ENDS.search(text, offset, end)
            )
            if end - offset <= MAX_HELD and not is_stray:
                if not text.startswith(_ST, end):
                    return None
                self._wrapped(text[offset : end + len(_ST)], text[wrapper.end() : end])
                return end + len(_ST)
        elif _UNFINISHED_WRAPPER_START.fullmatch(text, offset):
            return None
        escape = _match(_ESCAPE, text, offset)
        name = chr((ord(escape[2]) & 255) - 64) if escape[2] else _SKIPPED.sub("", escape[0][1:])
        if name in ("]", "P", "X", "^", "_"):
            self._begin_string(name, self._without_stale_controls(escape[0]))
            self._state = self._string
            return escape.end()
        end, complete, is_query = escape.end(), bool(escape[1] or escape[2]), name == "Z"
        if name == "[":
            rest = _match(_SEQUENCE_REST, text, end)
            end, complete = rest.end(), bool(rest[1])
            is_query = bool(_QUERY_SEQUENCE.fullmatch(_SKIPPED.sub("", rest[0])))
        if not complete and end == len(text):
            if end - offset <= MAX_SEQUENCE_LENGTH:
                return None
            # No real sequence is this long. Cancelled, its remainder is just text.
            self._send(self._without_stale_controls(text[offset:end]) + _CANCEL, complete=True)
        elif self._stale and is_query:
            self._remove()
        else:
            self._send(self._without_stale_controls(text[offset:end]), complete=complete)
        return end

    def _without_stale_controls(self, sequence: str) -> str:
        return sequence.replace(BEL, "").replace(_ENQUIRY, "") if self._stale else sequence

    def _wrapped(self, wrapper: str, body: str) -> None:
        """Pass on a tmux or screen passthrough string, unless its body would be filtered.

        Those programs hand the body to the terminal around them.
        """
        body = body.replace(ESC * 2, ESC)
        inner = (body + _ST).encode(errors="surrogateescape")
        filtered = PassThroughFilter(_nesting=self._nesting + 1).filter(inner, stale=self._stale)
        # screen splits one sequence over several strings, so its rest would go unchecked.
        if filtered == inner and not _ENDS_IN_OPEN_CLIPBOARD.search(_PADDING.sub("", body)):
            self._send(wrapper, complete=True)
        else:
            self._remove()

    def _begin_string(self, kind: str, introducer: str) -> None:
        self._kind = kind
        self._held = introducer
        self._head = ""
        self._has_question_mark = False
        self._is_unwanted = self._is_streaming = False

    def _string(self, text: str, offset: int) -> int | None:
        stop = (_COMMAND_END if self._kind == "]" else _STRING_END).search(text, offset)
        end = stop.start() if stop else len(text)
        if end > offset:
            self._add_to_string(text[offset:end])
            return end
        if end == len(text) - 1 and text[end] == ESC:
            return None
        terminator = _TERMINATOR.match(text, end)
        self._state = self._text
        ending = terminator[0] if terminator else ""
        # Not every terminal ends a command on anything else, and there it would run on.
        may_run_on = self._kind == "]" and ending not in (BEL, _ST)
        if (
            self._is_unwanted
            or self._judge(finished=True)
            or (may_run_on and _STARTS_A_READ.match(self._head))
        ):
            self._remove()
        elif self._writes_clipboard:
            # Any other ending may not end it, and then what follows would join the data.
            if not may_run_on and not self._is_streaming and (write := self._cleaned_write()):
                self._send(write + ending, complete=True)
            else:
                self._remove()
        else:
            self._send(self._held + ending, complete=bool(terminator))
        self._held = ""
        return terminator.end() if terminator else end

    def _add_to_string(self, piece: str) -> None:
        if self._is_unwanted:
            return
        self._held += piece
        self._has_question_mark |= "?" in piece
        if len(self._head) < MAX_SEQUENCE_LENGTH:
            head = self._head + _PADDING.sub("", piece)
            self._head = (head.lstrip("+0") if self._kind == "]" else head)[:MAX_SEQUENCE_LENGTH]
        verdict = self._judge(finished=False)
        if self._writes_clipboard and not verdict:
            # It is held whole, since its data must be read before any of it goes.
            verdict = self._is_streaming or len(self._held) > MAX_HELD_WRITE or None
        elif verdict is None and len(self._held) > MAX_HELD:
            # Too long for a query. If it turns into a read after all, a CAN will cancel it.
            verdict = False
        if verdict:
            self._is_unwanted, self._held = True, ""
        elif verdict is not None:
            self._send(self._held, complete=False)
            self._held, self._is_streaming = "", True

    @property
    def _writes_clipboard(self) -> bool:
        return self._kind == "]" and bool(_CLIPBOARD_WRITE.match(self._head))

    def _cleaned_write(self) -> str | None:
        """The held write without control characters in its text, or None if it cannot be had."""
        start = _BEFORE_THE_DATA.match(self._held)
        if not start:
            return self._held if self._head.startswith(_KITTY_CLIPBOARD) else None
        data = decode_clipboard(self._held[start.end() :])
        if data is None:
            return None
        text = fit_for_clipboard(data.decode(errors="surrogateescape"))
        cleaned = text.encode(errors="surrogateescape")
        if cleaned == data:
            return self._held
        # kitty's may be a picture, which cleaning would corrupt.
        is_text = not self._head.startswith(_KITTY_CLIPBOARD)
        return start[0] + base64.b64encode(cleaned).decode() if cleaned and is_text else None

    def _judge(self, *, finished: bool) -> bool | None:
        """Whether to remove the current string, or None if it is too early to say."""
        undecided = False if finished else None
        if self._kind != "]":
            if not self._stale:
                return False
            return True if _QUERY_STRING.match(self._kind + self._head) else undecided
        number, rest = _match(_COMMAND_NUMBER, self._head, 0).groups()
        if not rest and not finished:
            return None
        if number == _CLIPBOARD:
            return True if self._stale or self._has_question_mark else undecided
        if number == _KITTY_CLIPBOARD:
            if not finished and rest.count(";") < 2 and len(self._head) < MAX_SEQUENCE_LENGTH:
                return None
            write = _KITTY_WRITE.match(rest)
            return self._stale or not write or len(number) + write.end() >= MAX_SEQUENCE_LENGTH
        if not self._stale:
            return undecided if "1337;Copy=".startswith(self._head) else False
        if not finished:
            return None
        return number not in _TITLES_AND_LINKS and bool(
            _QUERY_COMMAND.search(self._head) or _NOTIFICATION.match(self._head)
        )


def _match(pattern: re.Pattern[str], text: str, offset: int) -> re.Match[str]:
    """Match a pattern that cannot fail at `offset`."""
    match = pattern.match(text, offset)
    assert match is not None
    return match
