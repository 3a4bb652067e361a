"""Every session in one table, with marks and actions for several at once."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import HorizontalGroup
from textual.coordinate import Coordinate
from textual.widgets import Button, DataTable, Static

from agentcore_tui.model import SessionKey
from agentcore_tui.roster.overview import HEADINGS, Overview, overviews
from agentcore_tui.text import printable
from agentcore_tui.ui.content import hint, plain, spread
from agentcore_tui.ui.screens.dialog import Dialog, Response, Step
from agentcore_tui.ui.widgets.field import Field
from agentcore_tui.workspace.profiles import Profiles
from agentcore_tui.workspace.workspace import Workspace

_REFRESH_SECONDS = 1.0
# At 80 columns. The name and the target share whatever more there is.
_WIDTHS = 2, 13, 13, 9, 7, 7, 5, 11, 10
_SHORT_STATES = {
    "may be running": "running?",
    "probably stopped": "stopped?",
    "never started": "no VM",
}
_BUTTONS = (
    ("Enter", "Go", "go"),
    ("Space", "Mark", "mark"),
    ("a", "All", "mark_all"),
    ("X", "Stop", "stop"),
    ("k", "Keep", "keep"),
    ("F", "Forget", "forget"),
    ("s", "Sort", "sort"),
    ("/", "Filter", "filter"),
    ("Esc", "", "cancel"),
)


class SessionTable(Dialog[Step]):
    AUTO_FOCUS = "DataTable"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "mark"),
        Binding("a", "mark_all"),
        Binding("X", "stop"),
        Binding("k", "keep"),
        Binding("F", "forget"),
        Binding("s", "sort"),
        Binding("S", "reverse"),
        Binding("down", "leave_filter"),
    ]

    def __init__(
        self,
        workspace: Workspace,
        attempt: Callable[[Step], Awaitable[None]],
        show: Callable[[SessionKey], Response],
        wanted: str,
    ) -> None:
        super().__init__("Sessions known to this machine")
        self._workspace = workspace
        self._attempt = attempt
        self._show_session = show
        self._rows: list[Overview] = []
        self._cells: list[tuple[str, ...]] = []
        self._marked: set[SessionKey] = set()
        self._sorted_by: int | None = None
        self._is_reversed = False
        self._widths: Sequence[int] = ()
        self._filter = Field(wanted, placeholder="/ filters by name, target, profile, state or id")
        self._table = DataTable[Text](cursor_type="row", cell_padding=0)
        self._detail = Static()

    def compose_body(self) -> ComposeResult:
        yield from (self._filter, self._table, self._detail)
        with HorizontalGroup(classes="buttons"):
            for key, label, action in _BUTTONS:
                button = Button(hint(key, label), action=f"screen.{action}", compact=True)
                button.can_focus = False
                yield button

    def on_mount(self) -> None:
        self.on_resize()
        self.set_interval(_REFRESH_SECONDS, self._update)

    def on_resize(self) -> None:
        spare = max(min(self.app.size.width, 130) - 3 - sum(_WIDTHS), 0) // 2
        widths = [width + spare if at in (1, 2) else width for at, width in enumerate(_WIDTHS)]
        if widths != self._widths:
            self._widths = widths
            self._update(afresh=True)

    def on_screen_resume(self) -> None:
        self._update()

    def on_input_changed(self) -> None:
        self._update()
        self._table.move_cursor(row=0)

    def on_input_submitted(self) -> None:
        self.action_leave_filter()

    def on_data_table_row_highlighted(self) -> None:
        self._describe()

    def on_data_table_row_selected(self) -> None:
        self.action_go()

    def on_data_table_header_selected(self, event: DataTable.HeaderSelected) -> None:
        if not event.column_index:
            self.action_mark_all()
        elif event.column_index - 1 == self._sorted_by:
            self.action_reverse()
        else:
            self._sort(event.column_index - 1, is_reversed=False)

    def on_key(self, event: events.Key) -> None:
        if event.key == "/":  # A binding would rename it, and we name keys by what they type.
            self.action_filter()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        row, column = (event.style.meta.get(name, -1) for name in ("row", "column"))
        if column == 0 and 0 <= row < len(self._rows):
            self._marked ^= {self._rows[row].session.key}
            self._table.suppress_click()
            self._update()

    def action_cancel(self) -> None:
        if self.focused is self._filter:
            self._filter.value = ""
            self.action_leave_filter()
        else:
            super().action_cancel()

    def action_filter(self) -> None:
        self.set_focus(self._filter)

    def action_leave_filter(self) -> None:
        self.set_focus(self._table)

    def action_go(self) -> None:
        if row := self._current:
            self.dismiss(partial(self._show_session, row.session.key))

    def action_mark(self) -> None:
        if row := self._current:
            self._marked ^= {row.session.key}
            self._update()
            self._table.action_cursor_down()

    def action_mark_all(self) -> None:
        shown = {row.session.key for row in self._rows}
        self._marked = set() if shown <= self._marked else shown
        self._update()

    def action_sort(self) -> None:
        column = 0 if self._sorted_by is None else self._sorted_by + 1
        self._sort(column if column < len(HEADINGS) else None, is_reversed=False)

    def action_reverse(self) -> None:
        self._sort(self._sorted_by or 0, is_reversed=not self._is_reversed)

    async def action_stop(self) -> None:
        await self._apply(self._workspace.bulk.stop)

    async def action_keep(self) -> None:
        await self._apply(self._workspace.bulk.toggle_keeping)

    async def action_forget(self) -> None:
        await self._apply(self._workspace.bulk.forget)

    async def _apply(self, operation: Callable[[list[SessionKey]], Response]) -> None:
        """Apply it to the marked sessions in view, or else to the one under the cursor."""
        keys = [row.session.key for row in self._rows if row.session.key in self._marked]
        if keys := keys or [row.session.key for row in [self._current] if row]:
            await self._attempt(partial(operation, keys))

    @property
    def _current(self) -> Overview | None:
        at = self._table.cursor_row
        return self._rows[at] if 0 <= at < len(self._rows) else None

    def _sort(self, column: int | None, *, is_reversed: bool) -> None:
        self._sorted_by, self._is_reversed = column, is_reversed
        self._update(afresh=True)
        self._table.move_cursor(row=0)

    def _wanted_rows(self, *, afresh: bool) -> list[Overview]:
        words = self._filter.value.casefold().split()
        every, profiles = overviews(self._workspace.roster), self._workspace.profiles
        rows = [row for row in every if _matches(row, words, profiles)]
        if not afresh:  # Rows must not move from under a user who is marking them.
            places = {row.session.key: at for at, row in enumerate(self._rows)}
            if all(row.session.key in places for row in rows):
                return sorted(rows, key=lambda row: places[row.session.key])
        if (column := self._sorted_by) is not None:
            rows.sort(key=lambda row: row.sort_keys[column], reverse=self._is_reversed)
        return rows

    def _update(self, *, afresh: bool = False) -> None:
        if not (self._widths and (afresh or self.is_active)):
            return
        table, current, before = self._table, self._current, self._cells
        keys_before, self._rows = (
            [it.session.key for it in self._rows],
            self._wanted_rows(afresh=afresh),
        )
        keys = [row.session.key for row in self._rows]
        self._cells = [self._cells_of(row) for row in self._rows]
        if afresh or keys != keys_before:
            key = current and current.session.key
            place = keys.index(key) if key and key in keys else table.cursor_row
            self._fill()
            table.move_cursor(row=place)
        else:
            for y, (cells, old) in enumerate(zip(self._cells, before, strict=True)):
                for x, text in enumerate(self._texts(y) if cells != old else ()):
                    table.update_cell_at(Coordinate(y, x), text)
        self._describe()

    def _fill(self) -> None:
        self._table.clear(columns=True)
        for index, (heading, width) in enumerate(zip(("", *HEADINGS), self._widths, strict=True)):
            arrow = "▾▴"[self._is_reversed] if index - 1 == self._sorted_by else ""
            self._table.add_column(Text(heading + arrow), width=width)
        self._table.add_rows(map(self._texts, range(len(self._rows))))

    def _cells_of(self, row: Overview) -> tuple[str, ...]:
        name, target, state, *rest = row.cells
        mark = "✓" if row.session.key in self._marked else "·"
        return mark, name, target, _SHORT_STATES.get(state, state), *rest

    def _texts(self, y: int) -> list[Text]:
        style = "" if self._rows[y].is_running else "dim"
        texts = [Text(printable(cell), style, no_wrap=True) for cell in self._cells[y]]
        for text, width in zip(texts[1:3], self._widths[1:3], strict=True):
            text.truncate(width - 1, overflow="ellipsis")
        return texts

    def _describe(self) -> None:
        words, count = "None matches the filter." if self._filter.value else "There are none.", ""
        if row := self._current:
            session = row.session
            where = (
                self._workspace.profiles.label(session.profile),
                session.key.arn.region,
                row.state,
            )
            words = " · ".join([*where, session.key.session_id])
            count = f" {self._table.cursor_row + 1:,}/{len(self._rows):,} "
        if marked := sum(row.session.key in self._marked for row in self._rows):
            count = f" {marked:,} marked ·{count}"
        self._detail.update(spread(plain(words, "$muted"), plain(count), sum(self._widths)))


def _matches(row: Overview, words: list[str], profiles: Profiles) -> bool:
    session = row.session
    about = profiles.label(session.profile), session.key.arn.region, session.key.session_id
    text = " ".join([*row.cells[:3], row.cells[-1], *about]).casefold() if words else ""
    return all(word in text for word in words)
