"""The one table of actions. Key bindings, the menu, the palette and help all come from it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import partial
from typing import TYPE_CHECKING, Any

from agentcore_tui.model import UserError
from agentcore_tui.outer.keys import key_label
from agentcore_tui.ui import commands, sheets, text_commands
from agentcore_tui.ui.copy_mode import ask_what_to_find
from agentcore_tui.ui.dialogs.menu import Menu, MenuItem
from agentcore_tui.ui.dialogs.picker import Item, Picker
from agentcore_tui.ui.dialogs.sheet import Sheet
from agentcore_tui.ui.sidebar import NewSessionRow, TargetRow
from agentcore_tui.workspace import ending, opening
from agentcore_tui.workspace.frontend import Choice, Question

if TYPE_CHECKING:
    from agentcore_tui.ui.stage import Stage

RETRY_KEY = "ctrl+r"
TAB_KEYS = tuple("1234567890")


class Needs(Enum):
    """What an action works on, and what to say when there is none."""

    NOTHING = ""
    TAB = "Open a shell first."
    SHELL = "Select a shell first."
    SESSION = "Select a session first, or start one under a harness in the sidebar."
    ENTRY = "Select a shell or a session first."
    TARGET = "Select a harness or a runtime in the sidebar first."

    def find(self, stage: Stage) -> object:
        if self in (Needs.NOTHING, Needs.TAB):
            return stage.workspace.focused if self is Needs.TAB else stage
        subject, ledger = stage.subject, stage.workspace.ledger
        session = subject.session if subject.session in ledger.sessions else None
        shell = subject.shell if subject.shell in ledger.shells else None
        found = {Needs.SHELL: shell, Needs.SESSION: session, Needs.ENTRY: shell or session}
        return found.get(self, subject.arn)


@dataclass(frozen=True)
class Action:
    name: str
    keys: tuple[str, ...]
    label: str
    needs: Needs
    handler: Callable[[Stage, Any], object]
    in_menu: bool = True
    sidebar_hint: str | None = None
    """Set for an action whose key also works without the prefix, in the sidebar."""

    @property
    def key_label(self) -> str:
        return key_label(self.keys[0]) if self.keys else ""

    def applies(self, stage: Stage) -> bool:
        return self.needs.find(stage) is not None

    def run(self, stage: Stage) -> None:
        if (subject := self.needs.find(stage)) is None:
            raise UserError(self.needs.value)
        self.handler(stage, subject)


def _on_workspace(operation: Callable[..., object]) -> Callable[[Stage, Any], object]:
    return lambda stage, subject: operation(stage.workspace, subject)


def _on_stage(operation: Callable[[Stage], object]) -> Callable[[Stage, Any], object]:
    return lambda stage, _: operation(stage)


def open_menu(stage: Stage) -> None:
    stage.clear_dialogs()  # An action could make what they say untrue.
    items = [
        MenuItem(action.key_label, action.label, partial(action.run, stage), action.applies(stage))
        for action in ACTIONS
        if action.in_menu
    ]
    pick_tab = partial(commands.pick_tab, stage)
    items.insert(4, MenuItem("1…0", "Tab by number", pick_tab, bool(stage.workspace.focused)))

    def run_key(key: str) -> bool:
        if action := for_key(key):
            menu.close()
            action.run(stage)
        return action is not None

    menu = Menu(f"{stage.prefix_label} again sends it · Esc closes", items, run_key)
    stage.open(menu)


def open_context_menu(stage: Stage) -> None:
    on_target = isinstance(stage.sidebar.cursor, TargetRow | NewSessionRow)
    unwanted = set(Needs) - {Needs.TARGET} if on_target else {Needs.NOTHING}
    choices = [
        Choice(action.keys[0], action.label, partial(action.run, stage))
        for action in ACTIONS
        if action.sidebar_hint and action.needs not in unwanted and action.applies(stage)
    ]
    arn, shell = stage.subject.arn, stage.subject.shell
    if tab := shell and stage.workspace.open_tab(shell):
        detach = BY_NAME["detach"]
        choices.insert(0, Choice(detach.keys[0], detach.label, partial(detach.handler, stage, tab)))
    title = arn.name if on_target and arn else commands.subject_name(stage)
    stage.ask(Question(title, [], choices, harmless=True))


def _open_palette(stage: Stage) -> None:
    items = [
        Item(action.label, action.key_label, partial(action.run, stage))
        for action in ACTIONS
        if action.applies(stage)
        and action.name != "palette"
        and not set(action.keys) & set(TAB_KEYS)
    ]
    stage.open(Picker("Go to or do", items + commands.places(stage)))


def _open_help(stage: Stage) -> None:
    keys = [(" ".join(map(key_label, a.keys)), a.label, bool(a.sidebar_hint)) for a in _LISTED]
    stage.open(Sheet("Help", sheets.help_rows(stage, [entry for entry in keys if entry[0]])))


_N, _TAB, _SHELL = Needs.NOTHING, Needs.TAB, Needs.SHELL
_SESSION, _ENTRY, _TARGET = Needs.SESSION, Needs.ENTRY, Needs.TARGET

# fmt: off
_LISTED = (
    Action("new_shell", ("c",), "New shell", _SESSION, _on_workspace(opening.new_shell),
           sidebar_hint="new shell"),
    Action("detach", ("d",), "Detach this shell", _TAB, lambda s, tab: s.workspace.detach(tab)),
    Action("rename", ("r",), "Rename", _ENTRY, commands.rename, sidebar_hint="rename"),
    Action("end", ("x",), "End the shell", _SHELL, _on_workspace(ending.end_shell),
           sidebar_hint="end"),
    Action("next", ("n",), "Next tab", _TAB, partial(commands.step_tab, 1)),
    Action("previous", ("p",), "Previous tab", _TAB, partial(commands.step_tab, -1)),
    Action("last", ("l",), "Last tab", _TAB, _on_stage(commands.last_tab)),
    Action("attention", ("a",), "Tab that needs you", _N, _on_stage(commands.next_attention)),
    Action("scroll", ("v",), "Scroll and copy", _TAB, _on_stage(text_commands.browse_scrollback)),
    Action("search", ("f",), "Search", _TAB,
           lambda s, _: ask_what_to_find(s, text_commands.focused_viewport(s))),
    Action("links", ("u",), "Pick a link", _TAB, text_commands.pick_link),
    Action("save", ("S",), "Save scrollback", _TAB, text_commands.save_scrollback),
    Action("details", ("i",), "Shell details", _SHELL, sheets.show_details, sidebar_hint="details"),
    Action("sidebar", ("s",), "Focus the sidebar", _N, _on_stage(commands.focus_sidebar)),
    Action("hide", ("z",), "Toggle the sidebar", _N, lambda s, _: s.toggle_sidebar()),
    Action("new_session", ("N",), "New session", _TARGET, commands.new_session,
           sidebar_hint="new session"),
    Action("reattach_session", ("R",), "Reattach all shells", _SESSION,
           _on_workspace(opening.reattach_session), sidebar_hint="reattach all"),
    Action("stop", ("X",), "Stop the session", _SESSION, _on_workspace(ending.stop_session),
           sidebar_hint="stop"),
    Action("sessions", ("w",), "All sessions", _N, _on_stage(commands.pick_session),
           sidebar_hint="sessions"),
    Action("join", ("J",), "Join a session", _N, _on_stage(commands.join_session),
           sidebar_hint="join"),
    Action("palette", (" ",), "Command palette", _N, _on_stage(_open_palette),
           sidebar_hint="palette"),
    Action("help", ("h", "?"), "Help", _N, _on_stage(_open_help), sidebar_hint="help"),
    Action("quit", ("q",), "Quit, detaching all", _N, lambda s, _: s.display.quit()),
    Action("retry", (RETRY_KEY,), "Reconnect now", _TAB, commands.retry, False),
    Action("rename_session", ("$",), "Rename the session", _SESSION, commands.rename, False),
    Action("forget", ("F",), "Forget this entry", _ENTRY, _on_workspace(ending.forget),
           False, "forget"),
    Action("clear_history", (), "Clear the session's history", _SESSION,
           _on_workspace(ending.clear_history), False),
    Action("filter", ("/",), "Filter the sidebar", _N, _on_stage(commands.filter_sidebar),
           False, "filter"),
    Action("profile", ("P",), "Switch profile", _N, _on_stage(commands.pick_profile),
           False, "profile"),
    Action("region", ("G",), "Switch region", _N, _on_stage(commands.pick_region), False, "region"),
    Action("reload", ("g",), "Reload the targets", _N, lambda s, _: s.workspace.directory.reload(),
           False, "reload"),
    Action("messages", ("m",), "Recent messages", _N, _on_stage(sheets.show_messages), False),
)
# fmt: on

ACTIONS = _LISTED + tuple(
    Action(
        f"tab_{key}", (key,), f"Tab {index + 1}", _TAB, partial(commands.go_to_tab, index), False
    )
    for index, key in enumerate(TAB_KEYS)
)
BY_NAME = {action.name: action for action in ACTIONS}


def for_key(key: str, *, in_sidebar: bool = False) -> Action | None:
    usable = (action for action in ACTIONS if action.sidebar_hint or not in_sidebar)
    return next((action for action in usable if key in action.keys), None)
