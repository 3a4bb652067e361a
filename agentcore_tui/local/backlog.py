"""A shell's recent output, and how much of it has gone to a client."""


class Backlog:
    """A shell's recent output. Positions count bytes since the shell started."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self._ever_sent = 0
        self.produced = 0
        self.position = 0
        self.dropped = 0

    @property
    def unsent(self) -> int:
        return self.produced - self.position

    @property
    def _oldest(self) -> int:
        return self.produced - len(self._kept)

    def append(self, data: bytes, *, keep: int, attached: bool) -> None:
        """Keep the newest `keep` bytes, and while attached whatever is still to be sent."""
        self._kept += data
        self.produced += len(data)
        if attached:
            keep = max(keep, self.unsent)
        del self._kept[: max(0, len(self._kept) - keep)]
        if self._oldest > self._ever_sent:
            self.dropped += self._oldest - self._ever_sent
            self._ever_sent = self._oldest
        self.position = max(self.position, self._oldest)

    def rewind(self, recent: int) -> None:
        """Start a replay at the first byte never sent, or `recent` bytes back if earlier."""
        self.position = min(self._ever_sent, max(self._oldest, self.produced - recent))

    def peek(self, most: int) -> bytearray:
        start = self.position - self._oldest
        return self._kept[start : start + most]

    def mark_sent(self, count: int) -> None:
        self.position += count
        self._ever_sent = max(self._ever_sent, self.position)
