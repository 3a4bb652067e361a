"""What the owner allows a coding agent."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

MAX_SESSIONS = 3
MAX_OUTPUT = 16_000


class Settings(NamedTuple):
    sessions: Sequence[str]
    """The owner's sessions that it may use."""
    all_sessions: bool
    targets: Sequence[str]
    """Those whose VMs it may start. Empty means any."""
    max_sessions: int
    max_output: int
    """In characters, for one reply."""
    folder: Path | None
    """Where files may come from and go to. None means the present folder."""
