"""Choosing from a list that typing narrows down."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import HorizontalGroup
from textual.fuzzy import FuzzySearch
from textual.widgets import OptionList, Static
from textual.widgets.option_list import Option

from agentcore_tui.ui.content import TwoColumns, plain
from agentcore_tui.ui.screens.dialog import Choice, Dialog, Step
from agentcore_tui.ui.widgets.field import Field

# Textual tries every way to pick scattered letters, which explodes for long words in long text.
_LONGEST_SCATTERED_WORD = 6
_LONGEST_SCATTERED_TEXT = 40


class Picker(Dialog[Step]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,shift+tab", "move('cursor_up')"),
        Binding("down,tab", "move('cursor_down')"),
        Binding("pageup", "move('page_up')"),
        Binding("pagedown", "move('page_down')"),
    ]

    def __init__(
        self,
        title: str,
        choices: Sequence[Choice],
        *,
        empty: str = "Nothing matches.",
        value: str = "",
        harmless: bool = True,
        classes: str | None = None,
    ) -> None:
        super().__init__(title, classes=classes)
        self.must_be_seen = not harmless
        self._choices = choices
        self._empty = empty
        self._matching: list[Choice] = []
        self._shown_for: str | None = None
        self._search = FuzzySearch()
        self._field, self._count = Field(value), Static(classes="count")
        self._options = OptionList(compact=True)
        self._options.can_focus = False
        self._options.styles.height = max(len(choices), 1)  # So that typing moves nothing.

    def compose_body(self) -> ComposeResult:
        yield HorizontalGroup(self._field, self._count)
        yield self._options

    def on_mount(self) -> None:
        self.on_input_changed()

    def on_input_changed(self) -> None:
        if self._shown_for == self._field.value:
            return
        self._shown_for, words = self._field.value, self._field.value.casefold().split()
        scored = ((self._score(words, choice), choice) for choice in self._choices)
        ranked = sorted((entry for entry in scored if entry[0]), key=lambda entry: -entry[0])
        self._matching = [choice for _, choice in ranked]
        options = [
            Option(TwoColumns(((choice.label, ""),), ((f"  {choice.detail} ", "$muted"),)))
            for choice in self._matching
        ]
        self._options.set_options(options or [Option(plain(self._empty, "$muted"), disabled=True)])
        self._options.highlighted = 0 if options else None
        self.on_option_list_option_highlighted()

    def _score(self, words: list[str], choice: Choice) -> float:
        """Score a choice against the query. It is 0 unless every word matches."""
        text, total = f"{choice.label} {choice.detail}".casefold(), 1.0
        for word in words:
            if word in text:
                score = self._search.match(word, text)[0] + 100 * (1 + text.startswith(word))
            elif len(word) <= _LONGEST_SCATTERED_WORD:
                score = self._search.match(word, text[:_LONGEST_SCATTERED_TEXT])[0]
            else:
                score = 0
            if not score:
                return 0
            total += score
        return total

    def on_option_list_option_highlighted(self) -> None:
        place = self._options.highlighted
        count = "" if place is None else f"{place + 1:,}/{len(self._matching):,}"
        self._count.update(plain(count, "$muted"))

    async def action_move(self, how: str) -> None:
        await self._options.run_action(how)

    def on_input_submitted(self) -> None:
        self._options.action_select()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self._matching[event.option_index].run)
