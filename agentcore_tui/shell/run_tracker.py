"""Following the command that a `run` has typed, from its echo to its end mark."""

from typing import Protocol

from agentcore_tui.protocol import hiding, prompts
from agentcore_tui.protocol.run_reader import RunReader
from agentcore_tui.shell.pump import OutputQueue
from agentcore_tui.shell.run_echo import RunEcho


class PassOn(Protocol):
    def __call__(self, data: bytes, *, stale: bool) -> None: ...


class RunTracker:
    """Picks a command's output from a shell's, which goes through `take_output` to `pass_on`."""

    def __init__(self, pass_on: PassOn, queue: OutputQueue) -> None:
        self._pass_on = pass_on
        self._queue = queue
        self.reader: RunReader | None = None
        self.echo = RunEcho(self.take_output)
        self.answers_queries = True
        """False during a run: the terminal would echo an answer into its output, or leave it for
        the next command."""

    def begin(self, command: bytes, tag: str) -> None:
        self.echo.expect(command, tag)
        self.follow(RunReader(tag))

    def follow(self, reader: RunReader | None) -> None:
        self.reader, self.answers_queries = reader, not reader

    def forget(self) -> None:
        """Stop following it. Queries are answered again after the output that has come so far."""
        if self.reader:
            self.reader = None
            self._queue.then(self._answer_again)

    def note_gap(self) -> None:
        if self.reader:
            self.reader.note_gap()

    def ended_before_prompt(self, data: bytes) -> bytes:
        """Add the end mark of a run that has replaced its shell, ahead of the new one's prompt."""
        if not self.reader:
            return data
        at = hiding.prompt_start(data)
        return data[:at] + prompts.end_mark(self.reader.tag) + data[at:]

    def take_output(self, data: bytes, *, stale: bool = False) -> None:
        if not (reader := self.reader):
            self._pass_on(data, stale=stale)
            return
        reader.feed(data)
        self._pass_on(data[: len(data) - len(reader.rest)], stale=stale)
        if reader.is_over:
            self.forget()
            self._pass_on(reader.rest, stale=stale)

    def _answer_again(self) -> None:
        self.answers_queries = True
