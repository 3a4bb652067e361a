"""What a shell tells those who follow it."""

from agentcore_tui.model import Notice
from agentcore_tui.protocol.arrival import Arrival
from agentcore_tui.protocol.failures import Failure
from agentcore_tui.shell.inputs import Input
from agentcore_tui.terminal import Activity, Bell, ClipboardWrite, Notification

ProgramRequest = Bell | Notification | ClipboardWrite


class Subscriber:
    """Hears what a shell does. A fault in one harms neither the shell nor other subscribers."""

    @property
    def is_real_terminal(self) -> bool:
        """Whether it shows the output itself, and answers queries in the emulator's stead."""
        return False

    def input_sent(self, sent: Input) -> None:
        """Input was sent, by a view, a script or the mouse."""

    def output(self, data: bytes, *, stale: bool) -> None:
        """Bytes as they come, before the emulator has them. Stale ones must get no answers."""

    async def drained(self) -> None:
        """Return once more output can be taken. The shell reads no faster."""

    def gap(self, text: str, *, cuts_output: bool) -> None:
        """Output is missing or repeated: just here if `cuts_output`, or else a little earlier."""

    def carried_on(self) -> None:
        """The emulator now holds what the last server had."""

    def screen_changed(self) -> None:
        """The emulator has something new to show, and is between the program's frames."""

    def before_renumbering(self, up_to: int) -> None:
        """The lines before `up_to` are about to be folded afresh."""

    def renumbered(self) -> None:
        """Lines have been folded afresh, and have new numbers."""

    def resized(self) -> None:
        """The emulator has its new size."""

    def arrived(self, arrival: Arrival) -> None:
        """A connection was made. Its replay comes next."""

    def repaint_requested(self) -> None:
        """The replay is over, and the program is being made to draw again."""

    def link_changed(self) -> None:
        """The shell's `state` is another."""

    def status_changed(self) -> None:
        """The shell's state, notices, title or progress of a paste has changed."""

    def activity_changed(self, before: Activity) -> None:
        """A command has begun or ended, or the shell has reported its first prompt."""

    def requested(self, request: ProgramRequest) -> None:
        """The program wants something of the user's desktop."""

    def renewal_failed(self, failure: Failure) -> None:
        """The connection carries on, until its hour if no later try succeeds."""

    def input_abandoned(self, notice: Notice) -> None:
        """Input was lost in detaching, when the shell's own notices are no longer in view."""
