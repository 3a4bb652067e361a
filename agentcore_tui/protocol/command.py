"""The text that runs a command in a VM, and reading its output back byte for byte.

The service carries output as JSON strings, which lose whatever is not UTF-8. So a few lines of
bash around the command encode each read of its output as one line of base64.
"""

import base64
import binascii
import re
import secrets
from dataclasses import dataclass
from enum import Enum, auto

from agentcore_tui.model import Kind, UserError

LONGEST_COMMAND_BYTES = 65_536
SHORTEN_IT = "Shorten it, or build a script in the VM with several commands and --session-id."

# How a runtime splits text is undocumented. Its guide shows one argument in double quotes, so
# that is all we use, with nothing inside that a splitter could take for an escape or an end.
_SPLITTERS_DIFFER_ON = r'["\\\n\r]'
# Bash finds its own text, and with it the command in the comment at the end. `printf %q` of a
# space is a way to get a backslash without writing one.
_FIND_BACKSLASH = "printf -v b %q ' '; b=${b:0:1}; IFS=; set -f; "
_READ_COMMENT = "c=${BASH_EXECUTION_STRING#*[#][ ]}; printf -v c %b ${c//%x/${b}x}; "
_RUN = "$BASH -c -- $c bash"
# `dd count=1` returns after one read, so nothing waits for a buffer to fill. A background job
# may hold the pipes open for ever, so the end is marked in them. `kill 0` spares the encoders.
_RUN_ENCODED = (
    "type dd base64 &>/dev/null || exec {run}; trap '' TERM; "
    "e() {{ unset IFS; while d=$(dd bs=1048576 count=1 2>/dev/null | base64); [[ $d ]]; "
    "do printf -v d %s $d; echo {tag}:$d; [[ $d == *{end}* ]] && break; done; }}; "
    "{{ {{ (trap - TERM; exec {run} 2>&{errors} 3>&- 4>&-); s=$?; z=${{b}}377{tag}; "
    "printf $z$z$z; printf $z$z$z >&4; exit $s; }} 4>&1 >&3 2>/dev/null | e >&2; "
    "exit $PIPESTATUS; }} 3>&1 | e; exit $PIPESTATUS"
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
    """Starts each line of encoded output."""
    wants_exact: bool


def prepare(line: str, kind: Kind, output: Output) -> Command:
    """`line` stays readable in the text, which AWS logs."""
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
    for text in _wrapped(line, kind, output, tag), _wrapped(line, kind, Output.TEXT, tag):
        if (sent := len(text.encode())) <= LONGEST_COMMAND_BYTES:
            return Command(text, tag, output is not Output.TEXT)
    quoted = f" ({sent:,} once quoted)" if size <= LONGEST_COMMAND_BYTES else ""
    raise UserError(
        f"The command is too long: {size:,} bytes{quoted}, and the service takes "
        f"{LONGEST_COMMAND_BYTES:,}. {SHORTEN_IT}"
    )


def _wrapped(line: str, kind: Kind, output: Output, tag: str) -> str:
    run = f"exec {_RUN}"
    if output is not Output.TEXT:
        end = base64.b64encode(_end_mark(tag)[:12]).decode()
        errors = 1 if output is Output.EXACT_MERGED else 4
        run = _RUN_ENCODED.format(run=_RUN, tag=tag, end=end, errors=errors)
    elif kind is Kind.HARNESS:
        return line
    elif not re.search(_SPLITTERS_DIFFER_ON, line):
        return f'/bin/bash -c "{line}"'
    if kind is Kind.HARNESS:
        return f"IFS= read -rd '' c <<'{tag}'\n{line}\n{tag}\nc=${{c%?}}; {_FIND_BACKSLASH}{run}"
    escaped = re.sub(f"{_SPLITTERS_DIFFER_ON}|%(?=x)", lambda at: f"%x{ord(at[0]):02x}", line)
    return f'/bin/bash -c "{_FIND_BACKSLASH}{_READ_COMMENT}{run} # {escaped}"'


def _end_mark(tag: str) -> bytes:
    """Three times 13 bytes: wherever it falls, one of the three starts a group of base64."""
    return (b"\xff" + tag.encode()) * 3


class StreamReader:
    """One stream of a command. What is not encoded, such as the platform's words, passes as is."""

    def __init__(self, command: Command) -> None:
        self._prefix = f"{command.tag}:"
        self._end_mark = _end_mark(command.tag)
        self._held = ""
        self.was_encoded = False
        self.saw_end = False
        self.lost_bytes = False

    def feed(self, text: str) -> bytes:
        *lines, self._held = (self._held + text).split("\n")
        data = b"".join(self._read(f"{line}\n") for line in lines)
        if not self._prefix.startswith(self._held[: len(self._prefix)]):
            data += self.finish()
        return data

    def finish(self) -> bytes:
        """What was held back in case it began an encoded line."""
        held, self._held = self._held, ""
        if held.startswith(self._prefix):
            held = held[: len(held) - (len(held) - len(self._prefix)) % 4]
        elif self.was_encoded and self._prefix.startswith(held):
            return b""
        return self._read(held)

    def _read(self, line: str) -> bytes:
        if not line.startswith(self._prefix):
            self.lost_bytes |= "\ufffd" in line
            return line.encode(errors="replace")
        self.was_encoded = True
        try:
            data = base64.b64decode(line[len(self._prefix) :].strip(), validate=True)
        except (binascii.Error, ValueError):
            self.lost_bytes = True
            return b""
        data, end, _ = data.partition(self._end_mark)
        self.saw_end |= bool(end)
        return data
