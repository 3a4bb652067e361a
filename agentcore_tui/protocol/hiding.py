"""Finding what we type into a shell among its output, so that it can be kept off the screen."""

import re
from urllib.parse import unquote_to_bytes

from agentcore_tui.protocol.prompts import COMMAND_MARK, MARK, PROBE, READY, SET_UP_ENDED

READING = b"\x1b[?2004h"
"""readline turns bracketed paste on for each line that it reads."""
_HAS_READ = b"\x1b[?2004l"
_OSC = re.compile(rb"\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)")
_UNSEEN = re.compile(_OSC.pattern + rb"|\x1b\[[0-9;]*[mK]|\x1b\(B|\x1b\[\?1034h|[\x01\x02\x07\x0f]")
_DRAWS_A_RIGHT_SIDE = re.compile(rb"\x1b(?:[78]|\[[0-9]*[CDGsu])")
_ENDS_PLAINLY = re.compile(rb"[$#] \Z")
_ENDS_IN_ANY_THEME = re.compile(rb"(?:[ $#>]|\xc2\xa0)\Z")
_PSQL_ENDING = b"=# "
_OURS = MARK.encode()
_COMMAND_BEGINS = re.compile(rb"\x1b\]133;E;%s[^\x07]*\x07" % _OURS)
_RUN_ECHO = b" __ac run "
_RUN_TEXT = re.compile(rb"\x1b\]133;T;%s;([^\x07]*)\x07\x1b\]133;C;%s;\w+\x07" % (_OURS, _OURS))
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

ERASE_ROW = b"\r\x1b[2K"


def prompt_start(output: bytes) -> int:
    """Where the last prompt begins, or else the last line. readline says so from bash 5.1."""
    at = output.rfind(READING)
    return at if at > output.rfind(_HAS_READ) else output.rfind(b"\n") + 1


def ending_prompt(output: bytes) -> bytes | None:
    """Return the last line of what looks like a prompt of bash, if the output ends in one."""
    prompt = output[prompt_start(output) :]
    text = _UNSEEN.sub(b"", prompt.removeprefix(READING))
    line = re.split(rb"[\r\n]", text)[-1]
    if READING in prompt and b"\x1b" in text:
        text = _UNSEEN.sub(b"", _DRAWS_A_RIGHT_SIDE.sub(b"", text))
    ending = _ENDS_IN_ANY_THEME if READING in prompt else _ENDS_PLAINLY
    return line if b"\x1b" not in text and ending.search(line) else None


def ends_in_plain_prompt(output: bytes) -> bool:
    """Whether a line editor waits behind `$ ` or `# `, as few programs but shells do."""
    line = ending_prompt(output) or b""
    is_editing = READING in output[prompt_start(output) :]
    return is_editing and bool(_ENDS_PLAINLY.search(line)) and not line.endswith(_PSQL_ENDING)


def ends_mid_line(output: bytes) -> bool:
    return bool(_UNSEEN.sub(b"", output[output.rfind(b"\n") + 1 :]).strip(b"\r"))


def prompt_alone(output: bytes) -> bytes:
    """Return the last prompt, and of what came before it only the marks and titles."""
    at = prompt_start(output)
    return b"".join(_OSC.findall(output[:at])) + output[at:]


def as_plain_command(echo: bytes, command: bytes) -> bytes:
    """Rewrite what a run prints before its start mark, as if `command` had been typed."""
    before = echo[: max(echo.find(_RUN_ECHO), 0)]
    text = _CONTROL.sub("\ufffd", command.decode(errors="replace").strip("\n"))
    begins = _COMMAND_BEGINS.search(echo)
    return b"".join(
        [
            before,
            text.replace("\n", "\r\n> ").encode(),
            b"\r\n",
            _HAS_READ if _HAS_READ in echo else b"",
            begins[0] if begins else COMMAND_MARK,
        ]
    )


def without_our_typing(replay: bytes) -> bytes:
    """Clean a replay, which may repeat set-ups and runs from before this server."""
    if _OURS not in replay:
        return replay
    parts: list[bytes] = []
    done = 0
    for found in re.finditer(SET_UP_ENDED.pattern + b"|" + _RUN_TEXT.pattern, replay):
        is_run = found[2] is not None
        start = replay.rfind(_RUN_ECHO if is_run else PROBE[:12], done, found.start())
        if start >= 0 and is_run:
            echo = replay[start : found.start()]
            parts += replay[done:start], as_plain_command(echo, unquote_to_bytes(found[2]))
            done = found.start()
        elif start >= 0 and READY in replay[start : found.start()]:
            parts += replay[done:start], ERASE_ROW
            done = found.end()
    return b"".join([*parts, replay[done:]])
