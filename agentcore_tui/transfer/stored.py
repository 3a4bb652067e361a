"""The files that are kept for a session beside the roster, each written whole or not at all."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agentcore_tui.errors import UserError
from agentcore_tui.model import SessionKey

_FORMAT = 1


def folder_for(state_folder: Path, session: SessionKey) -> Path:
    return state_folder / "sessions" / short_name(str(session.arn), session.session_id)


def short_name(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:20]


def read(path: Path) -> dict[str, Any] | None:
    """Return what `write` stored, or None if there is no such file."""
    try:
        content = json.loads(path.read_bytes())
        if content["format"] == _FORMAT:
            return dict(content)
        why = "it is from a newer release"
    except FileNotFoundError:
        return None
    except OSError as error:
        why = str(error.strerror)
    except (ValueError, TypeError, KeyError):
        why = "it is damaged"
    advice = "It was left as it is. To start afresh, move the whole of its folder away."
    raise UserError(f"Cannot read {path}: {why}. {advice}")


def write(path: Path, content: dict[str, Any]) -> None:
    """Replace a file, so that even a power cut leaves the old one or the new. Raises UserError."""
    with writing_in(path.parent):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        new = path.with_suffix(".new")
        new.write_text(json.dumps({"format": _FORMAT, **content}, separators=(",", ":")))
        flush(new)
        new.replace(path)
        flush(path.parent)


@contextlib.contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    """Turn a failure of the disk into a UserError that names the folder."""
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot write in {folder}: {error.strerror}.") from None


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
