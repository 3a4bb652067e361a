"""Targets, ids and the records that the roster keeps."""

import re
import secrets
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from functools import lru_cache

from agentcore_tui.errors import UserError
from agentcore_tui.text import printable, trimmed


class Kind(StrEnum):
    HARNESS = "harness"
    RUNTIME = "runtime"


class Auth(StrEnum):
    SIGV4 = "sigv4"
    PRESIGNED = "presigned"
    BEARER = "bearer"


DEFAULT_ENDPOINT = "DEFAULT"

_REGION = r"[a-z]{2,4}(?:-[a-z]+)+-\d+"
_ARN = re.compile(
    rf"arn:(?P<partition>aws[a-z-]*):bedrock-agentcore:(?P<region>{_REGION}):(?P<account>\d{{12}}):"
    r"(?P<kind>harness|runtime)/(?P<id>[\w-]+)(?:/(?P=kind)-endpoint/(?P<qualifier>[\w-]+))?",
    re.ASCII,
)


@dataclass(frozen=True)
class Arn:
    partition: str
    region: str
    account: str
    kind: Kind
    resource_id: str

    def __str__(self) -> str:
        return (
            f"arn:{self.partition}:bedrock-agentcore:{self.region}:{self.account}:"
            f"{self.kind}/{self.resource_id}"
        )

    @property
    def name(self) -> str:
        return re.sub(r"-[a-zA-Z0-9]{10}$", "", self.resource_id)


@lru_cache(maxsize=1024)
def parse_arn(text: str) -> tuple[Arn, str | None]:
    """The target that an ARN names, and the qualifier if it is an endpoint's ARN."""
    match = _ARN.fullmatch(trimmed(text))
    if not match:
        raise UserError(
            f"'{printable(text)}' is not a harness or runtime ARN. Expected "
            "arn:aws:bedrock-agentcore:REGION:ACCOUNT:harness/NAME-ID or …:runtime/NAME-ID."
        )
    arn = Arn(
        match["partition"], match["region"], match["account"], Kind(match["kind"]), match["id"]
    )
    return arn, match["qualifier"]


def _checked(text: str, pattern: str, what: str, rule: str) -> str:
    value = trimmed(text)
    if not re.fullmatch(pattern, value, re.ASCII):
        raise UserError(f"'{printable(text)}' is not a valid {what}. {rule}")
    return value


def parse_session_id(text: str) -> str:
    rule = f"Use 33 to 256 ASCII characters and no spaces; this has {len(trimmed(text))}."
    return _checked(text, r"[!-~]{33,256}", "session id", rule)


def parse_shell_id(text: str) -> str:
    return _checked(text, r"[\w-]{1,128}", "shell id", "Use 1 to 128 letters, digits, _ or -.")


def parse_qualifier(text: str) -> str:
    return _checked(text, r"[\w-]+", "qualifier", "Give an endpoint's name, such as DEFAULT.")


def parse_region(text: str) -> str:
    return _checked(text.lower(), _REGION, "region", "Give one such as us-west-2.")


def parse_duration(text: str) -> float:
    """Seconds, from text such as `4h`, `90m` or `1h 30m`."""
    units = "d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?"
    part = rf"(\d{{1,6}}(?:\.\d+)?)\s*({units})"
    rule = "Give a number and its unit, such as 4h, 90m or 1h30m."
    value = _checked(text.lower(), rf"(?:{part}\s*)+", "duration", rule)
    seconds = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
    return sum(float(number) * seconds[unit[0]] for number, unit in re.findall(part, value))


def new_session_id() -> str:
    return str(uuid.uuid4())


def new_shell_id() -> str:
    return f"tui-{secrets.token_hex(6)}"


@dataclass(frozen=True)
class Target:
    arn: Arn
    name: str
    status: str


@dataclass(frozen=True)
class Lifecycle:
    """When the service stops a target's microVMs. The defaults are the service's."""

    idle_seconds: float = 900
    lifetime_seconds: float = 28_800
    assumed: bool = True


@dataclass(frozen=True)
class Storage:
    """What of a session may outlive its VM, and is reached only by the session's id."""

    mounts: tuple[str, ...] = ()
    has_volumes: bool = False
    """A capacity provider keeps an instance and its volumes after the session is stopped."""


@dataclass(frozen=True)
class TargetDetails:
    status: str
    takes_jwt: bool
    lifecycle: Lifecycle
    storage: Storage


@dataclass(frozen=True)
class TargetSetup:
    """How a target is set up, with nothing in it that could be a secret."""

    details: TargetDetails
    version: str | None
    runtime_id: str | None
    model: str | None
    tools: tuple[str, ...]
    allowed_tools: tuple[str, ...]
    image: str | None
    authorizer: str
    variable_names: tuple[str, ...]


@dataclass(frozen=True)
class SessionKey:
    arn: Arn
    session_id: str


@dataclass(frozen=True)
class ShellKey:
    session: SessionKey
    shell_id: str


@dataclass(frozen=True)
class SessionRecord:
    key: SessionKey
    used_at: float
    qualifier: str | None = None
    name: str | None = None
    profile: str | None = None
    """None stands for keys in the environment."""
    endpoint: str | None = None
    auth: Auth | None = None
    """This and the endpoint are settled just before the first connection."""
    joined: bool = False
    """The VM may be older than `vm_started_at`."""
    vm_started_at: float | None = None
    """The latest that the VM can have started."""
    active_at: float | None = None
    """When this machine last had a connection to the VM, or a command running in it."""
    stopped: bool = False
    idle_seconds: float = Lifecycle.idle_seconds
    lifetime_seconds: float = Lifecycle.lifetime_seconds
    lifecycle_assumed: bool = True
    stopping_at: float | None = None
    """When a request to stop it, whose outcome is not yet known, was made."""
    storage: Storage | None = None
    """None until the target has been read."""
    replay_repeats: bool | None = None
    """Whether a replay holds output that was already received. None until that is learnt."""
    vm_likely_started_at: float | None = None
    """The VM's earlier start, unless it was replaced while nothing of ours was attached."""
    is_kept: bool = False
    """The server is keeping its VM awake."""
    keep_off: bool = False
    """The user has let it go."""
    keep_until: float | None = None
    """The user wants it kept until then, even if nothing runs."""
    idle_until: float | None = None
    """When keeping ends, now that nobody uses it and nothing is seen to run in it."""
    is_busy: bool = False
    """The last pulse found something running, or could not tell."""
    pulsed_at: float | None = None
    """When the VM's idle time-out last began afresh for certain. None once keeping has ended."""
    vm_id: str | None = None
    """What tells the VM that answered the last pulse from another."""
    shows_shells: bool = False
    """A pulse has seen its shells, so one that sees none is to be believed."""
    refuses_commands: bool = False
    default_name: str | None = None
    busy_at: float | None = None
    """When it last had input or output, or was seen to run a job."""
    is_ours: bool = False
    """This machine made the session, and did not just join it."""
    carry_offered: bool = False
    """A window has offered to carry one of its folders."""

    @property
    def label(self) -> str:
        return self.name or self.default_name or self.key.session_id[:8]


class ShellState(StrEnum):
    ATTACHED = "attached"
    DETACHED = "detached"
    EXITED = "exited"
    ENDED = "ended"
    EVICTED = "evicted"
    EXPIRED = "expired"
    STOPPED = "stopped"
    REFUSED = "refused"

    @property
    def holds_slot(self) -> bool:
        return self in (ShellState.ATTACHED, ShellState.DETACHED)


class Doubt(StrEnum):
    """Why a shell's state may not be the whole truth."""

    OTHER_CLIENT = "other_client"
    MAYBE_EVICTED = "maybe_evicted"
    MAYBE_GONE = "maybe_gone"


class Attention(StrEnum):
    """What happened in a shell while nobody was looking, the most pressing first."""

    CALLED = "needs you"
    FAILED = "failed"
    QUIET = "gone quiet"
    FINISHED = "finished"
    WORKING = "working"

    @property
    def awaits_user(self) -> bool:
        return self is not Attention.WORKING


ENDINGS = Attention.FINISHED, Attention.FAILED
"""The marks of a command that has ended."""


def most_pressing(marks: Iterable[Attention | None]) -> Attention | None:
    present = set(marks)
    return next((mark for mark in Attention if mark in present), None)


class HelperPurpose(StrEnum):
    """What a helper shell is for. Of several at once, it shows the first."""

    SSH = "serving ssh"
    COPY = "copying files"
    EXEC = "running a command"
    FORWARD = "forwarding"
    WATCH = "watching files"
    """It lasts only while something else keeps the VM awake."""
    IDLE = "idle"
    JOBS = "holding jobs"
    """It is detached, and stays since what was started through it would end with it."""


@dataclass(frozen=True)
class ShellRecord:
    key: ShellKey
    default_name: str
    created_at: float
    changed_at: float
    """When it entered its state."""
    state: ShellState = ShellState.DETACHED
    name: str | None = None
    started: bool = False
    """A connection to it has succeeded, so a new shell under its id means it was lost."""
    is_held: bool = False
    """The server is connected to it, or connecting."""
    position: int | None = None
    """Its place in the tab order."""
    modes: str | None = None
    note: str | None = None
    """How it finished, in words."""
    doubt: Doubt | None = None
    paste_is_open: bool = False
    """Its program may have had the start of a bracketed paste, and not the end."""
    in_background: bool = False
    """It is held, and no window or `attach` has claimed it."""
    was_in_front: bool = False
    marks_prompts: bool = False
    attention: Attention | None = None
    """As the server last saw it."""
    pane: str | None = None
    """Its place among a window's panes."""
    purpose: HelperPurpose | None = None
    """Set for a helper, which takes a slot but is no shell of the user's."""

    @property
    def label(self) -> str:
        return self.name or self.default_name


class Level(IntEnum):
    INFO = 0
    WARNING = 1
    ERROR = 2


@dataclass(frozen=True)
class Notice:
    text: str
    level: Level = Level.INFO
