"""What the app and `attach` need of the user's terminal, which is in another process."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NamedTuple, Protocol


class TerminalHandlers(NamedTuple):
    on_input: Callable[[bytes], None]
    on_resize: Callable[[], None]
    on_hangup: Callable[[], None]
    on_resume: Callable[[], None]
    """Follows a stop, during which others may have done anything to the screen."""
    until_idle: Callable[[], Awaitable[object]]
    """Waits until all the input so far has been acted on."""


class Terminal(Protocol):
    """Writes never block, so a terminal that stalls cannot stall the shells."""

    size: tuple[int, int]
    drained: asyncio.Event
    """Set while it keeps up with what is written."""

    def start(self, handlers: TerminalHandlers) -> None:
        """Make it raw, and begin to read it."""

    def write(self, data: bytes, on_seen: Callable[[], None] | None = None) -> None:
        """Call `on_seen` once `data` is out and all that was typed before then has been read."""

    def set_undo(self, sequence: bytes) -> None:
        """Say what puts its modes back. It is written at `restore`, or if the server dies."""

    def stop_reading(self) -> None: ...

    def restore(self) -> None:
        """Give it back as it was."""

    async def copy(self, text: str) -> bool:
        """Put text on the clipboard of its desktop, and say whether that worked."""

    async def read_image(self) -> bytes:
        """Return the image on its desktop's clipboard as a PNG, or raise a `UserError`."""

    def open_link(self, url: str) -> None:
        """Open a link in the browser of its desktop."""
