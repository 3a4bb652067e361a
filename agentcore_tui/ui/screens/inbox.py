"""Every shell and agent that waits, oldest first, with a field for a short answer."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import OptionList, Static
from textual.widgets.option_list import Option

from agentcore_tui.attention.screen_text import last_lines
from agentcore_tui.background import spawn_in_window
from agentcore_tui.errors import UserError
from agentcore_tui.model import Level, Notice, SessionKey
from agentcore_tui.text import age
from agentcore_tui.ui import badges
from agentcore_tui.ui.content import NOTHING, assembled, hint, joined, plain, shortened, spread
from agentcore_tui.ui.screens.dialog import Dialog, Response, Step
from agentcore_tui.ui.state import WindowState
from agentcore_tui.ui.tabs import Tab
from agentcore_tui.ui.widgets.field import Field
from agentcore_tui.workspace.chats import Chat
from agentcore_tui.workspace.waiting.answering import answer

_REFRESH_SECONDS = 0.25
_LINES = 2
# Enough to see what an approval is for.
_LINES_OF_CHOSEN = 10

Waiter = Tab | Chat


class Inbox(Dialog[Step]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,shift+tab", "move(-1)"),
        Binding("down,tab", "move(1)"),
    ]
    must_be_seen = True

    def __init__(
        self,
        state: WindowState,
        go_to: Callable[[Waiter], Response],
        tell_agent: Callable[[SessionKey, str], Response],
    ) -> None:
        super().__init__("Inbox")
        self._state = state
        self._go_to = go_to
        self._tell_agent = tell_agent
        self._waiters: list[Waiter] = []
        self._chosen: Waiter | None = None
        self._meant_for: tuple[Waiter | None, float] | None = None
        """The shell, and the time of its mark or its last keys, when the answer was begun."""
        self._problem = ""
        self._noted = NOTHING
        self._shown: list[str] | None = None
        self._list, self._field, self._note = OptionList(compact=True), Field(), Static()
        self._list.can_focus = False
        self._note.set_reactive(Static.auto_links, False)  # The hints keep their own style.

    def compose_body(self) -> ComposeResult:
        yield from (self._list, self._field, self._note)

    def on_mount(self) -> None:
        self._update()
        self.set_interval(_REFRESH_SECONDS, self._update)

    def on_resize(self) -> None:
        self.call_after_refresh(self._update)

    def _update(self) -> None:
        self._waiters = sorted(
            [*self._state.tabs.waiting, *self._state.workspace.core.chats.unread], key=_since
        )
        if self._chosen not in self._waiters:
            # An answer that has been begun must never pass to another shell.
            self._chosen = self._waiters[0] if self._waiters and not self._field.value else None
        entries = [self._entry(tab) for tab in self._waiters]
        if (texts := [entry.plain for entry in entries]) != self._shown:
            self._shown = texts
            nothing = Option(plain("Nothing waits for you.", "$muted"), disabled=True)
            self._list.set_options([*map(Option, entries)] or [nothing])
        self._list.highlighted = self._waiters.index(self._chosen) if self._chosen else None
        question = self._chosen.marks.question if isinstance(self._chosen, Tab) else None
        if not self._field.value:
            self._field.password = bool(question and question.is_secret)
        what = "one key" if question and not question.takes_enter else "an answer"
        self._field.placeholder = f"Type {what} for {_label(self._chosen)}" if self._chosen else ""
        if not (note := self._hints()).is_same(self._noted):
            self._noted = note
            self._note.update(note)

    def _entry(self, tab: Waiter) -> Content:
        workspace, width = self._state.workspace, self._list.scrollable_content_region.width or 60
        now = workspace.clock.now()
        badge = badges.of_tab(tab, now) if isinstance(tab, Tab) else badges.of_chat(tab)
        assert badge
        session = workspace.roster.sessions.get(
            tab.key.session if isinstance(tab, Tab) else tab.key
        )
        name = assembled(
            [
                (f"{badge.glyph} ", badge.style),
                (_label(tab), "bold"),
                (f" · {session.label if session else ''}  ", "$muted"),
                (badge.words, badge.style),
            ]
        )
        heading = spread(name, plain(f" {age(now - _since(tab))} ", "$muted"), width)
        is_chosen = tab is self._chosen
        lines = _last_lines(tab, _LINES_OF_CHOSEN if is_chosen else _LINES)
        margin = plain("▌ " if is_chosen else "  ", "$accent")
        style = "not bold not underline" if is_chosen else "$muted"
        body = (shortened(margin + plain(line, style), width) for line in lines)
        return Content("\n").join([heading, *body])

    def _hints(self) -> Content:
        if self._problem:
            return plain(self._problem, "$error")
        hints = [hint("Esc", "close", "screen.cancel")]
        if self._chosen:
            enter = hint("Enter", "send" if self._field.value else "go there", "screen.submit")
            hints[:0] = [hint("↑↓", "choose"), enter]
        return joined(NOTHING + "  ", hints)

    def action_move(self, step: int) -> None:
        if self._waiters:
            place = self._waiters.index(self._chosen) + step if self._chosen else 0
            self._chosen = self._waiters[max(0, min(place, len(self._waiters) - 1))]
        self._field.value, self._problem, self._meant_for = "", "", None
        self._update()

    def on_input_changed(self) -> None:
        if not self._field.value:
            self._meant_for = None
        elif not self._meant_for:
            self._meant_for, self._problem = self._present_mark, ""
        self._update()

    @property
    def _present_mark(self) -> tuple[Waiter | None, float]:
        if not (tab := self._chosen):
            return None, 0
        if isinstance(tab, Chat):
            return tab, tab.since
        typed_at = self._state.workspace.core.questions.watch_of(tab.shell).typed_at
        return tab, max(tab.marks.since, typed_at)

    def on_input_submitted(self) -> None:
        self.action_submit()

    def action_submit(self) -> None:
        text, tab = self._field.value, self._chosen
        if not text:
            self.dismiss(partial(self._go_to, tab) if tab else None)
            return
        if not (tab and self._meant_for == self._present_mark):
            self._problem = "Nothing was typed, since that shell has moved on."
        elif isinstance(tab, Chat):
            self.dismiss(partial(self._tell_agent, tab.key, text))
        else:
            spawn_in_window(self._send(tab, text))
        self._field.value = ""

    async def _send(self, tab: Tab, text: str) -> None:
        workspace = self._state.workspace
        try:
            await answer(workspace.core.questions, tab.shell, text)
        except UserError as error:
            self._problem = str(error)
            if not self.is_attached:
                workspace.frontend.notify(Notice(str(error), Level.ERROR))
        if self.is_attached:
            self._update()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(partial(self._go_to, self._waiters[event.option_index]))


def _since(waiter: Waiter) -> float:
    return waiter.marks.since if isinstance(waiter, Tab) else waiter.since


def _label(waiter: Waiter) -> str:
    return waiter.label if isinstance(waiter, Tab) else "agent"


def _last_lines(waiter: Waiter, count: int) -> Sequence[str]:
    if isinstance(waiter, Tab):
        return last_lines(waiter.shell.emulator, count)
    said = [it.text for it in waiter.last_answer() if it.kind in ("text", "data", "end")][:2]
    return [line for text in reversed(said) for line in text.splitlines() if line][-count:]
