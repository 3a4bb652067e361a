"""Telling apart the files in a `.git` folder, some of which mislead git if they are stale."""

import re
from typing import NamedTuple

_STATE = re.compile(
    r"((?:.*/)?\.git/(?:(?:modules|worktrees)/.+?/)?)"
    r"((refs/.+)|(?:rebase-merge|rebase-apply|sequencer)(?:/.+)?|[A-Z_]+)"
)


class State(NamedTuple):
    """A ref, or part of the record of a merge or rebase under way."""

    repository: str
    """Its git folder, with a slash."""
    name: str
    is_ref: bool

    @property
    def successor(self) -> str:
        """The file that says how things stand once this one has gone."""
        return self.repository + ("packed-refs" if self.is_ref else "HEAD")


def is_gits_own(path: str) -> bool:
    return "/.git/" in f"/{path}"


def is_gits_to_tidy(path: str) -> bool:
    """Whether it does no harm if it comes back after git has removed it, as an object does."""
    return is_gits_own(path) and not (state_at(path) or "/logs/refs/" in path)


def is_lock(path: str) -> bool:
    """Whether it says that git is at work, which holds only on its own side."""
    return path.endswith(".lock") and is_gits_own(path)


def state_at(path: str) -> State | None:
    found = _STATE.fullmatch(path)
    return State(found[1], found[2], bool(found[3])) if found else None
