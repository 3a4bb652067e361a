"""The sidebar as a whole: its cursor, its folds and its filter."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip

from agentcore_tui.background import spawn
from agentcore_tui.model import Arn
from agentcore_tui.ui.keymap import Action, Subject
from agentcore_tui.ui.state import WindowState
from agentcore_tui.ui.widgets.sidebar.entries import shell_entries, target_entries
from agentcore_tui.ui.widgets.sidebar.row_list import RowList
from agentcore_tui.ui.widgets.sidebar.rows import (
    CommandRow,
    FoundShellRow,
    MoreSessionsRow,
    NewSessionRow,
    RecentSessionsRow,
    Row,
    SessionRow,
    ShellRow,
    TargetRow,
)
from agentcore_tui.ui.widgets.sidebar.slot_map import SlotMap

if TYPE_CHECKING:
    from agentcore_tui.ui.widgets.field import Field

_FAR = 10**6


class Sidebar(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("pageup", "move(-10)"),
        Binding("pagedown", "move(10)"),
        Binding("home", f"move(-{_FAR})"),
        Binding("end", f"move({_FAR})"),
        Binding("left", "fold"),
        Binding("right", "unfold"),
        Binding("tab,shift+tab", "switch_list"),
        Binding("enter", "choose", priority=True),
        Binding("escape", "back"),
        Binding("ctrl+c", "interrupt", priority=True),
    ]

    @dataclass
    class Chosen(Message):
        row: Row

    @dataclass
    class ActionKeyPressed(Message):
        action: Action

    @dataclass
    class Pasted(Message):
        text: str

    class TriedToQuit(Message):
        pass

    class Left(Message):
        pass

    def __init__(self, state: WindowState) -> None:
        super().__init__()
        self._state = state
        self._targets, self._shells = RowList("targets"), RowList("shells")
        self._slot_map = SlotMap(state)
        self._filter: Field | None = None
        self._expanded: set[Arn] = set()

    def compose(self) -> ComposeResult:
        yield from (self._targets, self._slot_map, self._shells)

    def render_lines(self, crop: Region) -> list[Strip]:
        """Draw one row and repeat it. All are alike, as there is no border above or below."""
        return super().render_lines(crop._replace(height=1)) * crop.height

    def sync(self) -> None:
        wanted = self._filter.value if self._filter else ""
        self._targets.show(target_entries(self._state, self._expanded, wanted))
        self._shells.show(shells := shell_entries(self._state))
        self._shells.display = self._slot_map.display = bool(shells)
        self._slot_map.sync()
        if self.screen.focused is self._shells and not self._shells.display:
            self.screen.set_focus(self._targets)
        if self._filter:
            self._filter.display = bool(wanted) or self.is_filtering
        self.set_class(self.is_filtering, "-filtering")

    @property
    def is_filtering(self) -> bool:
        return self._filter is not None and self.screen.focused is self._filter

    @property
    def cursor(self) -> Row | None:
        return (self._shells if self.screen.focused is self._shells else self._targets).cursor

    @property
    def subject(self) -> Subject:
        selected = self._state.tabs.selected
        match self.cursor:
            case ShellRow(shell) | FoundShellRow(shell):
                return Subject.of(shell)
            case SessionRow(session) | CommandRow(session):
                return Subject.of(session)
            case (
                TargetRow(arn) | NewSessionRow(arn) | MoreSessionsRow(arn) | RecentSessionsRow(arn)
            ):
                return Subject(arn, selected if selected and selected.arn == arn else None)
        return Subject(session=selected)

    def go_to(self, row: Row | None) -> None:
        """Take the keyboard, with the cursor on `row`."""
        self.sync()
        rows = self._shells if isinstance(row, ShellRow | CommandRow) else self._targets
        rows.point_at(row)
        self.screen.set_focus(rows)

    def take_keyboard(self) -> None:
        self.screen.set_focus(self._targets)

    def go_to_roster(self) -> None:
        """Take the keyboard, with the cursor on the first detached shell."""
        self.sync()
        if (selected := self._state.tabs.selected) and (rows := self._shells.rows):
            detached = self._state.workspace.roster.slots(selected).detached
            self.go_to(ShellRow(detached[0].key) if detached else rows[0])
        else:
            self.take_keyboard()

    def reveal_selected_session(self) -> None:
        if selected := self._state.tabs.selected:
            if selected.arn not in self._expanded:
                self._unfold(selected.arn)
            self.sync()
            self._targets.point_at(SessionRow(selected))

    def show_target(self, arn: Arn) -> None:
        self._clear_filter()
        self._unfold(arn)
        self.go_to(TargetRow(arn))

    async def start_filtering(self) -> None:
        if self._filter is None:
            from agentcore_tui.ui.widgets.field import Field  # Not needed for the first paint.

            self._filter = Field(placeholder="filter")
            await self.mount(self._filter, before=0)
        self._filter.display = True
        self.screen.set_focus(self._filter)

    def _clear_filter(self) -> None:
        if self._filter:
            self._filter.value = ""

    def _unfold(self, arn: Arn) -> None:
        self._expanded.add(arn)
        spawn(self._state.workspace.directory.unfold(arn))

    def _choose(self, row: Row) -> None:
        self.go_to(row)
        if not isinstance(row, TargetRow):
            self.post_message(self.Chosen(row))
        elif row.arn in self._expanded:
            self._expanded.remove(row.arn)
        else:
            self._unfold(row.arn)
        self.sync()

    def action_move(self, steps: int) -> None:
        # The roster is not filtered, so none of its rows is a match.
        rows = self._targets.rows + ([] if self.is_filtering else self._shells.rows)
        if not rows:
            return
        place = rows.index(self.cursor) + steps if self.cursor in rows else 0
        row = rows[max(0, min(place, len(rows) - 1))]
        if self.is_filtering:
            self._targets.point_at(row)
        else:
            self.go_to(row)

    def action_fold(self) -> None:
        if self.screen.focused is self._targets and (arn := self.subject.arn):
            self._expanded.discard(arn)
            self.go_to(TargetRow(arn))

    def action_unfold(self) -> None:
        if self.screen.focused is self._targets and (arn := self.subject.arn):
            self._unfold(arn)

    def action_switch_list(self) -> None:
        if self.screen.focused is self._shells:
            self.reveal_selected_session()
            self.take_keyboard()
        else:
            self.go_to_roster()

    def action_choose(self) -> None:
        if row := self.cursor:
            self._choose(row)

    def action_back(self) -> None:
        if self._filter and (self._filter.value or self.is_filtering):
            self._clear_filter()
            self.take_keyboard()
        else:
            self.post_message(self.Left())

    def action_interrupt(self) -> None:
        if self.is_filtering:
            self._clear_filter()
        else:
            self.post_message(self.TriedToQuit())

    def on_key(self, event: events.Key) -> None:
        action = self._state.keymap.for_key(event.character or "")
        if self.is_filtering or not action:
            return
        if action.sidebar_hint:
            self.post_message(self.ActionKeyPressed(action))
        elif action.name == "quit":
            self.post_message(self.TriedToQuit())

    def on_paste(self, event: events.Paste) -> None:
        self.post_message(self.Pasted(event.text))

    def on_input_changed(self) -> None:
        self.sync()
        if self._filter and self.is_filtering:
            self._targets.point_at(self._targets.first_showing(self._filter.value))

    def on_row_list_clicked(self, message: RowList.Clicked) -> None:
        if not message.wants_menu:
            message.stop()
            self._choose(message.row)
