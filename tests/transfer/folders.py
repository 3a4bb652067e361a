"""Writing and reading small trees."""

import os
from pathlib import Path


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder


def texts(folder):
    """Return each file's text by its path. One that goes meanwhile is left out."""
    found = {}
    for top, _, names in os.walk(folder):
        for path in (Path(top, name) for name in names):
            try:
                found[str(path.relative_to(folder))] = path.read_text(errors="replace")
            except OSError:
                continue
    return found


def home_of(service, session_id):
    """The home folder of the session's present VM."""
    pid = service.shell(session_id, next(iter(service.shells(session_id)))).pid
    variables = Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
    return Path(next(each[5:] for each in variables if each.startswith(b"HOME=")).decode())
