"""The open shells as this window shows them: which is in front, and which have news."""

from collections.abc import Callable

from agentcore_tui.model import Level, Notice, SessionKey, ShellKey, UserError
from agentcore_tui.shell import AttachedShell, FocusChange, ProgramRequest, Subscriber
from agentcore_tui.terminal import ClipboardWrite
from agentcore_tui.workspace.held.marks import Marks
from agentcore_tui.workspace.workspace import Workspace


class Tab(Subscriber):
    """An open shell in this window, which passes on what its program asks of the desktop."""

    def __init__(self, shell: AttachedShell, marks: Marks, tabs: "Tabs") -> None:
        self.shell = shell
        self.key = shell.key
        self.marks = marks
        self._tabs = tabs
        self.unsubscribe = shell.subscribe(self)

    @property
    def label(self) -> str:
        return self._tabs.label_of(self.key)

    @property
    def is_focused(self) -> bool:
        return self._tabs.focused is self

    def carried_on(self) -> None:
        if self.is_focused:
            self.marks.has_new_output = self.marks.needs_attention = False

    def requested(self, request: ProgramRequest) -> None:
        if not isinstance(request, ClipboardWrite):
            self._tabs.ring()
        elif self.is_focused:
            self._tabs.copy(request.text)
        else:
            self.shell.tell(Notice("Ignored a clipboard write while hidden", Level.WARNING))


class Tabs:
    """A tab for each of the workspace's open shells, and the session that is selected."""

    def __init__(
        self, workspace: Workspace, *, ring: Callable[[], None], copy: Callable[[str], None]
    ) -> None:
        self._roster = workspace.roster
        self._shells = workspace.shells
        self.label_of = workspace.shells.label_of
        self._changed = workspace.changed
        self.ring = ring
        self.copy = copy
        self._by_recency: dict[ShellKey, Tab] = {}
        self._window_has_focus = True
        self.selected = self._roster.latest_session
        self.focused: Tab | None = None
        workspace.shells.opened.connect(self._add)
        workspace.shells.closing.connect(self._remove)
        workspace.changed.connect(self._keep_a_session_selected)

    def close(self) -> None:
        """The window is going. The shells may carry on without it."""
        self._shells.opened.disconnect(self._add)
        self._shells.closing.disconnect(self._remove)
        self._changed.disconnect(self._keep_a_session_selected)
        for tab in self._by_recency.values():
            tab.unsubscribe()

    @property
    def all(self) -> list[Tab]:
        return [tab for shell in self._shells.all_open if (tab := self.find(shell.key))]

    def of(self, session: SessionKey | None) -> list[Tab]:
        shells = self._shells.open_in(session) if session else []
        return [tab for shell in shells if (tab := self.find(shell.key))]

    def find(self, key: ShellKey) -> Tab | None:
        return self._by_recency.get(key)

    @property
    def last_focused(self) -> Tab | None:
        earlier = self._recent_in(self.selected)[:-1]
        return earlier[-1] if earlier else None

    def select(self, session: SessionKey | None) -> None:
        """Show a session, at the tab that it last showed."""
        tabs = self._recent_in(session)
        self._move_focus(session, tabs[-1] if tabs else None)

    def focus(self, tab: Tab) -> None:
        if self.find(tab.key) is not tab:
            raise UserError("That tab has closed.")
        self._move_focus(tab.key.session, tab)

    def set_window_focus(self, has_focus: bool) -> None:
        self._window_has_focus = has_focus
        if self.focused:
            self.focused.shell.send(FocusChange(has_focus))

    def _recent_in(self, session: SessionKey | None) -> list[Tab]:
        return [tab for tab in self._by_recency.values() if tab.key.session == session]

    def _move_focus(self, session: SessionKey | None, tab: Tab | None) -> None:
        left, self.focused = self.focused, tab
        is_another, self.selected = session != self.selected, session
        self._shells.in_view = tab.key if tab else None
        if left and left is not tab:
            left.shell.send(FocusChange(False))
        if tab:
            self._by_recency[tab.key] = self._by_recency.pop(tab.key)
            tab.marks.has_new_output = tab.marks.needs_attention = False
            tab.shell.send(FocusChange(self._window_has_focus))
        if session and is_another:
            self._roster.mark_used(session)
        self._changed.send()

    def _add(self, shell: AttachedShell) -> None:
        self._by_recency = {
            shell.key: Tab(shell, self._shells.marks_of(shell), self),
            **self._by_recency,
        }

    def _remove(self, shell: AttachedShell) -> None:
        tab, tabs = self._by_recency[shell.key], self.of(shell.key.session)
        self._by_recency.pop(shell.key).unsubscribe()
        if tab.is_focused:
            place = tabs.index(tab)
            neighbours = tabs[place + 1 :] or tabs[:place][::-1]
            self._move_focus(self.selected, neighbours[0] if neighbours else None)

    def _keep_a_session_selected(self) -> None:
        is_gone = self.selected not in self._roster.sessions and not self.focused
        if is_gone and self._roster.latest_session != self.selected:
            self.select(self._roster.latest_session)
        elif not self.focused and self._recent_in(self.selected):
            self.select(self.selected)  # A script has opened a shell.
