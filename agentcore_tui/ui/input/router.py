"""Sending each piece of input to whoever has the keyboard at that moment."""

import re
from collections.abc import Callable
from weakref import WeakKeyDictionary

from textual import events
from textual.dom import DOMNode
from textual.errors import NoWidget
from textual.message import Message
from textual.widget import Widget

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.model import Level, Notice
from agentcore_tui.shell import Pasted, Reported, Typed
from agentcore_tui.text import byte_size
from agentcore_tui.tty.keys import Key, first_keystroke, name_key
from agentcore_tui.tty.paste import LARGEST_PASTE_BYTES
from agentcore_tui.tty.tokens import Focus, Keys, Mouse, OversizedPaste, Paste, Report, Token
from agentcore_tui.ui.actions.context import Context
from agentcore_tui.ui.driver import RawInputApp
from agentcore_tui.ui.input.events import key_event, mouse_event
from agentcore_tui.ui.input.gate import InputGate, laid_out, settle
from agentcore_tui.ui.keymap import RETRY_KEY
from agentcore_tui.ui.screens.dialog import CANCEL_KEYS, Dialog
from agentcore_tui.ui.widgets.panes.pane import Pane
from agentcore_tui.ui.widgets.terminal.view import TerminalView

_DOUBLE_CLICK_SECONDS = 0.4
_TEXT = re.compile(rb"[^\x00-\x1f\x7f]{2,}")


class Router:
    """A shell gets its input as bytes, at once. All else gets Textual's events, one at a time."""

    def __init__(self, app: RawInputApp, context: Context, learn: Callable[[bytes], None]) -> None:
        self._app = app
        self._context = context
        self._screen = context.screen
        self._prefix = context.state.keymap.prefix
        self._learn = learn
        self.gate = InputGate(self._route_at_once, self._route, app.fail)
        self._pressed_here: set[str] = set()
        self._seen_after: WeakKeyDictionary[Widget, int] = WeakKeyDictionary()
        self._last_press = (-1, -1), 0.0
        self._clicks = 0
        self._ignores_release = False

    def frame_drawn(self) -> Callable[[], None] | None:
        """What to call when the user can see this frame, if a question waits for that."""
        dialog = self._app.screen
        if isinstance(dialog, Dialog) and dialog.is_laid_out and dialog not in self._seen_after:
            return lambda: self._note_seen(dialog)
        return None

    def _note_seen(self, dialog: Widget) -> None:
        # A second frame may have gone out before the first one's receipt came.
        self._seen_after.setdefault(dialog, self.gate.received)

    @property
    def _is_typed_ahead_of_question(self) -> bool:
        dialog = self._app.screen
        if not (isinstance(dialog, Dialog) and dialog.must_be_seen):
            return False
        return self.gate.current <= self._seen_after.get(dialog, self.gate.current)

    def _route_at_once(self, token: Token) -> Token | None:
        view = self._screen.typing_view
        if view and view.shell is not (self._context.tabs.focused or view).shell:
            return token  # The tab has changed, and the screen has yet to follow.
        match token:
            case Keys(raw) if view:
                while raw and (rest := self._type(view, raw)) is not None:
                    raw = rest
                return Keys(raw) if raw else None
            case Paste(data, behind) if view:
                self._screen.send(Pasted(data))
                if behind:
                    self._screen.send(Typed(behind))
                self._screen.sync_soon()
            case OversizedPaste(size):
                text = (
                    f"Nothing was pasted: {byte_size(size)} is over the limit of "
                    f"{LARGEST_PASTE_BYTES >> 20} MB. Split it, or fetch the file from the shell."
                )
                self._context.notify(Notice(text, Level.ERROR))
            case Mouse() if view and not token.is_press and (pane := self._pane_for(token)):
                pane.view.take_mouse(token, self._clicks)
            case Focus(_, gained):
                self._context.tabs.set_window_focus(gained)
            case Report(raw):
                self._learn(raw)
            case _:
                return token
        return None

    def _type(self, view: TerminalView, raw: bytes) -> bytes | None:
        """Give the shell the start of `raw`, and return the rest; None if that key is ours."""
        assert view.shell
        keystroke, rest = first_keystroke(raw, self._prefix)
        key = name_key(keystroke)
        if key.released:
            if _unmodified(key) not in self._pressed_here:
                self._screen.send(Reported(raw))
        elif key.name in self._prefix or self._means_retry(view, key):
            return None
        elif key.name in CANCEL_KEYS and self._screen.cancel_pastes():
            self._pressed_here.add(_unmodified(key))
            return rest
        elif keystroke == b"\x1b":  # What is behind it, if anything, is the prefix.
            self._screen.send(Typed(keystroke))
            return rest
        else:
            self._screen.send(Typed(raw))
        self._pressed_here.discard(_unmodified(key))
        return b""

    def _means_retry(self, view: TerminalView, key: Key) -> bool:
        """The one key that needs no prefix, while a shell cannot take it."""
        takes_keys = view.shell and view.shell.phase in (Phase.ATTACHED, Phase.OPENING)
        return key.name == RETRY_KEY and not takes_keys

    async def _route(self, token: Token) -> None:
        self._screen.sync_if_stale()
        rest = self._route_at_once(token)
        while isinstance(rest, Keys) and self._app.is_running:
            if not (raw := self._without_early_answers(rest.raw)):
                return
            raw = await (self._enter_text(raw) if self._takes_text(raw) else self._press(raw))
            rest = self._route_at_once(Keys(raw)) if raw else None
        if isinstance(rest, Paste):
            await self._paste(rest)
        elif isinstance(rest, Mouse):
            await self._point(rest)

    def _without_early_answers(self, raw: bytes) -> bytes:
        """Drop the keys typed before a question was shown, except those that leave it."""
        while raw and self._is_typed_ahead_of_question:
            keystroke, rest = first_keystroke(raw, self._prefix)
            if name_key(keystroke).name in (*self._prefix, *CANCEL_KEYS):
                break
            raw = rest
        return raw

    @property
    def _is_in_field(self) -> bool:
        focused = self._app.focused
        return bool(focused and focused.check_consume_key("a", "a"))

    def _takes_text(self, raw: bytes) -> bool:
        return bool(self._is_in_field and not self._screen.menu.display and _TEXT.match(raw))

    async def _enter_text(self, raw: bytes) -> bytes:
        """Post the leading text as one paste, and return the rest.

        A terminal without bracketed paste may send a long token this way.
        """
        text = _TEXT.match(raw)
        assert text
        await self._post(events.Paste(text[0].decode(errors="replace")))
        return raw[text.end() :]

    async def _settle(self, *others: DOMNode) -> None:
        await settle(self._app, *others)
        if self._app.is_running and self._screen.is_active:
            self._screen.sync()
            if self._screen.terminal_may_move:
                await laid_out(self._app)
                await settle(self._app, self._screen.panes)
        self._app.raw_driver.flush()

    async def _press(self, raw: bytes) -> bytes:
        """Deal with the first key of `raw`, and give the rest."""
        keystroke, rest = first_keystroke(raw, self._prefix)
        key, menu, context = name_key(keystroke), self._screen.menu, self._context
        if key.released:
            self._pressed_here.discard(_unmodified(key))
            return b""
        self._pressed_here.add(_unmodified(key))
        if key.name in self._prefix and menu.display:
            menu.close()
            if view := self._screen.typing_view:
                self._screen.send(Typed(keystroke))
        elif key.name in self._prefix:
            await self.open_menu()
        elif menu.display:
            if action := menu.press(key.by_position.name):
                await context.perform(action)
        elif view := self._screen.typing_view:
            if not self._means_retry(view, key):  # The tab changed, and the screen must follow.
                self._screen.sync()
                return raw
            await context.perform(context.state.keymap["retry"])
        elif key.name:
            self._app.post_message(key_event(key if self._is_in_field else key.by_position))
        await self._settle()
        return rest

    async def open_menu(self) -> None:
        await self._context.frontend.close_dialogs()  # An action could make what they say untrue.
        self._screen.menu.open()

    async def _paste(self, paste: Paste) -> None:
        screen = self._app.screen
        if self._screen.menu.display or self._is_typed_ahead_of_question:
            return
        if screen.focused is self._screen.terminal:
            self._context.notify(Notice("Nothing was pasted. Press Esc to leave the scrollback."))
            return
        text = (paste.data + paste.behind.removesuffix(b"\r")).decode(errors="replace")
        await self._post(events.Paste(text))
        if paste.behind == b"\r" and isinstance(screen, Dialog) and screen.takes_text:
            await self._post(key_event(Key("enter")))

    async def _post(self, message: Message, *others: DOMNode) -> None:
        self._app.post_message(message)
        await self._settle(*others)

    def _widget_under(self, mouse: Mouse) -> Widget | None:
        try:
            return self._app.screen.get_widget_at(mouse.x, mouse.y)[0]
        except NoWidget:
            return None

    def _pane_for(self, mouse: Mouse) -> Pane | None:
        """The one in whose terminal a drag began, or else whose terminal is under the pointer."""
        screen = self._screen
        if not screen.is_active or screen.menu.display or self._app.mouse_captured:
            return None
        panes, under = screen.panes.shown, self._widget_under(mouse)
        holding = [] if mouse.is_press or mouse.wheel else [p for p in panes if p.view.holds_mouse]
        return next(iter(holding or [pane for pane in panes if pane.view is under]), None)

    async def _point(self, mouse: Mouse) -> None:
        screen = self._screen
        if mouse.is_press:
            await laid_out(self._app)
            self._count_click(mouse)
        under = self._widget_under(mouse)
        if pane := self._pane_for(mouse):
            if mouse.is_press and pane.tab:
                self._context.tabs.focus(pane.tab)
                screen.action_focus_terminal()
            pane.view.take_mouse(mouse, self._clicks)
        elif screen.menu.display and under is not screen.menu:
            if mouse.is_press and self._clicks == 1:
                screen.menu.close()
        elif under and not self._is_typed_ahead_of_question:
            # The second half of a double click would land on whatever the first one brought up.
            is_repeat = mouse.is_press and self._clicks > 1
            if not (is_repeat or (mouse.released and self._ignores_release)):
                target = self._app.mouse_captured or under
                await self._post(mouse_event(mouse), *target.ancestors_with_self[:-1])
            self._ignores_release = is_repeat or (self._ignores_release and not mouse.released)

    def _count_click(self, mouse: Mouse) -> None:
        now = self.gate.arrived_at
        (place, at), self._last_press = self._last_press, ((mouse.x, mouse.y), now)
        is_repeat = place == (mouse.x, mouse.y) and now - at < _DOUBLE_CLICK_SECONDS
        self._clicks = self._clicks + 1 if is_repeat else 1


def _unmodified(key: Key) -> str:
    """A modifier may be let go before the key that it was held with."""
    name = key.by_position.name
    return (name.rpartition("+")[2] or name).lower()
