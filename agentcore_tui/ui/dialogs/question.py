"""A question with a few answers."""

from agentcore_tui.outer.keys import Key
from agentcore_tui.ui.dialogs.dialog import Dialog
from agentcore_tui.ui.spans import Line, Span, scrolled_to_show, wrap
from agentcore_tui.workspace.frontend import Choice, Question


class QuestionBox(Dialog):
    def __init__(self, question: Question) -> None:
        super().__init__(question.title)
        self.must_be_seen = not question.harmless
        self._body = question.body
        self._choices = [*question.choices, Choice("Esc", "Cancel", self.cancel)]
        # On Cancel, so that an Enter meant for the shell does no harm.
        self._selected = len(question.choices)
        if not question.body:
            self.width = 40

    def lines(self, width: int, height: int) -> list[Line]:
        body = [line for paragraph in self._body for line in wrap(paragraph, width)]
        room = max(height - min(len(self._choices), 4) - 1, 0)
        if len(body) > room:
            body = [*body[: max(room - 1, 0)], [Span("…")]][:room]
        body += [[]] if body else []
        options = [
            self.option(
                [Span(f"{choice.key:>3} ", "accent bold"), Span(choice.label)],
                width,
                choice.run,
                selected=index == self._selected,
            )
            for index, choice in enumerate(self._choices)
        ]
        first = scrolled_to_show(0, self._selected, height - len(body), len(options))
        return body + options[first:]

    def move(self, steps: int) -> None:
        self._selected = (self._selected + steps) % len(self._choices)

    def take_key(self, key: Key) -> None:
        by_key = {choice.key: choice for choice in self._choices if choice.key}
        if key.name == "enter":
            self.choose(self._choices[self._selected].run)
        elif choice := by_key.get(key.name) or by_key.get(key.text.lower()):
            self.choose(choice.run)
        elif key.text in ("n", "N"):
            self.cancel()
