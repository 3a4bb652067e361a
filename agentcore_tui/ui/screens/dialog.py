"""What every dialog has in common."""

from collections.abc import Awaitable, Callable
from importlib.resources import files
from typing import ClassVar, NamedTuple, TypeAlias, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.geometry import Offset, Region, Size
from textual.screen import ModalScreen
from textual.strip import Strip

from agentcore_tui.ui.compositing import LeanPainting, lines_behind
from agentcore_tui.ui.content import plain
from agentcore_tui.workspace.outcomes import Outcome

T = TypeVar("T")

CANCEL_KEYS = ("escape", "ctrl+c")


Response: TypeAlias = "Outcome | Dialog[Step] | Awaitable[Response] | None"
"""What an action or an answer comes to, for the window to present."""
Step: TypeAlias = Callable[[], Response]


class Choice(NamedTuple):
    label: str
    run: Step
    key: str = ""
    detail: str = ""


class _Box(Vertical):
    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        # Textual would measure in no room at all, and so ignore a child's `max-height` in `vh`.
        return self.arrange(Size(width, container.height)).total_region.height


class Dialog(LeanPainting, ModalScreen[T | None]):
    """A titled box. It is dismissed with its answer, or with None if the user cancels."""

    STYLES = files(__package__).joinpath("dialogs.tcss").read_text(encoding="utf-8")
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(",".join(CANCEL_KEYS), "cancel", priority=True)
    ]

    must_be_seen = False
    """Whether it takes no answer that was typed before it was on the screen."""
    takes_text = False
    """Whether one Enter right behind a paste, as a password manager sends it, counts."""

    def __init__(self, title: str, *, classes: str | None = None) -> None:
        super().__init__(classes=classes)
        self._box = _Box(classes="box")
        self._box.border_title = plain(title)

    def place_at(self, pointer: Offset) -> None:
        """Open just below the pointer, or as near to that as the window allows."""
        self._box.absolute_offset = pointer + Offset(0, 1)
        self.add_class("-at-pointer")

    def compose(self) -> ComposeResult:
        with self._box:
            yield from self.compose_body()

    def compose_body(self) -> ComposeResult:
        raise NotImplementedError

    @property
    def is_laid_out(self) -> bool:
        return bool(self._box.region)

    def render_lines(self, crop: Region) -> list[Strip]:
        """Show what is around the box as it is. NO_COLOR leaves a shell's colours alone."""
        return lines_behind(self, crop)

    def action_cancel(self) -> None:
        self.dismiss(None)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:  # Outside the box.
            self.action_cancel()
