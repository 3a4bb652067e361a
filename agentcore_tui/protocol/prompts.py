"""Marking a bash's prompts with OSC 133, and running one command between two of them."""

import re

from agentcore_tui.protocol.quoting import quoted

MARK = "agentcore-tui"
"""Other programs mark their prompts too, and those are not ours to type at."""

# The prompt's mark is a variable that is not exported, so a nested shell does not print it. It
# holds the last run's tag and status, which a repaint then shows again after a gap.
SET_UP = (
    " __ac_run() { __ac_tag=$1; printf '\\e]133;C;%s\\a' \"${__ac_mark%%;*};$1\" >/dev/tty; }; "
    "__ac_done() { local s=$?; "
    f'if [[ $__ac_tag ]]; then __ac_mark="{MARK};$__ac_tag;$s"; '
    "printf '\\e]133;D;%s\\a' \"$s;$__ac_tag\" >/dev/tty; fi; __ac_tag=; "
    "[[ ${PROMPT_COMMAND-} == *__ac_done* ]] || "
    "PROMPT_COMMAND=$'__ac_done\\n'${PROMPT_COMMAND-}$'\\n__ac_prompt'; return $s; }; "
    "__ac_prompt() { [[ $PS1 == *__ac_mark* ]] || PS1+='\\[\\e]133;B;${__ac_mark-}\\a\\]'; "
    "[[ ${PS2-} == *__ac_mark* ]] || PS2+='\\[\\e]133;C;${__ac_mark-}\\a\\]'; "
    "[[ ${PS0-} == *__ac_mark* ]] || PS0+='\\e]133;C;${__ac_mark-}\\a'; }; "
    f"__ac_mark={MARK}; __ac_tag=; __ac_done; printf '\\e[H\\e[2J\\e[3J'\r"
).encode()

_PROMPT = re.compile(rb"\x1b\]133;B;" + MARK.encode() + rb"(?:;(\w+);(\d+))?\x07")
_LONGEST_MARK = 64


def run_line(command: bytes, tag: str) -> bytes:
    # The braces keep our last step out of the output under `set -x`.
    return b" __ac_run %s; eval %s; { __ac_done; } 2>&-\r" % (tag.encode(), quoted(command))


class RunReader:
    """Picks one run's output out of a shell's, as the command wrote it."""

    def __init__(self, tag: str) -> None:
        self._tag = tag.encode()
        self._start = b"\x1b]133;C;%s;%s\x07" % (MARK.encode(), self._tag)
        self._end = re.compile(rb"\x1b\]133;D;(\d+);%s\x07" % self._tag)
        self._held = b""
        self._has_started = False
        self._had_gap = False
        self.is_over = False
        self.status: int | None = None
        """None if a gap has swallowed all sign of the run."""

    def note_gap(self) -> None:
        """Either mark may be lost, so the next prompt now ends the run too."""
        self._had_gap = True

    def feed(self, data: bytes) -> bytes:
        data, self._held = self._held + data, b""
        if not self._has_started:
            _, start, after = data.partition(self._start)
            if start:
                data, self._has_started = after, True
            elif not self._had_gap:
                self._held = data[-_LONGEST_MARK:]
                return b""
        if end := self._end.search(data):
            data, self.is_over, self.status = data[: end.start()], True, int(end[1])
        elif self._had_gap and (prompt := _PROMPT.search(data)):
            data, self.is_over = (
                data[: data.rfind(b"\r", 0, prompt.start()) + 1].rstrip(b"\r"),
                True,
            )
            self.status = int(prompt[2]) if prompt[1] == self._tag else None
        else:
            data, self._held = _split_unfinished(data)
        return data.replace(b"\r\n", b"\n")  # The terminal driver put a CR before each LF.

    def finish(self) -> bytes:
        held, self._held = self._held, b""
        return held if self._has_started else b""


def _split_unfinished(data: bytes) -> tuple[bytes, bytes]:
    """Hold back what may be the start of a mark, or of a CR LF."""
    at = data.rfind(b"\x1b", -_LONGEST_MARK)
    may_be_mark = (
        at >= 0 and b"\x1b]133;".startswith(data[at : at + 6]) and b"\x07" not in data[at:]
    )
    if not may_be_mark:
        at = len(data) - data.endswith(b"\r")
    return data[:at], data[at:]
