"""The last screen of the shell under the sidebar's cursor. Showing it connects nothing."""

from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from agentcore_tui.model import ShellKey
from agentcore_tui.terminal import Emulator, Pen
from agentcore_tui.ui.state import WindowState
from agentcore_tui.ui.widgets.sidebar.rows import FoundShellRow, ShellRow
from agentcore_tui.ui.widgets.sidebar.sidebar import Sidebar
from agentcore_tui.ui.widgets.terminal.strips import segments_of

_Line = list[tuple[str, Pen]]
_NO_SCREEN = " Its screen is not held here."


class Preview(Widget):
    """Draws that screen over the panes, which keep their size."""

    def __init__(self, state: WindowState, sidebar: Sidebar) -> None:
        super().__init__()
        self.display = False
        self._state = state
        self._sidebar = sidebar
        self._lines: list[_Line] = []
        self._saved: tuple[ShellKey, Emulator | None] | None = None

    def sync(self) -> None:
        key = self._wanted
        self.display = key is not None
        if key is None:
            self._saved = None
        elif (lines := self._lines_of(key)) != self._lines:
            self._lines = lines
            self.refresh()

    def on_resize(self) -> None:
        self.sync()

    @property
    def _wanted(self) -> ShellKey | None:
        row = self._sidebar.cursor if self._sidebar.has_focus_within else None
        if not isinstance(row, ShellRow | FoundShellRow):
            return None
        tab = self._state.tabs.find(row.shell)
        # A sidebar that is not docked hides the start of every line in the panes.
        is_in_sight = tab in self._state.tabs.visible and self.screen.has_class("-docked")
        return (
            None if is_in_sight or not self._state.workspace.roster.shell(row.shell) else row.shell
        )

    def _lines_of(self, key: ShellKey) -> list[_Line]:
        workspace, (width, height) = self._state.workspace, self.size
        name = "".join(filter(str.isprintable, workspace.shells.label_of(key)))
        title = [(f"┄ Preview of {name} ", Pen(bold=True)), ("┄" * width, Pen(dim=True))]
        if not (screen := self._screen_of(key)):
            return [title, [], [(_NO_SCREEN, Pen(dim=True))]]
        numbers = range(screen.top_line, screen.top_line + screen.rows)
        end = max((number + 1 for number in numbers if screen.line_text(number)), default=0)
        return [title, *map(screen.runs, range(max(numbers.start, end - height + 1), end))]

    def _screen_of(self, key: ShellKey) -> Emulator | None:
        workspace = self._state.workspace
        if (shell := workspace.shells.find(key)) and shell.has_screen:
            return shell.emulator
        if not self._saved or self._saved[0] != key:
            self._saved = key, workspace.core.screens.last_screen(key, workspace.caller.size)
        return self._saved[1]

    def render_lines(self, crop: Region) -> list[Strip]:
        # As in a pane, Textual's colour filters are skipped.
        is_painted = self.background_colors[1].ansi is None
        colors = Style.from_color(self.rich_style.color, self.rich_style.bgcolor)
        base = colors if is_painted else Style.null()
        lines = (self._lines[y] if y < len(self._lines) else [] for y in crop.line_range)
        strips = (Strip(segments_of(line, base)) for line in lines)
        return [strip.crop_extend(crop.x, crop.right, base) for strip in strips]
