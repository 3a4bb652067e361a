"""The stack of kitty keyboard flags. Each screen has its own."""

from agentcore_tui.terminal.modes import ALL_KITTY_FLAGS

MAX_DEPTH = 16


class KittyFlags:
    def __init__(self) -> None:
        self.current = 0
        self._below: list[int] = []

    @property
    def stack(self) -> list[int]:
        """All the flags, with the current ones last."""
        return [*self._below, self.current]

    def push(self, flags: int) -> None:
        self._below = [*self._below, self.current][-MAX_DEPTH:]
        self.current = flags & ALL_KITTY_FLAGS

    def pop(self, count: int) -> None:
        self.current = self._below[-count] if count <= len(self._below) else 0
        del self._below[-count:]

    def change(self, flags: int, how: int) -> None:
        flags &= ALL_KITTY_FLAGS
        if how <= 1:
            self.current = flags
        elif how == 2:
            self.current |= flags
        elif how == 3:
            self.current &= ~flags
