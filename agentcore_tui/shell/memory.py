"""All that a process knows of a shell, to be handed to another."""

from typing import NamedTuple

from agentcore_tui.protocol.arrival import Arrival
from agentcore_tui.protocol.output_stream import OutputStream
from agentcore_tui.protocol.run_reader import RunReader
from agentcore_tui.shell.backlog import Backlog
from agentcore_tui.shell.notices import NoticeBoard
from agentcore_tui.shell.prompt_watch import PromptWatch


class ShellMemory(NamedTuple):
    emulator: bytes
    stream: OutputStream
    last_arrival: Arrival | None
    notices: NoticeBoard
    prompt_watch: PromptWatch
    backlog: Backlog
    paste_may_be_open: bool
    run: RunReader | None
