"""What a server passes to its successor. These may gain fields with defaults, and lose none."""

from typing import Literal

from agentcore_tui.control.agent_replies import AgentEvent
from agentcore_tui.control.requests import Hello, RunProgress, SessionId, ShellId
from agentcore_tui.control.wire import Message


class CarriedServer(Message):
    server_id: str


class CarriedFollowers(Message):
    """How many clients will come back for the output that follows the last server's."""

    count: int


class CarriedKeys(Message):
    """What an MFA code has bought."""

    digest: str
    access_key: str
    secret_key: str
    token: str | None
    expires_at: float


class CarriedSession(Message):
    session: SessionId
    login: Hello


class CarriedForward(Message):
    """A forward that a window began."""

    session: SessionId
    local: int
    remote: int
    login: Hello
    host: str = "localhost"


class CarriedWatch(Message):
    """A `sync --watch`. Its paths are absolute."""

    session: SessionId
    here: str
    there: str
    is_upload: bool
    excludes: list[str]
    deletes: bool
    login: Hello


class CarriedSetUp(Message):
    """A set-up that has ended. `data` is its output."""

    session: SessionId
    state: Literal["none", "running", "done", "skipped", "failed"]
    problem: str | None
    data: bytes = b""


class CarriedChat(Message):
    """A conversation with an agent. No answer is under way, since a restart waits for those."""

    session: SessionId
    events: list[AgentEvent]
    dropped: int
    draft: str
    attention: str | None
    since: float
    seconds: int | None


class CarriedNotice(Message):
    text: str
    level: int


class CarriedInput(Message):
    """When a shell was last typed into, and how many prompts and commands it had shown by then."""

    at: float
    prompts: int
    commands: int
    ends_line: bool
    is_one_line: bool


class CarriedQuestion(Message):
    text: str
    line: str
    takes_enter: bool
    is_secret: bool
    is_untold: bool


class CarriedShell(Message):
    """A shell. `data` is its emulator's state, and then its last `tail_length` bytes of output."""

    shell: ShellId
    is_open: bool
    phase: str
    tail_length: int
    asked_at: float
    typed_at: float
    contact_at: float | None
    data: bytes = b""
    why_not_connected: list[str] | None = None
    exit_status: int | None = None
    exit_signal: str | None = None
    possible_loss: str | None = None
    has_screen: bool = True
    has_all_output: bool = False
    service_confirms: bool = True
    service_echoes: bool = False
    was_left_cleanly: bool = False
    last_input: CarriedInput | None = None
    run: RunProgress | None = None
    notices: list[CarriedNotice] | None = None
    attention: str | None = None
    unread_since: float | None = None
    saves_screen: bool = False
    marked_at: float = 0
    question: CarriedQuestion | None = None
    entered_on: int | None = None
    is_answered: bool = False
    awaits_keys: bool = False
    wants_set_up: bool = False
    marked_status: int | None = None
    marked_seconds: int | None = None
