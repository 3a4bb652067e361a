"""Moving a shell between two instances, with its screen and with no byte lost or repeated.

As in a renewal, the taker connects first. The holder reads its own connection to the end, and
sends what it knows; only then does the taker read. If the taker cannot connect, nothing changes.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Iterator
from time import monotonic
from typing import TYPE_CHECKING, NamedTuple

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.control.channel import Channel, HolderError, HolderGoneError
from agentcore_tui.control.messages import Done, HandOver, Output, Preview, Release
from agentcore_tui.model import Level, Notice, UserError
from agentcore_tui.protocol.arrival import Loss
from agentcore_tui.protocol.failures import Cause, FailureError
from agentcore_tui.protocol.policy import TAKEN
from agentcore_tui.roster import Roster
from agentcore_tui.shell import AttachedShell, Subscriber
from agentcore_tui.shell.memory import ShellMemory
from agentcore_tui.workspace.held.marks import Marks

if TYPE_CHECKING:
    from agentcore_tui.aws.link.renewal import Connect
    from agentcore_tui.aws.link.socket import ShellSocket

_INPUT_SECONDS = 1.0
_SILENCE_SECONDS = 3.0
_CLOSE_SECONDS = 5.0
_LOOK_SECONDS = 0.002


class Handed(NamedTuple):
    memory: ShellMemory
    marks: Marks


class Taker:
    """For one shell. Whatever goes wrong with the other instance, the shell is still connected."""

    def __init__(self, shell: AttachedShell, marks: Marks, roster: Roster) -> None:
        self._shell = shell
        self._marks = marks
        self._roster = roster
        self._given_up_on: str | None = None

    @property
    def _source(self) -> str | None:
        record = self._roster.shell(self._shell.key)
        source = record.screen_at if record else None
        return None if source in (self._roster.instance, self._given_up_on) else source

    async def preview(self) -> None:
        """Show the screen now, since connecting may have to wait for a login."""
        if source := self._source:
            with self._carrying_on_without(source):
                with contextlib.closing(await Channel.to(source)) as channel:
                    reply = await channel.ask(Preview(self._shell.key), object)
                if isinstance(reply, Output):
                    self._shell.preview(reply.data)
                elif isinstance(reply, Handed):
                    self._take(reply)

    async def connect(self, connect: Connect) -> ShellSocket:
        socket = None
        if source := self._source:
            with self._carrying_on_without(source):
                channel = await Channel.to(source)
                try:
                    await channel.ask(HandOver(self._shell.key), Done)
                    socket = await _unless_full(connect)
                    self._take(await channel.ask(Release(socket is not None), Handed))
                except asyncio.CancelledError:
                    if socket:
                        socket.abort()
                    raise
                finally:
                    channel.close()
        return socket or await connect()

    def _take(self, handed: Handed) -> None:
        self._marks.attention = handed.marks.attention
        self._shell.carry_on_from(handed.memory)

    @contextlib.contextmanager
    def _carrying_on_without(self, source: str) -> Iterator[None]:
        try:
            yield
        except FailureError:
            raise
        except UserError as error:
            self._given_up_on = source
            if isinstance(error, HolderError) and not isinstance(error, HolderGoneError):
                text = f"{error} The shell was taken without its screen"
                self._shell.tell(Notice(text, Level.WARNING))


async def _unless_full(connect: Connect) -> ShellSocket | None:
    try:
        return await connect()
    except FailureError as error:
        if error.failure.cause is not Cause.QUOTA:
            raise
        return None


class _Phases(Subscriber):
    """Only a connection that went straight to the taker was certainly read to its end."""

    def __init__(self, shell: AttachedShell) -> None:
        self._shell = shell
        self.seen = [shell.phase]

    def link_changed(self) -> None:
        self.seen.append(self._shell.phase)


async def hand_over(shell: AttachedShell, marks: Marks, channel: Channel) -> None:
    """The holder's side."""
    link = shell.link
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(shell.delivered(), _INPUT_SECONDS)
    unsubscribe = shell.subscribe(phases := _Phases(shell))
    try:
        with link.expecting_takeover():
            channel.send(Done())
            release = await channel.receive(patience=None)
        assert isinstance(release, Release)
        is_whole = release.has_connected and await _read_to_the_end(shell)
    finally:
        unsubscribe()
    if is_whole and phases.seen == [Phase.ATTACHED, Phase.TAKEN]:
        link.stream.possible_loss, link.stream.was_handed_over = None, True
    await let_go(shell, marks, channel)


async def _read_to_the_end(shell: AttachedShell) -> bool:
    """For as long as output still comes. False if the connection went silent, and was cut."""
    heard_at, silent_since = shell.link.contact_at, monotonic()
    while shell.phase is Phase.ATTACHED:
        await asyncio.sleep(_LOOK_SECONDS)
        if shell.link.contact_at != heard_at:
            heard_at, silent_since = shell.link.contact_at, monotonic()
        elif monotonic() - silent_since > _SILENCE_SECONDS:
            shell.link.give_up(TAKEN)
            await shell.link.settled(_LOOK_SECONDS)
            shell.link.stream.possible_loss = Loss.IN_FLIGHT
            return False
    return True


async def let_go(shell: AttachedShell, marks: Marks, channel: Channel) -> None:
    shell.link.give_up(TAKEN)
    await shell.link.settled(_CLOSE_SECONDS)
    shell.catch_up()
    channel.send(Handed(shell.remember(), marks))
    shell.link.stream.possible_loss, shell.link.stream.was_handed_over = Loss.ELSEWHERE, False
