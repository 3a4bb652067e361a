"""The programs that are sent to the VM. None of them is ever stored there."""

from importlib.resources import files

# Read now, since an upgrade may replace the files under a running server.
_SOURCES = {each.name: each.read_bytes() for each in files(__name__).iterdir() if each.is_file()}


def source(name: str) -> bytes:
    return _SOURCES[name]


def script(name: str) -> bytes:
    """A bash script without its comments and indentation."""
    lines = (line.strip() for line in source(name).splitlines())
    return b"\n".join(line for line in lines if line and not line.startswith(b"#"))


def in_clean_bash(code: bytes, arguments: bytes) -> bytes:
    """A command that replaces its bash with one that runs `code`, and inherits only `PATH`.

    Almost any variable can change what bash or a tool does, so none is picked out by name.
    """
    code = b"export LC_ALL=C PATH=$1; shift\n" + code
    word = b"'%s'" % code.replace(b"'", b"'\\''")
    return b'exec -c "$BASH" --norc -pc %s bash "$PATH" %s' % (word, arguments)
