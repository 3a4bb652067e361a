"""Which VM's folders were put back into which, so that `sync` can go on where it left off."""

from pathlib import Path, PurePosixPath
from typing import NamedTuple

from agentcore_tui.transfer import stored

_FILE = "put-back.json"
_MOST_KEPT = 100


class PutBack(NamedTuple):
    folder: str
    """Written with `~`, if it is in the home folder."""
    old_vm: str
    new_vm: str
    as_of: float
    """When the copy last matched the old VM."""
    caches: list[str]
    """The names of the folders that it left out."""


def note(session_folder: Path, step: PutBack) -> None:
    steps = [*_read(session_folder), step][-_MOST_KEPT:]
    stored.write(session_folder / _FILE, {"steps": steps})


def caches_left_behind(
    session_folder: Path, folder: PurePosixPath, old_vm: str, new_vm: str, since: float
) -> set[str] | None:
    """Return None, unless the new VM was given the folder as the old one had it after `since`."""
    reached, caches = {old_vm}, set[str]()
    for step in _read(session_folder):
        if step.old_vm in reached and step.as_of >= since and folder.is_relative_to(step.folder):
            reached.add(step.new_vm)
            caches.update(step.caches)
    return caches if new_vm in reached else None


def _read(session_folder: Path) -> list[PutBack]:
    return [PutBack(*each) for each in (stored.read(session_folder / _FILE) or {}).get("steps", ())]
