"""One shell: a terminal that outlives the connections that hold it."""

import codecs
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from agentcore_tui.local import frames
from agentcore_tui.local.backlog import Backlog
from agentcore_tui.local.context import Context
from agentcore_tui.local.frames import CloseCode
from agentcore_tui.local.terminal import Terminal

# Small, so that Ctrl+C during a flood has little output queued in front of its effect.
_MOST_UNSENT_BYTES = 32 * 1024


class Holder(Protocol):
    """The connection that a shell is attached to."""

    opened_at: float

    def wake(self) -> None: ...

    def inject(self, message: bytes | str) -> None: ...

    def close(self, code: int, reason: str = "") -> None: ...

    def finish(self, last_message: bytes, code: int) -> None: ...


class Host(Protocol):
    """The VM that a shell runs in."""

    session_id: str
    home: Path

    def note_activity(self) -> None: ...

    def review(self) -> None: ...

    def forget(self, shell: "Shell") -> None: ...


class Shell:
    def __init__(self, context: Context, host: Host, shell_id: str) -> None:
        self._context = context
        self.host = host
        self.id = shell_id
        self.holder: Holder | None = None
        self.backlog = Backlog()
        self.bytes_received = 0
        self.detached_at = 0.0
        decoder = codecs.getincrementaldecoder("utf-8")
        self._decoders = {way: decoder(errors="replace") for way in ("input", "output")}
        self.terminal = Terminal(host.home, self._take_output, self._exited)
        self.record("shell_started")

    def record(self, kind: str, detail: str = "") -> None:
        self._context.journal.record(kind, self.host.session_id, self.id, detail)

    def attach(self, holder: Holder, method: str) -> None:
        if self.holder is not None:
            replaced, self.holder = self.holder, None
            self.record("taken_over")
            replaced.close(CloseCode.TAKEN_OVER, "Another client attached")
        settings = self._context.settings
        self.backlog.rewind(settings.replay_bytes if settings.replay_seen_output else 0)
        self.holder = holder
        self.record("attached", method)
        self.host.note_activity()
        self.host.review()

    def detach(self, holder: Holder) -> None:
        if self.holder is not holder:
            return
        self.holder = None
        self.detached_at = self._context.clock.monotonic()
        self.record("detached")
        if self._context.settings.pings_count_as_activity:
            self.host.note_activity()
        self.regulate_output()

    def type(self, data: bytes) -> None:
        self.bytes_received += len(data)
        self.host.note_activity()
        self.terminal.write(self._as_carried(data, "input"))

    def regulate_output(self) -> None:
        behind = self.holder is not None and self.backlog.unsent >= _MOST_UNSENT_BYTES
        self.terminal.pause_output(behind)

    def end(self, last_message: bytes = frames.CLOSE, code: int = CloseCode.NORMAL) -> None:
        """Kill the shell and its jobs. A client gets the remaining output, then `last_message`."""
        self.terminal.kill()
        holder, self.holder = self.holder, None
        if holder is not None:
            holder.finish(last_message, code)
        self.host.forget(self)

    def _as_carried(self, data: bytes, way: str) -> bytes:
        """Replace what is not UTF-8, if the service is set to take this way's bytes for text."""
        if self._context.settings.changed_bytes in (way, "both"):
            return self._decoders[way].decode(data).encode()
        return data

    def _take_output(self, data: bytes) -> None:
        settings = self._context.settings
        attached = self.holder is not None
        self.backlog.append(
            self._as_carried(data, "output"), keep=settings.replay_bytes, attached=attached
        )
        if attached or settings.detached_output_counts_as_activity:
            self.host.note_activity()
        if self.holder is not None:
            self.holder.wake()
            self.regulate_output()

    def _exited(self, returncode: int) -> None:
        self.record("exited", str(frames.shell_exit_code(returncode)))
        self.end(frames.exit_status(returncode))


@dataclass(frozen=True)
class ShellView:
    """A live, read-only look at a shell."""

    _shell: Shell

    @property
    def attached(self) -> bool:
        return self._shell.holder is not None

    @property
    def pid(self) -> int:
        return self._shell.terminal.family.pid

    @property
    def size(self) -> tuple[int, int]:
        """Columns and rows."""
        return self._shell.terminal.size

    @property
    def bytes_received(self) -> int:
        return self._shell.bytes_received

    @property
    def bytes_produced(self) -> int:
        return self._shell.backlog.produced
