"""What is said on a control socket. A conversation is one request and its replies."""

from typing import NamedTuple

from agentcore_tui.model import SessionKey, ShellKey


class NewShell(NamedTuple):
    """Answered with `Ready`."""

    target: str | SessionKey
    name: str | None
    qualifier: str | None
    yes: bool


class Keep(NamedTuple):
    session: SessionKey


class Send(NamedTuple):
    key: ShellKey
    text: bytes
    keys: tuple[str, ...]


class Capture(NamedTuple):
    """Answered with `Output`."""

    key: ShellKey
    scrollback: bool
    styled: bool


class AwaitPrompt(NamedTuple):
    key: ShellKey


class Follow(NamedTuple):
    """Answered with `Started`, and then with what the shell does."""

    key: ShellKey
    run: tuple[bytes, str] | None = None
    """A command to run first, and its tag. Without one, the screen is sent instead."""
    offset: int | None = None
    """To go on from where the last holder left off."""


class Preview(NamedTuple):
    """Answered with `Output` that holds the emulator, or with `Handed` if it is not connected."""

    key: ShellKey


class HandOver(NamedTuple):
    """Answered with `Done` when the taker may connect, and with `Handed` after `Release`."""

    key: ShellKey


class Release(NamedTuple):
    has_connected: bool
    """Otherwise the service wants the holder's connection closed first."""


class Done(NamedTuple):
    pass


class Working(NamedTuple):
    """Sent every second, so that a long wait can be told from a holder that has hung."""


class Refusal(NamedTuple):
    text: str


class Moved(NamedTuple):
    """Another instance has the shell now. Ask the roster which."""


class Ready(NamedTuple):
    key: ShellKey


class Started(NamedTuple):
    offset: int
    emulator: bytes | None


class Output(NamedTuple):
    data: bytes


class Gap(NamedTuple):
    text: str
    offset: int


class Resized(NamedTuple):
    columns: int
    rows: int


class Exited(NamedTuple):
    status: int | None
