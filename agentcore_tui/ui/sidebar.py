"""The sidebar's rows, and which of them the cursor is on."""

from dataclasses import dataclass, field

from agentcore_tui.model import Arn, Kind, SessionKey, ShellKey, Target
from agentcore_tui.ui.spans import scrolled_to_show
from agentcore_tui.workspace import opening
from agentcore_tui.workspace.workspace import Workspace


@dataclass(frozen=True)
class Subject:
    arn: Arn | None = None
    session: SessionKey | None = None
    shell: ShellKey | None = None

    @classmethod
    def of(cls, key: SessionKey | ShellKey) -> "Subject":
        if isinstance(key, ShellKey):
            return cls(key.session.arn, key.session, key)
        return cls(key.arn, key)


@dataclass(frozen=True)
class TargetRow:
    arn: Arn
    target: Target = field(compare=False)


@dataclass(frozen=True)
class NewSessionRow:
    arn: Arn
    qualifier: str | None = None


@dataclass(frozen=True)
class SessionRow:
    session: SessionKey


@dataclass(frozen=True)
class ShellRow:
    shell: ShellKey


@dataclass(frozen=True)
class CommandRow:
    session: SessionKey
    action: str
    """The name of the action that it runs."""


Row = TargetRow | NewSessionRow | SessionRow | ShellRow | CommandRow

UNLISTED = ""


@dataclass
class Pane:
    """One of the sidebar's two scrolling lists."""

    offset: int = 0
    height: int = 0
    follows_cursor: bool = True

    def window(self, cursor: int | None, height: int, total: int) -> slice:
        if self.follows_cursor and cursor is not None:
            # The heading above the cursor comes along.
            self.offset = min(self.offset, max(cursor - 1, 0))
        index = cursor if self.follows_cursor else None
        self.offset, self.height = scrolled_to_show(self.offset, index, height, total), height
        return slice(self.offset, self.offset + height)


class Sidebar:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.expanded: set[Arn] = set()
        self.filter = ""
        self.is_filtering = False
        self.tree, self.roster = Pane(), Pane()
        self._cursor: Row | None = None
        self._index = 0
        if workspace.selected:
            self.expanded.add(workspace.selected.arn)
            self._cursor = SessionRow(workspace.selected)

    def reveal(self, arn: Arn) -> None:
        self.expanded.add(arn)

    def tree_rows(self, kind: Kind) -> list[Row]:
        workspace, wanted = self._workspace, self.filter.strip().casefold()
        sessions: dict[Arn, list[SessionKey]] = {}
        for key in sorted(workspace.ledger.sessions, key=self._session_order):
            sessions.setdefault(key.arn, []).append(key)
        rows: list[Row] = []
        for target in self._targets(kind, sessions):
            own = sessions.get(target.arn, [])
            is_open = target.arn in self.expanded
            if wanted and wanted not in target.name.casefold():
                own = [key for key in own if self._matches(key, wanted)]
                if not own:
                    continue
                is_open = True
            rows.append(TargetRow(target.arn, target))
            if is_open:
                rows += map(SessionRow, own)
                endpoints = workspace.directory.other_endpoints.get(target.arn, [])
                rows += [NewSessionRow(target.arn, name) for name in (None, *endpoints)]
        return rows

    def _session_order(self, key: SessionKey) -> float:
        """Newest first. Going by use would shuffle the rows under the pointer."""
        return -(self._workspace.ledger.sessions[key].vm_started_at or float("inf"))

    def _matches(self, key: SessionKey, wanted: str) -> bool:
        return wanted in f"{self._workspace.ledger.sessions[key].label} {key.session_id}".casefold()

    def _targets(self, kind: Kind, sessions: dict[Arn, list[SessionKey]]) -> list[Target]:
        """The listed ones, and those that only the roster knows: shells need no right to list."""
        workspace, directory = self._workspace, self._workspace.directory
        listed = directory.listings[kind].targets
        unlisted = sessions.keys() - {target.arn for target in listed}
        return listed + [
            Target(arn, arn.name, UNLISTED)
            for arn in sorted(unlisted, key=str)
            if arn.kind is kind
            and (
                (arn.region == directory.region and directory.account in (None, arn.account))
                or any(key == workspace.selected or workspace.tabs_of(key) for key in sessions[arn])
            )
        ]

    def roster_rows(self) -> list[Row]:
        workspace, session = self._workspace, self._workspace.selected
        if session is None or session not in workspace.ledger.sessions:
            return []
        slots = workspace.slots(session)
        rows: list[Row] = [ShellRow(shell.key) for shell in slots.kept]
        rows.append(CommandRow(session, "new_shell"))
        if len(opening.reattachable(workspace, session)) > 1:
            rows.append(CommandRow(session, "reattach_session"))
        if slots.history:
            rows += [ShellRow(shell.key) for shell in slots.history]
            rows.append(CommandRow(session, "clear_history"))
        return rows

    @property
    def rows(self) -> list[Row]:
        return [*(row for kind in Kind for row in self.tree_rows(kind)), *self.roster_rows()]

    @property
    def cursor(self) -> Row | None:
        return self.cursor_among(self.rows)

    def cursor_among(self, rows: list[Row]) -> Row | None:
        """The row it was on or, if that has gone, the one now in its place."""
        rows = self._within_reach(rows)
        if self._cursor in rows:
            self._index = rows.index(self._cursor)
        return rows[min(self._index, len(rows) - 1)] if rows else None

    def _within_reach(self, rows: list[Row]) -> list[Row]:
        """The roster is not filtered, so none of its rows is a match."""
        if self.is_filtering:
            return [row for row in rows if not isinstance(row, ShellRow | CommandRow)]
        return rows

    def point_at(self, row: Row | None) -> None:
        self._cursor, self._index = row, 0
        self.is_filtering &= not isinstance(row, ShellRow | CommandRow)
        self.tree.follows_cursor = self.roster.follows_cursor = True

    def move(self, steps: int) -> None:
        rows = self._within_reach(self.rows)
        if cursor := self.cursor_among(rows):
            self.point_at(rows[max(0, min(rows.index(cursor) + steps, len(rows) - 1))])

    def point_at_roster(self) -> None:
        """At the first detached shell, since that is what one comes here for."""
        rows, workspace = self.roster_rows(), self._workspace
        if rows and workspace.selected:
            detached = [
                ShellRow(shell.key) for shell in workspace.slots(workspace.selected).detached
            ]
            self.point_at(detached[0] if detached else rows[0])

    def scroll(self, direction: int, y: int) -> None:
        pane = self.tree if y < self.tree.height else self.roster
        pane.offset, pane.follows_cursor = pane.offset + 3 * direction, False

    @property
    def subject(self) -> Subject:
        selected = self._workspace.selected
        match self.cursor:
            case ShellRow(shell):
                return Subject.of(shell)
            case SessionRow(session) | CommandRow(session):
                return Subject.of(session)
            case TargetRow(arn) | NewSessionRow(arn):
                return Subject(arn, selected if selected and selected.arn == arn else None)
        return Subject(session=selected)
