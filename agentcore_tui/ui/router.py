"""Sending each piece of input to whoever has the keyboard at that moment."""

from functools import partial

from agentcore_tui.aws.link_state import Phase
from agentcore_tui.model import Level, Notice
from agentcore_tui.outer.keys import Key, first_keystroke, name_key
from agentcore_tui.outer.paste import LARGEST_PASTE_BYTES
from agentcore_tui.outer.tokens import (
    Focus,
    Keys,
    Mouse,
    OversizedPaste,
    Paste,
    Report,
    Token,
)
from agentcore_tui.text import byte_size
from agentcore_tui.ui import actions, commands, copy_mode, sidebar_input
from agentcore_tui.ui.dialogs.dialog import CANCEL_KEYS
from agentcore_tui.ui.dialogs.menu import Menu
from agentcore_tui.ui.dialogs.prompt import Prompt
from agentcore_tui.ui.pointer import Pointer
from agentcore_tui.ui.stage import Stage
from agentcore_tui.workspace.tab import Tab

_CANCEL_PASTE_KEYS = ("ctrl+c", "escape")


class Router:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._pointer = Pointer(stage)
        self._pressed_here: set[str] = set()

    def route(self, token: Token) -> None:
        stage = self._stage
        match token:
            case Keys(raw):
                while raw:
                    raw = self._take_keys(raw)
            case Paste(data, behind):
                self._paste(data, behind)
            case OversizedPaste(size):
                text = (
                    f"Nothing was pasted: {byte_size(size)} is over the limit of "
                    f"{LARGEST_PASTE_BYTES >> 20} MB. Split it, or fetch the file from the shell."
                )
                stage.notify(Notice(text, Level.ERROR))
            case Mouse():
                self._pointer.handle(token)
            case Focus(_, gained):
                if tab := stage.workspace.focused:
                    tab.shell.report_focus(gained)
            case Report(raw):
                stage.learn(raw)

    def _take_keys(self, raw: bytes) -> bytes:
        """Deal with the start of `raw`, and give the rest."""
        stage, tab = self._stage, self._stage.typing_tab
        keystroke, rest = first_keystroke(raw, stage.workspace.config.prefix)
        key = name_key(keystroke)
        if key.released:
            if tab and _unmodified(key) not in self._pressed_here:
                tab.link.input.report(raw)
            self._pressed_here.discard(_unmodified(key))
            return b""
        if key.name in stage.workspace.config.prefix:
            self._prefix(keystroke)
        elif tab and not self._intercept(tab, key):
            self._pressed_here.discard(_unmodified(key))
            self._follow_output()
            if keystroke == b"\x1b":  # What is behind it, if anything, is the prefix.
                tab.shell.type(keystroke)
                return rest
            tab.shell.type(raw)
            return b""
        elif not tab and key.name:
            stage.attempt(partial(self._press, key))
        self._pressed_here.add(_unmodified(key))
        return rest

    def _prefix(self, keystroke: bytes) -> None:
        stage = self._stage
        if stage.dialogs and isinstance(stage.dialogs[-1], Menu):
            stage.attempt(stage.dialogs[-1].close)
            if tab := stage.typing_tab:
                tab.shell.type(keystroke)
        else:
            actions.open_menu(stage)

    def _intercept(self, tab: Tab, key: Key) -> bool:
        """The few keys that mean something while a shell cannot take them."""
        link = tab.link
        if link.input.long_paste and key.name in _CANCEL_PASTE_KEYS:
            link.input.cancel_paste()
        elif key.name == actions.RETRY_KEY and link.phase not in (Phase.ATTACHED, Phase.OPENING):
            self._stage.attempt(partial(commands.retry, self._stage, tab))
        else:
            return False
        return True

    def _press(self, key: Key) -> None:
        stage = self._stage
        if stage.dialogs:
            if key.name in CANCEL_KEYS or not stage.awaits_showing:
                stage.dialogs[-1].press(key)
        elif stage.sidebar_has_focus:
            sidebar_input.press(stage, key)
        elif stage.viewport:
            copy_mode.press(stage, stage.viewport, key.name)

    def _paste(self, data: bytes, behind: bytes) -> None:
        stage = self._stage
        if tab := stage.typing_tab:
            self._follow_output()
            tab.shell.paste(data)
            if behind:
                tab.shell.type(behind)
            stage.changed()
            return
        text = (data + behind.removesuffix(b"\r")).decode(errors="replace")
        if stage.dialogs:
            dialog = stage.dialogs[-1]
            stage.attempt(partial(dialog.paste, text))
            if behind == b"\r" and isinstance(dialog, Prompt):  # As a password manager sends it.
                stage.attempt(partial(dialog.press, Key("enter")))
        elif stage.sidebar_has_focus:
            stage.attempt(partial(sidebar_input.paste, stage, text))
        else:
            stage.notify(Notice("Nothing was pasted. Press Esc to leave the scrollback first."))

    def _follow_output(self) -> None:
        viewport = self._stage.viewport
        if viewport and not viewport.is_plain:
            viewport.leave()
            self._stage.changed()


def _unmodified(key: Key) -> str:
    """A modifier may be let go before the key that it was held with."""
    return (key.name.rpartition("+")[2] or key.name).lower()
