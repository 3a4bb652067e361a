"""What a client sends. A connection carries a `Hello`, one request, and then only `FollowUp`s."""

from typing import Literal

from agentcore_tui.control.wire import Message


class Hello(Message):
    """Who is calling. The server uses this login, folder and umask for the request."""

    protocol: int
    version: str
    variables: list[str]
    """Each is NAME=VALUE."""
    folder: str
    umask: int
    profile: str | None = None
    region: str | None = None
    token_command: str | None = None
    log_file: str | None = None
    can_confirm: bool = False
    can_give_secret: bool = False

    def __repr__(self) -> str:
        return "Hello(…)"  # Its variables hold credentials.


class SessionId(Message):
    target: str
    session_id: str


class ShellId(Message):
    session: SessionId
    shell_id: str


class Address(Message):
    """A target or a session as the user names it, and which shell of it is meant."""

    target: str
    session_id: str | None = None
    shell_id: str | None = None
    qualifier: str | None = None
    auth: str | None = None


# The roster.


class Find(Message):
    """Answered with the `ShellInfo` or `SessionInfo` of the one thing that has this name."""

    name: str
    what: Literal["shell", "session", "shell or session"]


class Rename(Message):
    subject: SessionId | ShellId
    name: str


class Forget(Message):
    subject: SessionId | ShellId
    yes: bool = False


class Prune(Message):
    stored: bool = False
    yes: bool = False


class Subscribe(Message):
    """Answered with `Started`, and then with an `Event` for each change."""


# Sessions.


class ListTargets(Message):
    """Answered with `Targets`."""


class Keep(Message):
    session: SessionId
    seconds: float | None = None


class TakeUpKeeping(Message):
    """Asks for nothing but what every request does: to carry on for a server that was killed."""


class LetGo(Message):
    session: SessionId


class Stop(Message):
    sessions: list[SessionId | str]
    everything: bool = False
    target: str | None = None
    qualifier: str | None = None
    yes: bool = False
    force: bool = False


class Exec(Message):
    """Answered with `Output`, and then `Finished`."""

    address: Address
    command: str
    timeout: int | None = None
    output: Literal["exact", "merged", "text"] = "exact"
    has_input: bool = False
    yes: bool = False


class Presign(Message):
    """Answered with `Url`."""

    address: Address
    seconds: int
    yes: bool = False


class CopyPath(Message):
    text: str
    session: SessionId | None = None
    """Where the path is. Without one it is read as `cp` does, which takes SESSION:PATH."""
    is_local: bool = False


class Copy(Message):
    """Answered with `CopyProgress` now and then, and last with `Copied`."""

    sources: list[CopyPath]
    destination: CopyPath
    recursive: bool = False
    yes: bool = False


class Forward(Message):
    """Answered with `Forwarded`. It lasts as long as the connection."""

    session: SessionId
    ports: list[str]
    yes: bool = False
    is_reverse: bool = False
    bind: str | None = None


class Ssh(Message):
    """One SSH connection, as `Input` one way and `Output` the other, once it has `Started`."""

    host: str


class Sync(Message):
    """Answered with `CopyProgress` now and then, and last with `Synced`."""

    source: CopyPath
    destination: CopyPath
    excludes: list[str]
    delete: bool = False
    force: bool = False
    dry_run: bool = False
    watch: bool = False
    yes: bool = False


class EndWatch(Message):
    """Ends the watching of one pair of folders, or of all that a session has."""

    session: SessionId | None = None
    folders: list[CopyPath] | None = None


class Carry(Message):
    """Answered with `Carried`."""

    session: SessionId
    action: Literal["list", "on", "off"]
    folder: str | None = None


class Extract(Message):
    """Writes a carried copy out on this computer. Answered with `Copied`."""

    session: SessionId
    destination: str
    folder: str | None = None
    older: int = 0


class Resume(Message):
    """Answered with `Resumed`."""

    session: SessionId
    yes: bool = False


class AskSetUp(Message):
    """Answered with `SetUpInfo`."""

    session: SessionId
    skips: bool = False


class Examine(Message):
    """Answered with a `Finding` for each check."""

    target: str | None = None


class Probe(Message):
    """Answered with `Probing`, and then with an `Observation` for each trial."""

    target: str
    is_long: bool = False
    yes: bool = False


# A target's agent, and its logs.


class ToolResult(Message):
    tool_id: str
    text: str


class Ask(Message):
    """Answered with each `AgentEvent` of the answer."""

    address: Address
    prompt: str | None = None
    payload: str | None = None
    tool_results: list[ToolResult] | None = None
    yes: bool = False


class ReadChat(Message):
    """Answered with each `AgentEvent` so far."""

    session: SessionId


class ReadLogs(Message):
    """Answered with each `LogLine`. The last three say where to go on after a restart."""

    address: Address
    seconds: float
    follow: bool = False
    start_ms: int | None = None
    seen_ids: list[str] | None = None
    seen_times: list[int] | None = None


class ListRecent(Message):
    """Answered with each `RecentSession`."""

    address: Address
    seconds: float


class Describe(Message):
    """Answered with `TargetDescription`."""

    address: Address


AgentRequest = Ask | ReadChat | ReadLogs | ListRecent | Describe


# Shells.


class NewShell(Message):
    """Answered with `ShellInfo`."""

    address: Address
    name: str | None = None
    yes: bool = False
    cwd: str | None = None
    variables: list[str] | None = None
    """Each is NAME=VALUE."""
    sets_up: bool = True


class Run(Message):
    """Answered with `Started` once it is typed, then `Output`, and then `Finished`."""

    shell: ShellId
    command: str
    deadline: float | None = None
    """In seconds since the epoch."""
    is_plain: bool = False


class RunProgress(Message):
    tag: str
    held: str
    has_started: bool
    had_gap: bool


class ResumeRun(Message):
    """Goes on with a `Run` after a restart. Only a server writes one."""

    run: Run
    after: str
    progress: RunProgress
    gap: str | None = None
    unfinished_text: str = ""
    status: int | None = None
    """Set if the command ended while the last server was detaching."""


class Send(Message):
    shell: ShellId
    text: str
    keys: list[str]


class Capture(Message):
    """Answered with `Output`."""

    shell: ShellId
    scrollback: bool = False
    styled: bool = False


class AwaitPrompt(Message):
    shell: ShellId


class AwaitAttention(Message):
    """Answered with `Awaited`."""

    shell: ShellId


class Follow(Message):
    """Answered with `Started`, and then with `Output`, `Gap`, `Resized` and `Finished`."""

    shell: ShellId
    first: Literal["nothing", "screen", "scrollback"] = "nothing"
    """What `Started` holds of the text so far."""
    after: str | None = None
    """After a restart: the id of the server whose last output this is to follow."""


class Detach(Message):
    shell: ShellId


class Kill(Message):
    shell: ShellId
    yes: bool = False


# Terminals.


class SidePlace(Message):
    """The pane that a window has open beside a session's shells."""

    session: SessionId
    kind: Literal["agent", "logs"]
    has_keys: bool = False
    is_zoomed: bool = False
    draft: str = ""


class Layout(Message):
    """A window's place, which it takes up again after a restart."""

    front: ShellId | None
    panes: list[ShellId]
    places: list[str]
    side_panes: list[SidePlace] | None = None


class Window(Message):
    """Runs the app on the caller's terminal. Answered with `Finished`."""

    columns: int
    rows: int
    address: Address | None = None
    layout: Layout | None = None
    has_terminal: bool = True


class Attach(Message):
    """Passes one shell to the caller's terminal. Answered with `Finished`."""

    columns: int
    rows: int
    address: Address
    has_terminal: bool = True
    yes: bool = False
    after: str | None = None
    """After a restart: the id of the server whose last output this is to follow."""


# The server. Every version understands these.


class AskStatus(Message):
    """Answered with `ServerStatus`."""


class ListHeldShells(Message):
    """Answered with `HeldShellList`. It needs no login, and keeps no idle server running."""


class ShutDown(Message):
    pass


class GiveWay(Message):
    """A new server asks for all that this one holds, which then exits."""


RosterRequest = Find | Rename | Forget | Prune | Subscribe
SessionRequest = ListTargets | Keep | TakeUpKeeping | LetGo | Stop | Exec | Presign
TransferRequest = Copy | Forward | Ssh | Sync | EndWatch | Carry | Extract | Resume | AskSetUp
ShellRequest = (
    NewShell
    | Run
    | ResumeRun
    | Send
    | Capture
    | AwaitPrompt
    | AwaitAttention
    | Follow
    | Detach
    | Kill
)
ServerRequest = AskStatus | ListHeldShells | ShutDown | GiveWay
CommandRequest = (
    RosterRequest
    | SessionRequest
    | TransferRequest
    | ShellRequest
    | AgentRequest
    | Examine
    | Probe
    | Attach
)
WorkRequest = CommandRequest | Window
Request = WorkRequest | ServerRequest


# What a client sends while its request runs.


class Answer(Message):
    """The answer to a question. None declines."""

    text: str | None = None


class Cancel(Message):
    """The user has interrupted. The server tidies up, and ends the request."""


class Input(Message):
    """Keys from a terminal, or the answer to `InputWanted`, where no bytes are the end."""

    data: bytes = b""
    problem: str | None = None


class Resize(Message):
    columns: int
    rows: int
    was_stopped: bool = False
    """The client was stopped, and others may have done anything to its screen meanwhile."""


class Seen(Message):
    """The terminal shows what asked for a receipt, and all that was typed before has been sent."""


class ClipboardImage(Message):
    """The answer to `ReadImage`: a PNG, or why there is none."""

    data: bytes = b""
    problem: str | None = None


FollowUp = Answer | Cancel | ClipboardImage | Input | Resize | Seen
