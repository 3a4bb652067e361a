"""What the server sends. It begins with a `Greeting`, and ends with `Done` or one of its kin."""

from typing import Literal

from agentcore_tui.control.agent_replies import AgentResult
from agentcore_tui.control.wire import Message


class Greeting(Message):
    """The request has been taken. If a connection ends without one, nothing was done."""

    version: str


class Working(Message):
    """Sent now and then, so that a long wait can be told from a server that has hung."""


class Note(Message):
    """Something to tell the user."""

    text: str
    level: int = 0


class Question(Message):
    """Going on would cost something. Answered with `Answer`."""

    title: str
    body: list[str]
    label: str


class SecretQuestion(Message):
    """An MFA code or a bearer token is needed. Answered with `Answer`."""

    title: str
    explanation: str


class InputWanted(Message):
    """Answered with `Input`."""


# The last message.


class Done(Message):
    pass


class Failed(Message):
    cause: str
    """The name of a class in `errors`."""
    text: str


class Restarting(Message):
    """The client is to connect again, and send these bytes as its request."""

    data: bytes = b""


# Results.


class ShellInfo(Message):
    """A shell, with the fields of `ls --json`."""

    target: str
    session_id: str
    shell_id: str
    name: str
    state: str
    since: str
    probably_gone: bool
    kept: bool
    doubt: str | None
    note: str | None
    session_name: str
    qualifier: str | None
    profile: str | None
    region: str
    # The rest are None unless a running server holds the shell.
    command: str | None = None
    """The command that is running."""
    cwd: str | None = None
    last_status: int | None = None
    """Of the last command that ended."""
    attention: str | None = None
    question: str | None = None
    """What it asks, if that is why it needs you."""


class HeldShellList(Message):
    shells: list[ShellInfo]


class SessionInfo(Message):
    """A session, with the fields of `sessions --json`."""

    name: str
    target: str
    session_id: str
    state: str
    shells: int
    uptime_seconds: int | None
    idle_seconds: int | None
    kept: bool
    kept_until: str | None
    attention: str | None
    qualifier: str | None
    profile: str | None
    region: str


class TargetInfo(Message):
    """A harness or a runtime, with the fields of `targets --json`."""

    name: str
    kind: str
    status: str
    arn: str


class Targets(Message):
    targets: list[TargetInfo]
    problem: str | None = None
    """Why one kind is missing."""


class ServerStatus(Message):
    """The running server, with the fields of `server status --json`."""

    pid: int
    version: str
    uptime_seconds: int
    socket: str
    windows: int
    shells: int
    """How many are connected, or on their way."""
    kept_sessions: int
    unread_shells: int
    copies: int
    forwards: int
    ssh_connections: int = 0
    watches: int = 0


class Event(Message):
    """A change. `text` is the new state, the mark of attention, or the notice."""

    kind: Literal["shell", "session", "attention", "notice"]
    text: str | None
    session: str | None = None
    session_id: str | None = None
    shell: str | None = None
    shell_id: str | None = None


class Awaited(Message):
    """Why a shell is worth a look: `attention` is "needs you" or "finished"."""

    attention: str
    question: str | None = None


class Started(Message):
    """What follows is live, or a run has been typed. `data` is any emulator's state asked for."""

    data: bytes = b""


class Output(Message):
    data: bytes = b""
    stream: Literal["stdout", "stderr"] = "stdout"


class Gap(Message):
    """Output is missing or repeated here."""

    text: str


class Linked(Message):
    """The shell's connection has gone or come back. While it is gone, silence means nothing."""

    is_up: bool


class Resized(Message):
    columns: int
    rows: int


class Finished(Message):
    """A command, a shell or a window has ended."""

    exit_code: int | None = None
    problem: str | None = None
    """Why the status or the output is not simply the command's own."""
    timed_out: bool = False
    ended_shell: bool = False
    """A `run` took its shell with it, as `exit` and `set -e` do."""


class Url(Message):
    url: str


class CopyProgress(Message):
    """How far a copy has got. `total_bytes` is None until everything has been listed."""

    done_files: int
    total_files: int
    done_bytes: int
    total_bytes: int | None


class Copied(Message):
    files: int
    size: int
    """In bytes."""
    paths: list[str]
    """Where each source went."""


class Conflict(Message):
    """A path that a sync left alone, and why."""

    path: str
    reason: str


class Synced(Message):
    """What a sync did, or would do. Its paths start from the folder."""

    copied: list[str]
    deleted: list[str]
    conflicts: list[Conflict]
    problems: list[str]
    """What could not be read or written, in sentences."""
    size: int
    """Of what was copied, in bytes."""


class CarriedCopy(Message):
    made_at: str
    files: int
    size: int


class CarriedFolder(Message):
    folder: str
    is_on: bool
    age_seconds: int | None
    """How long ago the latest copy was known to match the VM."""
    copies: list[CarriedCopy]
    """The latest comes first."""
    skipped: list[str]
    problem: str | None


class Carried(Message):
    folders: list[CarriedFolder]


class Resumed(Message):
    was_running: bool
    shells: list[str]
    folders: list[str]
    missing: list[str]
    """What did not come back, in sentences."""


class SetUpInfo(Message):
    state: Literal["none", "running", "done", "skipped", "failed"]
    output: str
    problem: str | None


class ForwardedPort(Message):
    """`local` is the port on this computer's side and `remote` the VM's, whichever listens."""

    local: int
    remote: int
    description: str = ""
    """Where it listens and where that leads, as `forward` prints it."""


class Forwarded(Message):
    ports: list[ForwardedPort]


class Finding(Message):
    """One check of `doctor`."""

    check: str
    status: Literal["ok", "skipped", "warning", "failed"]
    detail: str
    fix: str = ""


class Probing(Message):
    kind: str
    region: str


class Observation(Message):
    """What the probe saw. A `value` of None is unknown, and `note` says why."""

    name: str
    """The local service has a setting of this name."""
    value: bool | int | None
    note: str = ""


# For a client that is a terminal.


class EnterTerminal(Message):
    """Make the terminal raw, and relay its input and its size."""


class Draw(Message):
    data: bytes = b""
    wants_receipt: bool = False


class SetUndo(Message):
    """What would put the terminal's modes back, should the server die."""

    data: bytes = b""


class StopReading(Message):
    """Leave further input in the terminal. Answered with `Seen`."""


class InputEnded(Message):
    """The server took this many bytes of input in all. The rest are for the next server."""

    taken: int


class LeaveTerminal(Message):
    """Give the terminal its old settings back."""


class CopyText(Message):
    """Put text on the desktop's clipboard. Answered with `Answer`, which is None if it failed."""

    text: str


class ReadImage(Message):
    """Read the image on the desktop's clipboard. Answered with `ClipboardImage`."""


class OpenLink(Message):
    url: str


TerminalReply = (
    EnterTerminal
    | Draw
    | SetUndo
    | StopReading
    | InputEnded
    | LeaveTerminal
    | CopyText
    | ReadImage
    | OpenLink
)
Result = (
    ShellInfo
    | SessionInfo
    | Targets
    | ServerStatus
    | Event
    | Awaited
    | Started
    | Output
    | Gap
    | Linked
    | Resized
    | Finished
    | Url
    | CopyProgress
    | Copied
    | Synced
    | Carried
    | Resumed
    | SetUpInfo
    | Forwarded
    | Finding
    | Probing
    | Observation
    | InputWanted
    | AgentResult
)
Ending = Done | Failed | Restarting
Reply = Greeting | Working | Note | Question | SecretQuestion | Result | TerminalReply | Ending
