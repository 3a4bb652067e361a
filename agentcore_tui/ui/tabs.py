"""The open shells as this window shows them: which are in view, and which has the keys."""

from typing import Protocol

from agentcore_tui.errors import UserError
from agentcore_tui.model import Level, Notice, SessionKey, ShellKey
from agentcore_tui.shell import AttachedShell, FocusChange, ProgramRequest, Subscriber
from agentcore_tui.terminal import ClipboardWrite, Notification
from agentcore_tui.ui.layouts import Layouts
from agentcore_tui.ui.tiling import Tiling
from agentcore_tui.workspace.held.marks import Marks
from agentcore_tui.workspace.workspace import Workspace

# Long enough to see that it has stopped.
_LINGER_SECONDS = 10.0


class Desktop(Protocol):
    def ring(self) -> None: ...

    def copy_for_program(self, text: str) -> None: ...

    def call_for(self, key: ShellKey, words: str, *, is_question: bool = False) -> None: ...


class Tab(Subscriber):
    """An open shell in this window, which passes on what its program asks of the desktop."""

    def __init__(self, shell: AttachedShell, marks: Marks, tabs: "Tabs") -> None:
        self.shell = shell
        self.key = shell.key
        self.marks = marks
        self.was_focused = False
        self._tabs = tabs
        self.unsubscribe = shell.subscribe(self)

    @property
    def label(self) -> str:
        return self._tabs.label_of(self.key)

    @property
    def is_focused(self) -> bool:
        return self._tabs.focused is self

    def requested(self, request: ProgramRequest) -> None:
        desktop = self._tabs.desktop
        if not self._tabs.has_claimed(self.key):
            return  # The server tells of it instead.
        if not isinstance(request, ClipboardWrite):
            desktop.ring()
            desktop.call_for(self.key, request.text if isinstance(request, Notification) else "")
        elif self.is_focused:
            desktop.copy_for_program(request.text)
        elif not self._tabs.is_in_front_elsewhere(self.key):
            self.shell.tell(Notice("Ignored a clipboard write while hidden", Level.WARNING))


class Tabs:
    """A tab for each of the workspace's open shells, and the session that is selected."""

    desktop: Desktop

    def __init__(self, workspace: Workspace) -> None:
        self._roster = workspace.roster
        self._shells = workspace.shells
        self._clock = workspace.clock
        self._viewers = workspace.core.viewers
        self._questions = workspace.core.questions
        assert workspace.caller.viewer
        self._viewer = workspace.caller.viewer
        self.label_of = workspace.shells.caption_of
        self._changed = workspace.changed
        self._ticked = workspace.core.monitor.ticked
        self._by_recency: dict[ShellKey, Tab] = {}
        self._seen_running_at: float | None = None
        self.window_has_focus = True
        self.selected = self._roster.latest_session
        self.focused: Tab | None = None
        self.layouts = Layouts(workspace.roster)
        self.visible: list[Tab] = []
        self.is_broadcasting = False

    @property
    def tiling(self) -> Tiling:
        """The layout in view. Call `retile` after changing it."""
        return self.layouts.front

    def add_those_open(self) -> None:
        """Make a tab for each shell that is open, and follow the changes from now on."""
        for shell in reversed(self._shells.all_open):
            self._add(shell)
        self._shells.opened.connect(self._add)
        self._shells.closing.connect(self._remove)
        self._shells.came_to_rest.connect(self._announce)
        self._questions.asked.connect(self._announce_question)

    def claim_all(self) -> None:
        """Finish the window's start. Shells that scripts open later are claimed only if shown."""
        for key in self._by_recency:
            self._viewers.claim(self._viewer, key)
        self._changed.connect(self._keep_a_session_selected)
        self._ticked.connect(self._keep_a_session_selected)

    def has_claimed(self, key: ShellKey) -> bool:
        return key in self._viewer.claimed

    def is_in_front_elsewhere(self, key: ShellKey) -> bool:
        return key in self._viewers.in_front

    def close(self) -> None:
        """Leave the window's layouts for the next one. The shells may carry on without it."""
        if self.focused:
            self._roster.left_in_front(self.focused.key)
        self.layouts.save()
        self._shells.opened.disconnect(self._add)
        self._shells.closing.disconnect(self._remove)
        self._shells.came_to_rest.disconnect(self._announce)
        self._questions.asked.disconnect(self._announce_question)
        self._changed.disconnect(self._keep_a_session_selected)
        self._ticked.disconnect(self._keep_a_session_selected)
        for tab in self._by_recency.values():
            tab.unsubscribe()

    @property
    def all(self) -> list[Tab]:
        return [tab for shell in self._shells.all_open if (tab := self.find(shell.key))]

    @property
    def waiting(self) -> list[Tab]:
        return [tab for tab in self.all if tab.marks.attention and tab.marks.attention.awaits_user]

    def of(self, session: SessionKey | None) -> list[Tab]:
        shells = self._shells.open_in(session) if session else []
        return [tab for shell in shells if (tab := self.find(shell.key))]

    def find(self, key: ShellKey) -> Tab | None:
        return self._by_recency.get(key)

    @property
    def last_focused(self) -> Tab | None:
        others = [tab for tab in self._by_recency.values() if not tab.is_focused]
        near = (
            tab for tab in reversed(others) if tab.was_focused or tab.key.session == self.selected
        )
        return next(near, None)

    def latest_of(self, keys: list[ShellKey]) -> Tab | None:
        """Return the one of these tabs that had the keys last."""
        return next((tab for key, tab in reversed(self._by_recency.items()) if key in keys), None)

    def select(self, session: SessionKey | None) -> None:
        """Show a session, at the tab that it last showed."""
        tabs = self._recent_in(session)
        tabs = [tab for tab in tabs if self.layouts.holding(tab.key)] or tabs
        self._move_focus(session, tabs[-1] if tabs else None)

    def focus(self, tab: Tab) -> None:
        if self.find(tab.key) is not tab:
            raise UserError("That tab has closed.")
        self._move_focus(tab.key.session, tab)

    def retile(self) -> None:
        """Give the keys to the current pane's tab."""
        if self.focused and self.tiling.current:
            self.focus(self._by_recency[self.tiling.current])

    def set_window_focus(self, has_focus: bool) -> None:
        self.window_has_focus = has_focus
        self._note_who_is_in_view()
        self._changed.send()
        if self.focused:
            self.focused.shell.send(FocusChange(has_focus))

    def _recent_in(self, session: SessionKey | None) -> list[Tab]:
        return [tab for tab in self._by_recency.values() if tab.key.session == session]

    def _move_focus(self, session: SessionKey | None, tab: Tab | None) -> None:
        left, self.focused = self.focused, tab
        is_another, self.selected = session != self.selected, session
        if left and left is not tab:
            left.shell.send(FocusChange(False))
        if tab:
            self._by_recency[tab.key], tab.was_focused = self._by_recency.pop(tab.key), True
            self.layouts.show(tab.key, [it.key for it in reversed(self._recent_in(session))])
            tab.shell.send(FocusChange(self.window_has_focus))
        self._note_who_is_in_view()
        if is_another:
            self._seen_running_at = None
        if session and is_another:
            self._roster.mark_used(session)
        self._changed.send()

    def _note_who_is_in_view(self) -> None:
        keys = self.tiling.arrangement.panes if self.focused else {}
        visible = [self._by_recency[key] for key in keys]
        self.is_broadcasting &= set(visible) == set(self.visible)
        self.visible = visible
        self._viewer.in_front = self.focused.key if self.focused else None
        self._viewer.in_view = set(keys) if self.window_has_focus else set()
        for tab in visible:
            tab.marks.clear()
            self._viewers.claim(self._viewer, tab.key)

    def _add(self, shell: AttachedShell) -> None:
        self._by_recency = {
            shell.key: Tab(shell, self._shells.marks_of(shell), self),
            **self._by_recency,
        }

    def _remove(self, shell: AttachedShell) -> None:
        tab, tabs = self._by_recency[shell.key], self.of(shell.key.session)
        self._by_recency.pop(shell.key).unsubscribe()
        self.layouts.remove(shell.key)
        if tab.is_focused and not self.tiling.current:
            place = tabs.index(tab)
            neighbours = tabs[place + 1 :] or tabs[:place][::-1]
            self._move_focus(self.selected, neighbours[0] if neighbours else None)
        else:
            self.retile()

    def _announce(self, shell: AttachedShell) -> None:
        if self.has_claimed(shell.key):
            self.desktop.call_for(shell.key, "")

    def _announce_question(self, key: ShellKey, question: str) -> None:
        if self.has_claimed(key):
            self.desktop.call_for(key, question, is_question=True)

    def _keep_a_session_selected(self) -> None:
        if self.focused:
            return
        if self._recent_in(self.selected):
            self.select(self.selected)  # A script has opened a shell.
        elif (
            self._has_lost_its_session and (latest := self._roster.latest_session) != self.selected
        ):
            self.select(latest)

    @property
    def _has_lost_its_session(self) -> bool:
        """Whether the selected session has gone. One that was chosen while stopped stays."""
        session = self.selected and self._roster.sessions.get(self.selected)
        if not session:
            return True
        if not session.stopped:
            self._seen_running_at = self._clock.monotonic()
        seen_at = self._seen_running_at
        return seen_at is not None and self._clock.monotonic() - seen_at > _LINGER_SECONDS
