"""What a shell is doing, as its marks tell it."""

from typing import NamedTuple


class Activity(NamedTuple):
    command: str | None = None
    """The command that is running, as it stood on the screen."""
    started_at: int | None = None
    """By the VM's clock."""
    ended: int = 0
    """How many commands have ended."""
    last_command: str | None = None
    last_status: int | None = None
    last_seconds: int | None = None
    home: str | None = None
    """None until a prompt has reported it, which those of 0.2.0 do not."""
