"""Where a shell's output has got to, so that a script can follow it from holder to holder."""

_MOST_BYTES = 8 * 2**20


class Backlog:
    def __init__(self) -> None:
        self.offset = 0
        self.gap_at = -1
        """The offset of the latest gap."""
        self._kept: bytearray | None = None

    def add(self, data: bytes) -> None:
        self.offset += len(data)
        if self._kept is not None:
            self._kept += data
            if len(self._kept) > _MOST_BYTES:
                self._kept = None  # Whoever it was for has not come.

    def keep_from_here(self) -> None:
        self._kept = bytearray()

    def since(self, offset: int) -> bytes | None:
        """None unless it is all here, with no gap in it."""
        kept, missed = self._kept or b"", self.offset - offset
        is_whole = 0 <= missed <= len(kept) and self.gap_at < offset
        return bytes(kept[len(kept) - missed :]) if is_whole else None
