"""What the agent's pane and the logs' pane have in common: a title, a reader and a search."""

from collections.abc import Callable
from typing import ClassVar, Literal

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Input

from agentcore_tui.model import SessionKey
from agentcore_tui.ui import badges
from agentcore_tui.ui.content import NOTHING, clickable, hint, plain, shortened
from agentcore_tui.ui.state import WindowState
from agentcore_tui.ui.widgets.field import Field
from agentcore_tui.ui.widgets.side.reader import OLDER, Reader
from agentcore_tui.ui.widgets.view import StateView

_CLOSE = clickable(plain(f" {badges.ENDED} ", "$muted"), "screen.close_side")
# Text that comes faster than this is laid out in one go.
_FRAME_SECONDS = 0.04


class SideTitle(StateView):
    def __init__(self, state: WindowState, pane: "SidePane") -> None:
        super().__init__(state)
        self._pane = pane

    def render(self) -> Content:
        pane, width = self._pane, self.size.width - 1 - _CLOSE.cell_length
        rule, style = ("━", "$accent") if pane.has_keys else ("─", "$rule")
        name = plain(f" {pane.kind} ", "$accent bold" if pane.has_keys else "$muted")
        words = shortened(name + pane.news, width)
        return (
            plain(rule, style) + words + plain(rule * (width - words.cell_length), style) + _CLOSE
        )


class SidePane(Widget):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q", "back"),
        Binding("ctrl+c", "interrupt", priority=True),
    ]
    kind: ClassVar[Literal["agent", "logs"]]

    class Left(Message):
        pass

    def __init__(self, state: WindowState, session: SessionKey) -> None:
        super().__init__()
        self.state = state
        self.session = session
        self.is_zoomed = False
        self.reader = Reader()
        self._title = SideTitle(state, self)
        self._search = Field(placeholder="search; a capital makes case count")
        self._search.display = False
        self._is_stale = False

    def compose(self) -> ComposeResult:
        yield from (self._title, self.reader, self._search)

    @property
    def has_keys(self) -> bool:
        focused = self.screen.focused
        return focused is not None and focused.parent is self

    @property
    def is_searching(self) -> bool:
        return self.screen.focused is self._search

    @property
    def draft(self) -> str:
        """What has been typed to be sent, if it takes messages."""
        return ""

    @draft.setter
    def draft(self, text: str) -> None:
        pass

    @property
    def news(self) -> Content:
        """What its title says beside its name."""
        return NOTHING

    @property
    def hints(self) -> list[Content]:
        reader = self.reader
        hints = [plain("no match", "$error")] if reader.has_no_match else []
        if self.is_searching:
            return [*hints, hint("Enter", "browse the matches"), hint("Esc", "cancel")]
        if reader.search:
            hints += [hint("n", "next match"), hint("N", "previous")]
        if reader.cursor and reader.document.blocks[reader.cursor.block].can_open:
            hints.append(hint("Enter", "open or close"))
        keys = ("Esc", "back"), ("/", "search"), ("v", "select"), ("y", "copy")
        return [*hints, *(hint(*each) for each in keys)]

    @property
    def own_actions(self) -> dict[str, Callable[[], None]]:
        """What it does in the place of these actions of a tab, while it has the keys."""
        return {"search": self.action_search, "scroll": self.browse}

    def take_keys(self) -> None:
        self.screen.set_focus(self.reader)

    def insert(self, text: str) -> None:
        """Take text that the user has pasted."""
        if not self.is_searching:
            self.action_search()
        self._search.paste(text)

    def browse(self) -> None:
        self.screen.set_focus(self.reader)
        self.reader.action_move(OLDER)

    def sync(self) -> None:
        """Follow the window's state, whether or not it is in view."""
        self._search.display = self.is_searching
        self._title.sync()

    def read_afresh(self) -> None:
        """Give the reader the present text."""
        raise NotImplementedError

    def read_afresh_soon(self) -> None:
        """Any task may call it, even one of another window."""
        if not self._is_stale:
            self._is_stale = True
            self.call_later(self.set_timer, _FRAME_SECONDS, self._catch_up)

    def _catch_up(self) -> None:
        self._is_stale = False
        self.read_afresh()
        self._title.sync()

    def action_search(self) -> None:
        self.state.messages.move_on()
        self._search.display, self._search.value = True, ""
        self.screen.set_focus(self._search)

    def action_back(self) -> None:
        if self.is_searching or not self.reader.is_following or self.reader.search:
            self.reader.follow()
            self.take_keys()
        else:
            self.post_message(self.Left())

    def action_interrupt(self) -> None:
        self.action_back()

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        self.insert(event.text)

    def on_key(self, event: events.Key) -> None:
        if event.character in ("/", "?") and self.screen.focused is self.reader:
            self.action_search()

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.input is self._search and self.is_searching:
            self.reader.look_for(event.value)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.input is self._search:
            self.screen.set_focus(self.reader)

    def on_mouse_down(self) -> None:
        if not self.has_keys:
            self.take_keys()
