"""What happened in a shell while nobody was looking at it."""

from collections.abc import Callable
from dataclasses import dataclass

from agentcore_tui.model import Notice
from agentcore_tui.shell import AttachedShell, ProgramRequest, Subscriber
from agentcore_tui.terminal import ClipboardWrite, Notification
from agentcore_tui.text import printable


@dataclass
class Marks:
    """Whoever shows the shell clears them. They go along in a handover."""

    has_new_output: bool = False
    needs_attention: bool = False


@dataclass
class Marker(Subscriber):
    shell: AttachedShell
    marks: Marks
    is_in_view: Callable[[], bool]
    on_change: Callable[[], None]

    def output(self, data: bytes, *, stale: bool) -> None:
        if not (self.marks.has_new_output or self.is_in_view() or self.shell.is_repainting):
            self.marks.has_new_output = True
            self.on_change()

    def requested(self, request: ProgramRequest) -> None:
        if isinstance(request, Notification):
            self.shell.tell(Notice(f"Program says: {printable(request.text)}"))
        if not isinstance(request, ClipboardWrite):
            self.marks.needs_attention = not self.is_in_view()
            self.on_change()
