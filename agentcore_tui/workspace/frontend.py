"""What the workspace needs from whatever faces the user."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from agentcore_tui.model import Notice


@dataclass(frozen=True)
class Choice:
    key: str
    label: str
    run: Callable[[], object]


@dataclass(frozen=True)
class Question:
    """Declining is always possible, is the default, and does nothing."""

    title: str
    body: Sequence[str]
    choices: Sequence[Choice]
    harmless: bool = False
    """No choice ends or starts anything by itself, so the answer may be typed ahead."""


class Frontend:
    """One that shows nothing and declines everything. Real ones override what they can do."""

    def changed(self) -> None:
        """Tabs, the roster or the listing."""

    def screen_changed(self) -> None:
        """The focused tab's terminal."""

    def tab_chosen(self) -> None:
        """The user went to a tab, so their keys belong to it."""

    def notify(self, notice: Notice) -> None:
        """Say something without interrupting."""

    def ask(self, question: Question) -> None:
        """Run the choice that the user makes, if any."""

    async def ask_secret(self, title: str, explanation: str) -> str | None:
        return None

    def ring(self) -> None:
        """Ring the terminal's bell."""

    def copy(self, text: str) -> None:
        """Put a program's text on the clipboard, and say what became of it."""
