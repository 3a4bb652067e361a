"""Gathering a bracketed paste. No I/O.

The pasted text can itself hold the end marker, and not every terminal removes it. The terminal's
own marker always comes last, so a paste ends at the last one before the input falls quiet.
"""

import re

from agentcore_tui.protocol.outbox import PASTE_END, PASTE_START

LARGEST_PASTE_BYTES = 16 * 2**20

_MOST_HELD = LARGEST_PASTE_BYTES + 2**16
_MARKER = re.compile(rb"\x1b\[20[01]~")


class PasteBuffer:
    def __init__(self) -> None:
        self._held = bytearray()
        self._dropped = 0
        self._closed_at: int | None = None

    @property
    def behind(self) -> bytes | None:
        """What has come since the end marker, or None while the paste is open."""
        return None if self._closed_at is None else bytes(self._held[self._closed_at :])

    def add(self, data: bytes) -> None:
        if len(self._held) > _MOST_HELD:
            surplus = len(self._held) - len(PASTE_END)
            del self._held[:surplus]
            self._dropped += surplus
            self._closed_at = self._closed_at and max(self._closed_at - surplus, 0)
        search_from = max(len(self._held) - len(PASTE_END) + 1, 0)
        self._held += data
        start, end = (self._held.rfind(mark, search_from) for mark in (PASTE_START, PASTE_END))
        if start != end:
            self._closed_at = end + len(PASTE_END) if end > start else None

    def finish(self) -> tuple[bytes, int]:
        """Return the pasted text and its whole size.

        Markers are removed, so none can end it early.
        """
        text = _MARKER.sub(b"", self._held[: self._closed_at])
        # Removing one marker can join the halves of another.
        text = _MARKER.sub("\ufffd".encode(), text)
        return text, len(text) + self._dropped
