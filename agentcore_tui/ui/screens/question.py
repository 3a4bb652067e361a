"""A question with a few answers."""

from collections.abc import Sequence
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import OptionList, Static

from agentcore_tui.ui.content import TwoColumns, plain
from agentcore_tui.ui.screens.dialog import Choice, Dialog, Step


class Question(Dialog[Step]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("pageup", "scroll_body(-1)", priority=True),
        Binding("pagedown", "scroll_body(1)", priority=True),
    ]

    def __init__(
        self,
        title: str,
        body: Sequence[str],
        choices: Sequence[Choice],
        *,
        harmless: bool = False,
        suggests_first: bool = False,
    ) -> None:
        """`harmless`: no choice ends or starts anything, so the answer may be typed ahead."""
        super().__init__(title, classes=None if body else "-narrow")
        self.must_be_seen = not harmless
        self._choices = choices
        self._body = VerticalScroll(*(Static(plain(text)) for text in body), can_focus=False)
        self._body.display = bool(body)
        labels = [*((choice.key, choice.label) for choice in choices), ("Esc", "Cancel")]
        self._options = OptionList(
            *(TwoColumns(((f"{key:>3} ", "$accent bold"), (label, ""))) for key, label in labels),
            compact=True,
        )
        # On Cancel, so that an Enter meant for the shell does no harm.
        self._options.highlighted = 0 if suggests_first else len(choices)

    def compose_body(self) -> ComposeResult:
        yield from (self._body, self._options)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        chosen = self._choices[event.option_index : event.option_index + 1]
        self.dismiss(chosen[0].run if chosen else None)

    def on_key(self, event: events.Key) -> None:
        by_key = {choice.key: choice for choice in self._choices if choice.key}
        typed = event.character or ""
        if choice := by_key.get(typed) or by_key.get(typed.lower()):
            self.dismiss(choice.run)
        elif typed in ("n", "N"):
            self.action_cancel()

    def action_scroll_body(self, pages: int) -> None:
        self._body.scroll_relative(y=pages * self._body.size.height, animate=False)
