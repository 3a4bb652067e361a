"""Telling apart the files in a `.git` folder, some of which mislead git if they are stale."""

import re

_STATE = re.compile(
    r"((?:.*/)?\.git/(?:(?:modules|worktrees)/.+?/)?)"
    r"(?:(?:logs/)?refs/.+|(?:rebase-merge|rebase-apply|sequencer)(?:/.+)?|[A-Z_]+)"
)


def is_gits_own(path: str) -> bool:
    return "/.git/" in f"/{path}"


def is_lock(path: str) -> bool:
    """Whether it says that git is at work, which holds only on its own side."""
    return path.endswith(".lock") and is_gits_own(path)


def repository_of_state(path: str) -> str | None:
    """Return its git folder, if this is a ref or the record of a merge or rebase under way."""
    found = _STATE.fullmatch(path)
    return found[1] if found else None
