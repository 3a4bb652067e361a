"""What the workspace needs from whatever faces the user."""

import contextlib
from collections.abc import Iterator

from agentcore_tui.model import Notice


class Frontend:
    """What faces the user. This one shows nothing, and real ones override what they can do."""

    @property
    def can_ask(self) -> bool:
        """Whether `ask_secret` reaches somebody."""
        return False

    def notify(self, notice: Notice) -> None:
        """Say something without interrupting."""

    def ring(self) -> None:
        """Ring the terminal's bell."""

    async def ask_secret(self, title: str, explanation: str) -> str | None:
        return None


class FrontendStack(Frontend):
    """Reaches a caller by its present frontend, and by the bottom one once it has gone."""

    def __init__(self, bottom: Frontend) -> None:
        self._stack = [bottom]

    @contextlib.contextmanager
    def on_top(self, frontend: Frontend) -> Iterator[None]:
        self._stack.append(frontend)
        try:
            yield
        finally:
            self._stack.remove(frontend)

    @property
    def is_present(self) -> bool:
        return len(self._stack) > 1

    @property
    def can_ask(self) -> bool:
        return self._stack[-1].can_ask

    def notify(self, notice: Notice) -> None:
        self._stack[-1].notify(notice)

    def ring(self) -> None:
        self._stack[-1].ring()

    async def ask_secret(self, title: str, explanation: str) -> str | None:
        return await self._stack[-1].ask_secret(title, explanation)
