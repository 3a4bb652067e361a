"""What every dialog has in common."""

from abc import ABC, abstractmethod

from agentcore_tui.outer.keys import Key
from agentcore_tui.ui.spans import Handler, Line, clickable, fit, styled

CANCEL_KEYS = ("escape", "ctrl+c")
_MOVES = {"up": -1, "down": 1, "shift+tab": -1, "tab": 1, "pageup": -10, "pagedown": 10}


class Dialog(ABC):
    width = 64
    sits_low = False
    """In the corner by the status line, where it hides least."""
    must_be_seen = False
    """Whether it takes no answer until it has been shown."""
    room = 0
    """The height that it may grow to, so that its top edge can stay still."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.stack: list[Dialog] = []
        self.cursor: tuple[int, int] | None = None
        self.on_cancel: Handler | None = None

    @abstractmethod
    def lines(self, width: int, height: int) -> list[Line]: ...

    @abstractmethod
    def take_key(self, key: Key) -> None: ...

    def move(self, steps: int) -> None:  # noqa: B027 (a prompt has nothing to move through)
        pass

    def paste(self, text: str) -> None:  # noqa: B027 (pasted text never answers a question)
        pass

    def press(self, key: Key) -> None:
        if key.name in CANCEL_KEYS:
            self.cancel()
        elif key.name in _MOVES:
            self.move(_MOVES[key.name])
        else:
            self.take_key(key)

    def close(self) -> None:
        if self in self.stack:
            self.stack.remove(self)

    def cancel(self) -> None:
        self.close()
        if self.on_cancel:
            self.on_cancel()

    def choose(self, run: Handler) -> None:
        self.close()
        run()

    def option(self, line: Line, width: int, run: Handler, *, selected: bool) -> Line:
        line = fit(line, width)
        return clickable(styled(line, "selected") if selected else line, lambda: self.choose(run))
