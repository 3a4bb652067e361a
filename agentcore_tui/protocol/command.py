"""The text that runs a command in a VM, and reading its output back byte for byte.

A few lines of bash go around the command. They encode each read of its output as one checked line
of base64, since the service carries JSON strings, which lose whatever is not UTF-8. They also keep
a silent stream alive, and kill what the command started once its time is up.
"""

import base64
import hashlib
import re
import secrets
from dataclasses import dataclass
from enum import Enum, auto

from agentcore_tui.errors import UserError
from agentcore_tui.model import Kind

LONGEST_COMMAND_BYTES = 65_536
SHORTEN_IT = "Shorten it, or build a script in the VM with several commands and --session-id."
BEAT_SECONDS = 45
"""A proxy may cut a quiet connection after 60 s, and a NAT gateway does after 350 s."""

# The service's own time-out comes first, so that it is the one to report it.
_GRACE_SECONDS = 1
_BEAT_START = "\x16"

# None of these scripts may hold a single quote: see `_on_a_runtime`.
_UNESCAPE = r'printf -v c "\47"; c=${1//%x27/$c}; c=${c//%x25/%}; '
_RUN = '"$BASH" -c -- "$c" bash'
# `dd count=1` returns after one read, so nothing waits for a buffer to fill. A background job
# may hold the pipes open for ever, so the end is marked in them. `kill 0` spares the encoders.
# A mark that comes alone is sent as a word, which saves starting md5sum.
_RUN_ENCODED = (
    'type dd base64 &>/dev/null || exec {run}; trap "" TERM; '
    "e() {{ n=0; while d=$(dd bs=1048576 count=1 2>/dev/null | base64); [[ $d ]]; "
    "do printf -v d %s $d; [[ $d == {end}* ]] && echo {tag}:$n:end && break; "
    "m=$(exec 2>&-; printf %s $d | md5sum); "
    "echo {tag}:$((n++)):${{#d}}:${{m::32}}:$d; [[ $d == *{end}* ]] && break; done; }}; "
    "{{ {{ (trap - TERM; exec {run} 2>&{errors} 3>&- 4>&-); s=$?; "
    r'z="\377{tag}"; '
    "printf $z$z$z; printf $z$z$z >&4; exit $s; }} 4>&1 >&3 2>/dev/null | e >&2; "
    "exit $PIPESTATUS; }} 3>&1 | e; exit $PIPESTATUS"
)
# On a capacity provider a time-out kills one process. `set -m` gives the command a process group
# to be killed by, and its watcher another, which outlives whatever the service kills. `read -t` is
# a sleep that the command's end cuts short; it can lose a line as it times out, so two are sent.
_WATCHED = (
    "set -m; {{ {{ set -m; ({run}) >&5 2>&6 5>&- 6>&- & echo $!; "
    'trap "" PIPE; wait $!; s=$?; echo; echo; exit $s; }} | {{ trap "" PIPE; read p; '
    "for ((n = 1; n <= {seconds}; n++)); do read -t 1 && exit; kill -0 $$ || break; "
    r'((n % {beat})) || printf "\026{tag}" >&6; done; kill -9 -- -$p; }}; '
    "exit $PIPESTATUS; }} 5>&1 6>&2 2>/dev/null"
)


class Output(Enum):
    TEXT = auto()
    EXACT = auto()
    EXACT_MERGED = auto()
    """stderr goes into stdout, which keeps their order."""


@dataclass(frozen=True)
class Command:
    text: str
    tag: str
    """Marks what our own bash writes."""
    wants_exact: bool
    timeout: int


def prepare(line: str, kind: Kind, output: Output, timeout: int) -> Command:
    """Wrap the user's `line`. It stays readable in the text, which AWS logs."""
    try:
        size = len(line.encode())
    except UnicodeEncodeError:
        raise UserError(
            r"The command is not UTF-8, so it cannot be sent. Write other bytes as $'\xff'."
        ) from None
    if not line.strip():
        raise UserError("The command is empty. Give one after --.")
    tag = secrets.token_hex(6)
    # One that fits only as it is still runs; its reader notices if bytes were lost.
    for text in _wrapped(line, kind, output, timeout, tag), in_bash(line, kind):
        if (sent := len(text.encode())) <= LONGEST_COMMAND_BYTES:
            return Command(text, tag, output is not Output.TEXT, timeout)
    quoted = f" ({sent:,} once quoted)" if size <= LONGEST_COMMAND_BYTES else ""
    raise UserError(
        f"The command is too long: {size:,} bytes{quoted}, and the service takes "
        f"{LONGEST_COMMAND_BYTES:,}. {SHORTEN_IT}"
    )


def in_bash(line: str, kind: Kind) -> str:
    """The shortest text that has bash run `line`."""
    if kind is Kind.HARNESS:
        return line
    return _on_a_runtime(f"exec {_RUN}", line) if "'" in line else f"/bin/bash -c '{line}'"


def _wrapped(line: str, kind: Kind, output: Output, timeout: int, tag: str) -> str:
    run = f"exec {_RUN}"
    if output is not Output.TEXT:
        end = base64.b64encode(_end_mark(tag)[:12]).decode()
        errors = 1 if output is Output.EXACT_MERGED else 4
        run = _RUN_ENCODED.format(run=_RUN, tag=tag, end=end, errors=errors)
    script = _WATCHED.format(run=run, seconds=timeout + _GRACE_SECONDS, beat=BEAT_SECONDS, tag=tag)
    if kind is Kind.HARNESS:
        return f"IFS= read -rd '' c <<'{tag}'\n{line}\n{tag}\nc=${{c%?}}; {script}"
    return _on_a_runtime(script, line)


def _on_a_runtime(script: str, line: str) -> str:
    """Run `script` with `line` in `$c`.

    A microVM splits the text itself, and a capacity provider gives it to /bin/sh. They agree only
    on single quotes with no single quote inside.
    """
    escaped = re.sub("'|%(?=x)", lambda found: f"%x{ord(found[0]):02x}", line)
    return f"/bin/bash -c '{_UNESCAPE}{script}' bash '{escaped}'"


def _end_mark(tag: str) -> bytes:
    """Make the end mark. Of its three runs of 13 bytes, one always starts a group of base64."""
    return (b"\xff" + tag.encode()) * 3


class StreamReader:
    """One stream of a command. What is not encoded, such as the platform's words, passes as is.

    Nothing passes after a damaged line.
    """

    def __init__(self, command: Command) -> None:
        self._prefix = f"{command.tag}:"
        self._beat = _BEAT_START + command.tag
        self._end_mark = _end_mark(command.tag)
        self._held = self._maybe_beat = ""
        self._lines = 0
        self.was_encoded = False
        self.saw_end = False
        self.lost_bytes = False
        self.is_damaged = False

    def feed(self, text: str) -> bytes:
        *lines, self._held = (self._held + self._without_beats(text)).split("\n")
        data = b"".join(self._read(f"{line}\n") for line in lines)
        if not self._prefix.startswith(self._held[: len(self._prefix)]):
            data += self._read(self._held)
            self._held = ""
        return data

    def finish(self) -> bytes:
        """What was held back in case it began an encoded line, which is no use without its end."""
        held, self._held, self._maybe_beat = self._held + self._maybe_beat, "", ""
        self.was_encoded |= held.startswith(self._prefix)
        return b"" if self.was_encoded else self._read(held)

    def _without_beats(self, text: str) -> str:
        text, self._maybe_beat = (self._maybe_beat + text).replace(self._beat, ""), ""
        before, start, after = text.rpartition(_BEAT_START)
        if start and self._beat.startswith(start + after):
            text, self._maybe_beat = before, start + after
        return text

    def _read(self, line: str) -> bytes:
        if self.is_damaged:
            return b""
        if not line.startswith(self._prefix):
            self.lost_bytes |= "\ufffd" in line
            return line.encode(errors="replace")
        self.was_encoded = True
        try:
            data, end, _ = self._decode(line[len(self._prefix) :]).partition(self._end_mark)
        except ValueError:
            self.is_damaged = True
            return b""
        self.saw_end |= bool(end)
        return data

    def _decode(self, line: str) -> bytes:
        """Raise ValueError unless it is the next line, and whole. A VM may have no md5sum."""
        if line.strip() == f"{self._lines}:end":
            return self._end_mark
        number, length, checksum, text = line.strip().split(":")
        actual = hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()
        if (int(number), int(length)) != (self._lines, len(text)) or checksum not in ("", actual):
            raise ValueError
        self._lines += 1
        return base64.b64decode(text, validate=True)
