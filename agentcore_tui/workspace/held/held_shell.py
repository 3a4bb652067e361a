"""One shell that the server holds, with what follows it."""

from dataclasses import dataclass

from agentcore_tui.shell import AttachedShell
from agentcore_tui.workspace.held.captions import caption
from agentcore_tui.workspace.held.marks import Marker
from agentcore_tui.workspace.held.tracker import Tracker


@dataclass
class HeldShell:
    shell: AttachedShell
    tracker: Tracker
    marker: Marker
    saves_screen: bool
    expected_until: float = 0
    """Until then, by the monotonic clock, a script or a window is likely to come back for it."""
    detaches_after_use: bool = False

    @property
    def caption(self) -> str:
        """What a tab or a row calls it. It may be terminal text, which stays off the disk."""
        return self._doing or self.label

    @property
    def label(self) -> str:
        """What a sentence calls it. It may be terminal text too."""
        record = self.tracker.record
        if doing := self._doing:
            return f"{record.default_name} ({doing})"
        return record.name or self.shell.emulator.title.strip() or record.default_name

    @property
    def _doing(self) -> str | None:
        """Its command or its folder, unless the user has given it a name or an id."""
        record = self.tracker.record
        if record.name or record.label == record.key.shell_id:
            return None
        return caption(self.shell.emulator, shows_outcome=bool(self.marker.marks.outcome))
