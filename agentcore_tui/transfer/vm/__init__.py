"""The programs that are sent to the VM. None of them is ever stored there."""

from importlib.resources import files


def source(name: str) -> bytes:
    return files(__name__).joinpath(name).read_bytes()


def script(name: str) -> bytes:
    """A bash script without its comments and indentation."""
    lines = (line.strip() for line in source(name).splitlines())
    return b"\n".join(line for line in lines if line and not line.startswith(b"#"))
