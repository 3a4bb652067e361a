"""An agent's events and its logs as a command prints them. Their text is never a command."""

import contextlib
import json
import sys
from datetime import datetime

from agentcore_tui.cli.printing.lines import ReaderLeftError, print_line, say, write
from agentcore_tui.control.agent_replies import AgentEvent, LogLine
from agentcore_tui.control.agent_words import token_counts, tool_summary
from agentcore_tui.errors import UserError
from agentcore_tui.text import counted, printable, printable_lines


def print_event_as_json(event: AgentEvent) -> None:
    fields = {name: value for name, value in event.as_dict().items() if value not in (None, "")}
    print_line(json.dumps(fields))


class AnswerPrinter:
    """Prints what the agent says to stdout as it comes, and what it does to stderr."""

    def __init__(self, *, is_history: bool = False) -> None:
        self._is_history = is_history
        self._open_stream: str | None = None
        """The one whose last line has not been ended."""
        self._usages: list[AgentEvent] = []

    def print(self, event: AgentEvent) -> None:
        match event.kind:
            case "text":
                self._write("stdout", event.text)
            case "reasoning":
                self._write("stderr", event.text)
            case "usage":
                self._usages.append(event)
            case _:
                self.end_line()
                self._print_line(event)

    def say(self, notice: str) -> None:
        with contextlib.suppress(UserError, ReaderLeftError):
            self.end_line()
        say(notice)

    def _print_line(self, event: AgentEvent) -> None:
        match event.kind:
            case "prompt" if self._is_history:
                print_line("> " + printable_lines(event.text).replace("\n", "\n> "))
            case "data":
                print_line(printable_lines(event.text))
            case "tool":
                say(printable(f"▸ {event.name}  {tool_summary(event)}"))
            case "tool_result":
                size = counted(len(event.text.splitlines()), "line")
                say(printable(f"{'✗' if event.failed else '✓'} {event.name or 'tool'}  {size}"))
            case "hook":
                say(printable(f"hook {event.name}  {event.text}"))
            case "end":
                for line in token_counts(self._usages), event.text if self._is_history else "":
                    if line:
                        say(line)
                self._usages = []

    def _write(self, stream: str, text: str) -> None:
        if self._open_stream != stream:
            self.end_line()
        encoding = getattr(getattr(sys, stream), "encoding", "utf-8")
        write(stream, printable_lines(text).encode(encoding, errors="replace"))
        self._open_stream = None if text.endswith("\n") else stream

    def end_line(self) -> None:
        stream, self._open_stream = self._open_stream, None
        if stream:
            write(stream, b"\n")


def print_log_line(line: LogLine) -> None:
    at = datetime.fromisoformat(line.time).astimezone().strftime("%Y-%m-%d %H:%M:%S")
    # Indented, so that a message cannot pass for several.
    text = printable_lines(line.text).replace("\n", "\n    ")
    print_line(f"{at} {'[shared] ' if line.shared else ''}{text}")
