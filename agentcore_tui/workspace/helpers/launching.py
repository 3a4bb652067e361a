"""What is typed into a helper's shell, to start our programs there and to end them."""

import base64
import functools
import json
import zlib
from importlib.resources import files

from agentcore_tui import vm
from agentcore_tui.protocol.channel import wire
from agentcore_tui.protocol.quoting import quoted
from agentcore_tui.vm.pipe import QUIT, mark_of

# The second is the default harness's, which may not be on PATH.
PYTHONS = "python3", "/opt/amazon/bin/python3"
# Each comes after those that it imports.
_MODULES = (
    "pipe streams tasks disk arriving batches trees file_services children commands sockets sftp "
    "main"
)
# Read now, since an upgrade may replace the files under a running server.
_SOURCES = {each.name: each.read_bytes() for each in files(vm).iterdir() if each.is_file()}


def script(name: str) -> bytes:
    """Return a bash script without its comments and indentation."""
    lines = (line.strip() for line in _SOURCES[name].splitlines())
    return b"\n".join(line for line in lines if line and not line.startswith(b"#"))


def in_clean_bash(code: bytes, arguments: bytes) -> bytes:
    """Return a command that replaces its bash with one that runs `code` and inherits only `PATH`.

    Almost any variable can change what bash or a tool does, so none is picked out by name.
    """
    code = b"export LC_ALL=C PATH=$1; shift\n" + code
    word = b"'%s'" % code.replace(b"'", b"'\\''")
    return b'exec -c "$BASH" --norc -pc %s bash "$PATH" %s' % (word, arguments)


def python_line(tag: str) -> bytes:
    """Return the line that starts boot.py, or else leaves a bash that waits for `bash_line`."""
    pythons = (python.encode() for python in PYTHONS)
    return _line(script("find_python.sh"), tag.encode(), _SOURCES["boot.py"], *pythons)


def bash_line(tag: str) -> bytes:
    channel = in_clean_bash(script("channel.sh"), b'"$1"')
    return _line(script("launch.sh") + b"\n" + channel, tag.encode())


def program(tag: str, seed: int) -> bytes:
    """Return the modules that boot.py asks for."""
    return mark_of(tag) + base64.b64encode(_packed(seed)) + mark_of(tag)


def quit_order(tag: str) -> bytes:
    """Return what ends the Python helper."""
    return mark_of(tag) + QUIT + mark_of(tag)


def farewell(tag: str) -> bytes:
    """Return what ends a helper of either kind, in whatever state a crash has left it."""
    return wire.farewell(tag) + quit_order(tag)


def _packed(seed: int) -> bytes:
    return zlib.compress(json.dumps([seed, _modules()]).encode())


@functools.cache
def _modules() -> list[tuple[str, str]]:
    names = _MODULES.split()
    return [
        (vm.__name__, ""),
        *((f"{vm.__name__}.{n}", _SOURCES[f"{n}.py"].decode()) for n in names),
    ]


def _line(code: bytes, *arguments: bytes) -> bytes:
    """Return a line for the user's own bash, whatever its aliases, functions and options are.

    That bash must save no history, and pass on no ignored signal, which nothing could undo.
    """
    words = b" ".join([quoted(code), b"bash", *map(quoted, arguments)])
    commands = [
        rb"\builtin unset HISTFILE || \builtin history -c",
        rb"\builtin trap - HUP INT QUIT PIPE ALRM TERM CHLD",
        rb'\builtin exec "${BASH:-bash}" -pc ' + words,
    ]
    return b"\x15  %s\n" % b"; ".join(commands)
