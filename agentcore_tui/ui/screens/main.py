"""The screen that is always there."""

from dataclasses import replace

from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.reactive import Reactive
from textual.screen import Screen
from textual.widget import Widget

from agentcore_tui.shell import AttachedShell, Input, Pasted, Reported, Typed
from agentcore_tui.ui.compositing import LeanPainting
from agentcore_tui.ui.keymap import Subject
from agentcore_tui.ui.state import WindowState
from agentcore_tui.ui.widgets.header import Header
from agentcore_tui.ui.widgets.menu import Menu
from agentcore_tui.ui.widgets.panes.panes import Panes
from agentcore_tui.ui.widgets.preview import Preview
from agentcore_tui.ui.widgets.sidebar.sidebar import Sidebar
from agentcore_tui.ui.widgets.status_line import StatusLine
from agentcore_tui.ui.widgets.tab_bar import TabBar
from agentcore_tui.ui.widgets.terminal.view import TerminalView
from agentcore_tui.ui.widgets.welcome import Welcome
from agentcore_tui.ui.widgets.work_area import WorkArea

# Narrower than this, a docked sidebar would leave the shell under 80 columns.
_ROOMY = 108
_NARROWEST_WITH_SIDEBAR = 64
_WIDE = 130
# How often a window in which nothing happens updates its times. Each second would cost battery.
_AT_REST_SECONDS = 8.0


class MainScreen(LeanPainting, Screen[None], inherit_bindings=False):
    AUTO_FOCUS = ""
    # The widgets that gain and lose the focus paint themselves.
    focused: Reactive[Widget | None] = Reactive(None, repaint=False)

    def __init__(self, state: WindowState) -> None:
        super().__init__()
        self._state = state
        self._wants_sidebar: bool | None = None
        self._is_stale = False
        self.sidebar = Sidebar(state)
        self._synced_at = 0.0
        self.panes = Panes(state)
        self.work_area = WorkArea(state, self.panes)
        self.menu = Menu(state, lambda: self.subject)
        self._header, self._tab_bar, self._welcome = Header(state), TabBar(state), Welcome(state)
        self._preview = Preview(state, self.sidebar)
        self._status = StatusLine(state, self.sidebar, self.panes)

    def compose(self) -> ComposeResult:
        self._set_layout_classes()
        yield self._header
        with Container(id="body"):
            yield self.sidebar
            yield Vertical(self._tab_bar, self.work_area, self._welcome, self._preview, id="tabs")
        yield from (self._status, self.menu)

    def on_mount(self) -> None:
        self._state.workspace.changed.connect(self.sync_soon)
        self._state.workspace.core.monitor.ticked.connect(self.pass_time)
        self.sidebar.reveal_selected_session()
        self.sync()

    @property
    def terminal(self) -> TerminalView:
        """The focused pane's."""
        return self.panes.current_view

    @property
    def subject(self) -> Subject:
        """What an action is about: the sidebar's row if it has the keyboard, or else the tab."""
        tab = self._state.tabs.focused
        if not tab and (side := self.work_area.side_with_keys):
            return self.known(Subject.of(side.session))
        on_tab = tab and not self.sidebar.has_focus_within
        return self.known(Subject.of(tab.key) if tab and on_tab else self.sidebar.subject)

    def known(self, subject: Subject) -> Subject:
        """Return `subject` with the focused tab, and without what has left the roster."""
        roster = self._state.workspace.roster
        return replace(
            subject,
            session=subject.session if subject.session in roster.sessions else None,
            shell=subject.shell if subject.shell and roster.shell(subject.shell) else None,
            tab=self._state.tabs.focused,
        )

    @property
    def terminal_has_keyboard(self) -> bool:
        return self.is_active and self.focused is self.terminal and not self.menu.display

    @property
    def typing_view(self) -> TerminalView | None:
        """The terminal that keys go to, if they go to one."""
        return self.terminal if self.terminal_has_keyboard and self.terminal.takes_typing else None

    @property
    def terminal_may_move(self) -> bool:
        """Whether a layout is due that changes the terminal's size."""
        left = self.sidebar.outer_size.width if self.has_class("-docked") else 0
        return self.panes.region.x != left or (self.has_class("-docked") and not left)

    def action_focus_terminal(self) -> None:
        """The user went to a tab or a session, so their keys belong to it."""
        self.sidebar.reveal_selected_session()
        if self._state.tabs.focused:
            self.set_focus(self.terminal)
        self.sync()

    def action_focus_side(self) -> None:
        if side := self.work_area.side:
            side.display = True
            side.take_keys()
            self.sync()

    def action_close_side(self) -> None:
        if side := self.work_area.side:
            self.work_area.close(side.session)
            self.action_focus_terminal()

    def on_side_pane_left(self) -> None:
        if self._state.tabs.focused:
            self.action_focus_terminal()
        else:
            self.sidebar.take_keyboard()

    def send(self, sent: Typed | Pasted | Reported) -> None:
        """Send input to the focused pane's shell, or to every pane's in its own encoding."""
        front = self.terminal.shell
        for view in self._views_typed_into:
            if view.shell and front:
                view.send(sent if view.shell is front else _as_meant_for(view.shell, sent, front))

    def cancel_pastes(self) -> bool:
        """Cancel the long pastes that are on their way, and return whether there was one."""
        shells = [view.shell for view in self._views_typed_into]
        pasting = [shell for shell in shells if shell and shell.long_paste]
        for shell in pasting:
            shell.cancel_paste()
        return bool(pasting)

    @property
    def _views_typed_into(self) -> list[TerminalView]:
        is_broadcasting = self._state.tabs.is_broadcasting
        return [pane.view for pane in self.panes.shown] if is_broadcasting else [self.terminal]

    async def action_copy_key(self, key: str) -> None:
        await self.terminal.press_copy_key(key)

    def toggle_sidebar(self) -> None:
        self._wants_sidebar = not self.has_class("-docked")
        self.action_focus_terminal()

    def sync_soon(self) -> None:
        if not self._is_stale:
            self._is_stale = True
            self.call_later(self.sync_if_stale)

    def pass_time(self) -> None:
        is_due = abs(self._state.workspace.clock.now() - self._synced_at) >= _AT_REST_SECONDS
        if is_due or self._state.changes_each_second:
            self.sync_soon()

    def sync_if_stale(self) -> None:
        if self._is_stale:
            self.sync()

    def sync(self) -> None:
        """Bring every widget up to date with the window's state."""
        self._is_stale = False
        self._synced_at = self._state.workspace.clock.now()
        if not (self.app.is_running and self.terminal.is_attached):
            return
        state, tab = self._state, self._state.tabs.focused
        state.messages.pass_time()
        had_side_keys = state.side_has_keys
        self.work_area.sync()
        self.panes.sync()
        for visible in state.tabs.visible:
            visible.shell.notices.mark_in_view(state.workspace.clock.now())
        is_in_old_pane = (
            isinstance(self.focused, TerminalView) and self.focused is not self.terminal
        )
        if not (tab or self.sidebar.has_focus_within or state.side_has_keys):
            self.sidebar.take_keyboard()
        elif is_in_old_pane or (tab and had_side_keys and not self.focused):
            self.set_focus(self.terminal)
        self._set_layout_classes()
        self.sidebar.sync()
        for view in (self._header, self._tab_bar, self._welcome):
            view.sync()
        self._preview.sync()
        self._status.sync()
        self.menu.sync()

    def _set_layout_classes(self) -> None:
        """A sidebar that is not docked floats over the terminal, which so keeps its size."""
        width = self.app.size.width
        wanted = width >= _ROOMY if self._wants_sidebar is None else self._wants_sidebar
        is_docked = wanted and width >= _NARROWEST_WITH_SIDEBAR
        if (is_docked, width >= _WIDE) != (self.has_class("-docked"), self.has_class("-wide")):
            # Textual would style every widget afresh, which holds up all the windows.
            self.set_class(is_docked, "-docked", update=False)
            self.set_class(width >= _WIDE, "-wide", update=False)
            depending = self.sidebar, self._welcome, self._preview
            self.app.stylesheet.update_nodes(each for each in depending if each.is_attached)
        is_all_there_is = not (self._state.tabs.focused or self._state.side_has_keys)
        has_keyboard = self.sidebar.has_focus_within or is_all_there_is
        if has_keyboard != self.sidebar.has_class("-active"):
            self.sidebar.set_class(has_keyboard, "-active", update=False)
            self.app.stylesheet.apply(self.sidebar)
        self.sidebar.display = is_docked or has_keyboard

    def on_resize(self) -> None:
        self.sync()

    def on_terminal_view_moved(self) -> None:
        self._status.sync()

    def on_sidebar_left(self) -> None:
        self.action_focus_terminal()


def _as_meant_for(
    shell: AttachedShell, sent: Typed | Pasted | Reported, front: AttachedShell
) -> Input:
    from agentcore_tui.tty.encodings import translate

    if isinstance(sent, Pasted):
        return sent
    return replace(sent, data=translate(sent.data, front.emulator.modes, shell.emulator.modes))
