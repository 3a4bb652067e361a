"""The conversation with a session's agent, and the field for the next message."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Input

from agentcore_tui.control.agent_replies import AgentEvent
from agentcore_tui.control.agent_words import NOT_SENT
from agentcore_tui.errors import UserError
from agentcore_tui.model import Kind, SessionKey
from agentcore_tui.text import duration, printable
from agentcore_tui.ui.content import NOTHING, hint, plain
from agentcore_tui.ui.state import WindowState
from agentcore_tui.ui.widgets.field import Field
from agentcore_tui.ui.widgets.side.blocks import Block, Remark
from agentcore_tui.ui.widgets.side.chat_blocks import ChatBlocks
from agentcore_tui.ui.widgets.side.reader import Reader
from agentcore_tui.ui.widgets.side.side_pane import SidePane

_SHARES_THE_VM = "This session's agent shares its VM, and its files, with the shells."
_COSTS = {
    Kind.HARNESS: "Each message costs model tokens.",
    Kind.RUNTIME: 'It gets each message as {"prompt": …}.',
}
_SCRIPTED = "In the demo it is scripted, and no model is asked. Press Enter to try it."
_DEMO_MESSAGE = "Write a note for my shell"


class LeftEdge(Widget):
    def render(self) -> Content:
        glyphs = "┬".ljust(self.size.height, "│")
        return Content("\n").join(plain(glyph, "$rule") for glyph in glyphs)


class AgentPane(SidePane):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "browse"),
        Binding("tab,shift+tab", "switch"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
    ]
    kind = "agent"

    @dataclass
    class Submitted(Message):
        session: SessionKey
        text: str
        on_sent: Callable[[], None]

    def __init__(self, state: WindowState, session: SessionKey) -> None:
        super().__init__(state, session)
        self._chats = state.workspace.core.chats
        self._chat = chat = self._chats.of(session)
        self._blocks = ChatBlocks(chat)
        is_first_try = state.is_demo and not chat.events and session.arn.kind is Kind.HARNESS
        self._field = Field(chat.draft or (_DEMO_MESSAGE if is_first_try else ""))
        self._field.select_on_focus = is_first_try
        self._sent = ""

    def compose(self) -> ComposeResult:
        yield from (LeftEdge(), *super().compose(), self._field)

    def on_mount(self) -> None:
        self._chat.heard.connect(self._hear)
        self._field.action_end()
        self.read_afresh()

    def on_unmount(self) -> None:
        self._chat.heard.disconnect(self._hear)
        self._chats.watch(self._chat, self, is_looking=False)

    def _hear(self, event: AgentEvent) -> None:
        if event.kind == "prompt":
            self.call_later(self._drop_if_sent, event.text)
        elif event.kind == "end":
            self.call_later(self._take_back, self._sent if event.reason == NOT_SENT else "")
            self._sent = ""
        self.read_afresh_soon()

    def _drop_if_sent(self, sent: str) -> None:
        """Empty the field if another window has sent the draft that both had."""
        if self._field.value == sent:
            self._field.value = ""

    def _take_back(self, unsent: str) -> None:
        if unsent and not self._field.value:
            self._field.paste(unsent)

    def read_afresh(self) -> None:
        self.reader.show(self._blocks.current() or self._introduction)

    @property
    def _introduction(self) -> list[Block]:
        second = _SCRIPTED if self.state.is_demo else _COSTS[self.session.arn.kind]
        return [Remark("what", _SHARES_THE_VM), Remark("cost", second, has_gap=True)]

    def sync(self) -> None:
        is_looking = self.display and self.state.tabs.window_has_focus
        self._chats.watch(self._chat, self, is_looking=is_looking)
        self._field.display = not self.is_searching
        tool = self._chats.awaited_tool(self.session)
        wanted = f"The result of {tool.name}" if tool else "Ask the agent"
        self._field.placeholder = printable(wanted)
        super().sync()

    @property
    def draft(self) -> str:
        return self._field.value

    @draft.setter
    def draft(self, text: str) -> None:
        self._field.value = text
        self._field.action_end()

    @property
    def news(self) -> Content:
        if not self._chat.answering:
            return NOTHING
        seconds = self.state.workspace.clock.now() - self._chat.since
        return plain(f"· answering {duration(seconds)} ", "$accent")

    @property
    def hints(self) -> list[Content]:
        if self.screen.focused is not self._field:
            return super().hints
        first = hint("Ctrl+C", "stop listening") if self._chat.answering else hint("Enter", "send")
        back = "to the shell" if self.reader.is_following else "to the end"
        return [first, hint("↑", "scroll, open, search and copy"), hint("Esc", back)]

    @property
    def own_actions(self) -> dict[str, Callable[[], None]]:
        return super().own_actions | {"copy_output": self._copy_last_answer}

    def take_keys(self) -> None:
        self._field.display = True
        self.screen.set_focus(self._field)

    def insert(self, text: str) -> None:
        self.take_keys()
        self._field.paste(text)

    def _copy_last_answer(self) -> None:
        answer = self._chat.last_answer()
        if not (said := [it.text for it in answer if it.kind in ("text", "data")]):
            raise UserError("The agent has said nothing to copy.")
        self.post_message(Reader.Copied("\n\n".join(reversed(said))))

    def action_browse(self) -> None:
        self.browse()

    def action_switch(self) -> None:
        if self.screen.focused is self._field:
            self.browse()
        else:
            self.take_keys()

    def action_page(self, pages: int) -> None:
        self.reader.action_page(pages)

    def action_back(self) -> None:
        if self.screen.focused is self.reader:
            self.reader.follow()
            self.take_keys()
        else:
            super().action_back()

    def action_interrupt(self) -> None:
        if self.screen.focused is not self._field:
            self.action_back()
        elif self._chat.answering:
            self._chat.answering.cancel()
        else:
            self._field.value = ""

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.input is self._field:
            self._chat.draft = event.value

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.input is self._field and event.value.strip():
            self.post_message(self.Submitted(self.session, event.value, self._clear))

    def _clear(self) -> None:
        self._sent = self._field.value
        self._field.value, self._field.select_on_focus = "", False
        self.reader.follow()
