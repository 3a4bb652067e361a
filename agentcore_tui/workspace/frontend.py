"""What the workspace needs from whatever faces the user."""

import contextlib
from collections.abc import Iterator

from agentcore_tui.model import Notice


class Frontend:
    """One that shows nothing and knows no secret. Real ones override what they can do."""

    def notify(self, notice: Notice) -> None:
        """Say something without interrupting."""

    def alert(self, notice: Notice) -> None:
        """Say something that must not be missed, even if nobody is looking. It may be stored."""
        self.notify(notice)

    def ring(self) -> None:
        """Ring the terminal's bell."""

    async def ask_secret(self, title: str, explanation: str) -> str | None:
        return None


class FrontendStack(Frontend):
    """A command's own frontend, or the one that has borrowed its terminal for a while."""

    def __init__(self, bottom: Frontend) -> None:
        self._stack = [bottom]

    @contextlib.contextmanager
    def on_top(self, frontend: Frontend) -> Iterator[None]:
        self._stack.append(frontend)
        try:
            yield
        finally:
            self._stack.remove(frontend)

    def notify(self, notice: Notice) -> None:
        self._stack[-1].notify(notice)

    def alert(self, notice: Notice) -> None:
        self._stack[-1].alert(notice)

    def ring(self) -> None:
        self._stack[-1].ring()

    async def ask_secret(self, title: str, explanation: str) -> str | None:
        return await self._stack[-1].ask_secret(title, explanation)
