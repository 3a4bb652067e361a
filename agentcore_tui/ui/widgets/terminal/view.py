"""The widget that shows one shell."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, cast
from weakref import WeakKeyDictionary

from rich.style import Style
from textual import events
from textual.geometry import Offset, Region, Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from agentcore_tui.shell import AttachedShell, Input, Reported, Subscriber
from agentcore_tui.tty.tokens import Mouse
from agentcore_tui.ui.driver import RawInputApp
from agentcore_tui.ui.widgets.terminal import copy_keys
from agentcore_tui.ui.widgets.terminal.copier import Copier
from agentcore_tui.ui.widgets.terminal.finder import Finder
from agentcore_tui.ui.widgets.terminal.pacing import FramePacer
from agentcore_tui.ui.widgets.terminal.pointer import Pointer
from agentcore_tui.ui.widgets.terminal.strips import Palette, RowStrips
from agentcore_tui.ui.widgets.terminal.viewport import Viewport

if TYPE_CHECKING:
    from agentcore_tui.ui.widgets.terminal.prediction.local_echo import LocalEcho

_HIGHLIGHTS = ("selection", "match", "current-match")


class Viewports(WeakKeyDictionary[AttachedShell, Viewport]):
    """One window's place in each shell that it has shown."""

    def of(self, shell: AttachedShell) -> Viewport:
        if shell not in self:
            self[shell] = Viewport(shell.emulator)
            shell.subscribe(self[shell])
        return self[shell]

    def close(self) -> None:
        """Stop following the shells, which outlive the window."""
        for shell, viewport in self.items():
            shell.unsubscribe(viewport)


class TerminalView(Widget, Subscriber, can_focus=True):
    """Shows one shell. Several views can show the same shell, each scrolled to its own place.

    Keys for the shell come through `send`, as bytes. Key events come only in the scrollback.
    """

    COMPONENT_CLASSES: ClassVar[set[str]] = {f"terminal-view--{role}" for role in _HIGHLIGHTS}

    @dataclass
    class Copied(Message):
        text: str

    class SearchWanted(Message):
        pass

    class Moved(Message):
        """The place in the scrollback, or its distance from the end, has changed."""

    def __init__(
        self,
        shell: AttachedShell | None = None,
        viewports: Viewports | None = None,
        predict: str = "never",
    ) -> None:
        """Views that share `viewports` take a shell's place along when it moves between them."""
        super().__init__()
        self.is_in_front = True
        self.finder = Finder(self.screen_changed)
        self._copier = Copier(lambda text: self.post_message(self.Copied(text)))
        self.shell: AttachedShell | None = None
        self.viewport: Viewport | None = None
        self._first_shell = shell
        self._predict = predict
        self._echo: LocalEcho | None = None
        self._pointer: Pointer | None = None
        self._viewports = Viewports() if viewports is None else viewports
        self._unsubscribe: Callable[[], None] = lambda: None
        self._row_strips: RowStrips | None = None
        self._strips: list[Strip] = []
        self._cursor: Offset | None = None
        self._place: tuple[int, str] | None = None
        self._planned_size: Size | None = None
        self._own_app: RawInputApp | None = None
        self._rows_above = 0
        """How many are cut off, where another window has made the shell taller than this view."""

    @property
    def _raw_app(self) -> RawInputApp:
        return cast(RawInputApp, self.app)

    def on_mount(self) -> None:
        app = self._own_app = self._raw_app
        self._pacer = FramePacer(lambda: app.guarded(self._paint), app.raw_driver.drained)
        self.show(self._first_shell)

    def on_unmount(self) -> None:
        self._own_app = None
        self._let_go()
        self._pacer.cancel()

    def _let_go(self) -> None:
        self._unsubscribe()
        self.finder.cancel()
        if self._echo:
            self._echo.close()

    def show(self, shell: AttachedShell | None, size: Size | None = None) -> None:
        """Show a shell, scrolled as it was left.

        `size` is the size that this view is about to get.
        """
        if shell is not self.shell:
            self._let_go()
            self.shell = self.viewport = self._pointer = self._echo = None
            if shell:
                self.shell, self.viewport = shell, self._viewports.of(shell)
                self._pointer = Pointer(shell, self.viewport)
                self._echo = self._local_echo(shell)
                self._unsubscribe = shell.subscribe(self)
            self._pacer.expect_echo()
        self._planned_size = size
        self.on_resize()

    def _local_echo(self, shell: AttachedShell) -> "LocalEcho | None":
        # Not needed for the first paint.
        from agentcore_tui.ui.widgets.terminal.prediction.local_echo import LocalEcho

        is_wanted = self._predict != "never"
        return LocalEcho(shell, self._predict, self.screen_changed) if is_wanted else None

    @property
    def takes_typing(self) -> bool:
        """Whether keys go to a shell: there is one, and the user is not browsing its scrollback."""
        return self.viewport is not None and self.viewport.cursor is None

    @property
    def cursor_on_screen(self) -> Offset | None:
        return None if self._cursor is None else self.content_region.offset + self._cursor

    @property
    def holds_mouse(self) -> bool:
        return bool(self._pointer and self._pointer.is_held)

    def send(self, sent: Input) -> None:
        """Pass input to the shell, and go back to following its output."""
        assert self.shell and self.viewport
        self._pacer.expect_echo()
        if not (self.viewport.is_plain or isinstance(sent, Reported)):
            self.finder.cancel()
            self.viewport.leave()
            self.screen_changed()
        if self.shell.sized_by is not self and not isinstance(sent, Reported):
            self._fit(takes_over=True)
        self.shell.send(sent)

    def take_mouse(self, mouse: Mouse, clicks: int) -> None:
        if self._pointer:
            at = Offset(mouse.x, mouse.y + self._rows_above) - self.content_region.offset
            if rows := self._pointer.handle(mouse, at, clicks):
                self._copier.start(rows)
            self.screen_changed()

    def start_browsing(self) -> None:
        if self.viewport:
            self.viewport.start_browsing()
            self.screen_changed()

    async def press_copy_key(self, key: str) -> None:
        entry, viewport = copy_keys.for_key(key), self.viewport
        if not (entry and viewport and (viewport.cursor or entry is copy_keys.LEAVE)):
            return
        was_searching = self.finder.is_searching
        if entry.direction and viewport.query and viewport.cursor:
            self.finder.start(viewport, viewport.query, viewport.cursor, entry.direction)
            await self.finder.wait_briefly()
        elif was_searching:
            self.finder.cancel()
        if entry is copy_keys.COPY:
            self._copier.start(viewport.selected_rows())
        elif entry is copy_keys.SEARCH:
            self.post_message(self.SearchWanted())
        if not (was_searching and entry is copy_keys.LEAVE):
            entry.run(viewport)
        self.screen_changed()

    async def on_key(self, event: events.Key) -> None:
        event.prevent_default().stop()
        await self.press_copy_key(event.character or event.key if event.is_printable else event.key)

    def on_resize(self) -> None:
        """Resize the shell in view. Hidden ones follow when shown, so a drag reflows only one."""
        self._fit()
        self.screen_changed()  # Another window may hold the shell at its size.

    def _fit(self, *, takes_over: bool = False) -> None:
        size = self._planned_size or self.size
        if self.shell and size.area:
            self.shell.fit(self, (size.width, size.height), takes_over=takes_over)

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._row_strips = None
        if self.is_mounted:
            self.screen_changed()

    # What the shell calls.

    def renumbered(self) -> None:
        if self.viewport:
            self.finder.renumbered(self.viewport.reader.columns)
        self.screen_changed()

    def resized(self) -> None:
        self.screen_changed()

    def screen_changed(self) -> None:
        if self.viewport and self.viewport.follow_screen_switch():
            self.finder.cancel()
        # The shell calls this from other windows' work too, where `self.app` is theirs.
        if app := self._own_app:
            is_covered = len(app.screen_stack) > 1
            self._pacer.request(is_covered=is_covered, is_in_front=self.is_in_front)

    # Painting.

    def _paint(self) -> None:
        viewport = self.viewport
        # Half a frame of a program's is never shown; the shell tells us when it is whole.
        if not self.is_running or (self.shell and self.shell.emulator.synchronized):
            return
        self._row_strips = self._row_strips or RowStrips(self._palette())
        guess = self._echo.guess if self._echo and viewport and viewport.is_plain else None
        old, self._strips = self._strips, self._row_strips.of(viewport, guess) if viewport else []
        cursor = viewport and viewport.cursor_in_view
        height = self.size.height
        self._rows_above = self._rows_to_cut(height, cursor[1] if cursor else None)
        self._strips = self._strips[self._rows_above :]
        if cursor and guess:
            cursor = guess.x, cursor[1]
        is_in_sight = cursor and cursor[0] < self.size.width
        self._cursor = (
            Offset(cursor[0], cursor[1] - self._rows_above) if cursor and is_in_sight else None
        )
        if len(old) != len(self._strips):
            self.refresh()
        elif changed := [y for y, strip in enumerate(self._strips) if strip is not old[y]]:
            self._raw_app.paint_rows(self, [y for y in changed if y < height])
        self._raw_app.raw_driver.flush()
        place = None
        if viewport and viewport.is_scrolled:
            place = viewport.lines_below, self.finder.status
        if place != self._place:
            self._place = place
            self.post_message(self.Moved())

    def _rows_to_cut(self, height: int, cursor_row: int | None) -> int:
        """Keep the cursor's row in view, and move no more than that takes."""
        if not (self.shell and height) or self.shell.sized_by is self:
            return 0
        cut = min(self._rows_above, max(len(self._strips) - height, 0))
        return cut if cursor_row is None else min(max(cut, cursor_row + 1 - height), cursor_row)

    def _palette(self) -> Palette:
        def style_of(role: str) -> Style:
            style = self.get_component_rich_style(f"terminal-view--{role}", partial=True)
            return style.without_color if self.app.no_color else Style(reverse=False) + style

        is_painted = self.background_colors[1].ansi is None
        base = Style.from_color(self.rich_style.color, self.rich_style.bgcolor)
        return Palette(base if is_painted else Style.null(), {r: style_of(r) for r in _HIGHLIGHTS})

    def render_lines(self, crop: Region) -> list[Strip]:
        # The strips are final, so Textual's borders, padding and colour filters are skipped.
        strips = map(self.render_line, crop.line_range)
        base = self._row_strips.palette.base if self._row_strips else None
        return [strip.crop_extend(crop.x, crop.right, base) for strip in strips]

    def render_line(self, y: int) -> Strip:
        if y < len(self._strips):
            return self._strips[y]
        return Strip.blank(self.size.width, self.rich_style)
