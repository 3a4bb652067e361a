"""How a copy is getting on."""

import errno
import os
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from agentcore_tui.errors import UserError
from agentcore_tui.text import byte_size, counted

DAMAGED = "The copy does not match its checksum"
_DISK_FULL = {os.strerror(errno.ENOSPC), "Disk quota exceeded", os.strerror(errno.EDQUOT)}


@dataclass
class CopyReport:
    total_bytes: int | None = None
    """None until everything has been listed."""
    done_bytes: int = 0
    total_files: int = 0
    done_files: int = 0
    problems: list[str] = field(default_factory=list)
    """What was left out. The rest is still copied."""
    remarks: list[str] = field(default_factory=list)
    targets: list[PurePosixPath] = field(default_factory=list)
    """Where each source goes."""

    @property
    def summary(self) -> str:
        return f"{counted(self.done_files, 'file')}, {byte_size(self.done_bytes)}"

    @property
    def so_far(self) -> str:
        """Say what a copy that was cut short has done."""
        if self.done_files >= self.total_files:
            return ""
        arrived = f"At least {self.done_files:,} of {self.total_files:,} files had arrived. "
        return (arrived if self.done_files else "") + "No file is half written."

    def cannot(self, verb: str, name: str, reason: str, *, is_fatal: bool = False) -> None:
        problem = f"Cannot {verb} {name}: {reason.rstrip('.')}."
        if reason in _DISK_FULL:  # Every later file would be sent for nothing.
            raise UserError(f"{problem} Free some space there, and copy again.")
        if is_fatal:
            raise UserError(problem)
        self.problems.append(problem)
