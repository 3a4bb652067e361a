"""Asking what to copy and where to, with Tab completing either path."""

from collections.abc import Awaitable, Callable
from itertools import takewhile
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import HorizontalGroup
from textual.widgets import Button, Input, Static

from agentcore_tui.errors import UserError
from agentcore_tui.text import printable
from agentcore_tui.ui.content import hint, plain
from agentcore_tui.ui.screens.dialog import Dialog, Response, Step
from agentcore_tui.ui.widgets.field import Field

_MOST_LISTED, _LONGEST_LISTED = 30, 40


class PathQuestion(NamedTuple):
    label: str
    complete: Callable[[str], Awaitable[list[str]]]
    placeholder: str
    value: str


class CopyForm(Dialog[Step]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "complete"),
        Binding("up,down,shift+tab", "switch_field"),
    ]

    def __init__(
        self,
        title: str,
        source: PathQuestion,
        destination: PathQuestion,
        accept: Callable[[str, str], Response],
        on_close: Callable[[], None],
    ) -> None:
        """If `accept` raises UserError, the form stays open with what was typed."""
        super().__init__(title)
        self._questions = {
            Field(it.value, placeholder=it.placeholder): it for it in (source, destination)
        }
        self._source, self._destination = self._questions
        self._accept = accept
        self._on_close = on_close
        self._note = Static(classes="note")

    def compose_body(self) -> ComposeResult:
        for field, question in self._questions.items():
            yield from (Static(plain(question.label, "$muted")), field)
        yield self._note
        with HorizontalGroup(classes="buttons"):
            for key, label, action in (
                ("Enter", "OK", "submit"),
                ("Tab", "Complete", "complete"),
                ("Esc", "Cancel", "cancel"),
            ):
                button = Button(hint(key, label), action=f"screen.{action}", compact=True)
                button.can_focus = False
                yield button

    def on_unmount(self) -> None:
        self._on_close()

    @property
    def _field(self) -> Field:
        return self._destination if self.focused is self._destination else self._source

    def action_switch_field(self) -> None:
        self.set_focus(self._source if self._field is self._destination else self._destination)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.input is self._source:
            self.action_switch_field()
        else:
            self.action_submit()

    def action_submit(self) -> None:
        try:
            outcome = self._accept(self._source.value, self._destination.value)
        except UserError as error:
            self._note.update(plain(str(error), "$error"))
            self.set_focus(self._source)
        else:
            self.dismiss(lambda: outcome)

    def action_complete(self) -> None:
        # In a worker, so that Esc is heard while the VM is being asked.
        self._note.update(plain("Looking…", "$muted"))
        self.run_worker(self._complete(self._field, self._field.value), exclusive=True)

    async def _complete(self, field: Field, text: str) -> None:
        try:
            found = await self._questions[field].complete(text)
        except UserError as error:
            self._note.update(plain(str(error), "$error"))
            return
        # A field cannot hold a name with a control character. A pattern can stand for one.
        typable = [path for path in found if printable(path) == path]
        common = _common_start(typable)
        if field.value == text and len(common) > len(text):
            field.value = common
            field.action_end()
        names = [path[path.rfind("/", 0, -1) + 1 :] for path in found[:_MOST_LISTED]]
        names = [
            f"{name[:_LONGEST_LISTED]}…" if len(name) > _LONGEST_LISTED else name for name in names
        ]
        names.insert(0, f"{len(found):,} names:")
        listed = "  ".join(names) if found else "Nothing starts with that."
        self._note.update(plain("" if len(found) == 1 else listed, "$muted"))


def _common_start(texts: list[str]) -> str:
    columns = zip(*texts, strict=False)
    return "".join(each[0] for each in takewhile(lambda each: len(set(each)) == 1, columns))
