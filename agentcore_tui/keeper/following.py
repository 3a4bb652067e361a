"""Passing what a shell does on to a script."""

import asyncio
import contextlib
from collections.abc import Iterator

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.control import messages as said
from agentcore_tui.control.channel import Channel, MovedError
from agentcore_tui.model import UserError
from agentcore_tui.protocol.arrival import Arrival, Continuity
from agentcore_tui.protocol.failures import FailureError
from agentcore_tui.roster import Roster
from agentcore_tui.shell import AttachedShell, Subscriber

_MISSED = "output was missed while the shell changed hands"


def has_moved(shell: AttachedShell, roster: Roster) -> bool:
    """Whether another instance on this machine can answer for it."""
    record = roster.shell(shell.key)
    is_elsewhere = record is not None and roster.is_held_elsewhere(record)
    return not shell.phase.is_active and (is_elsewhere or shell.phase is Phase.DETACHED)


def why_not_connected(shell: AttachedShell, roster: Roster) -> str:
    state, session = shell.state, roster.sessions.get(shell.key.session)
    if session and (session.stopped or session.stopping_at):
        return "The session was stopped."
    if state.phase.is_over:
        return f"The shell has ended ({state.exit})."
    return f"The shell is not connected. {FailureError(state.failure) if state.failure else ''}"


class Follower(Subscriber):
    def __init__(self, shell: AttachedShell, roster: Roster, channel: Channel) -> None:
        self._shell = shell
        self._roster = roster
        self._channel = channel
        self._is_over = asyncio.Event()
        self._was_replaced = False

    @contextlib.contextmanager
    def following(self, offset: int | None, *, with_screen: bool) -> Iterator[None]:
        shell, backlog = self._shell, self._shell.backlog
        if offset is None:
            shell.catch_up()
            screen = shell.emulator.export_state() if with_screen else None
            self._channel.send(said.Started(backlog.offset, screen))
        elif (missed := backlog.since(offset)) is None:
            self.gap(_MISSED, cuts_output=True)
            shell.link.force_repaint()  # So that a prompt shows its mark again.
        else:
            self.output(missed, stale=False)
            self.resized()
        unsubscribe = shell.subscribe(self)
        try:
            yield
        finally:
            unsubscribe()

    async def finished(self) -> None:
        await self._is_over.wait()
        shell = self._shell
        if not shell.phase.is_active:
            await shell.link.settled()
        if exit := shell.state.exit:
            self._channel.send(said.Exited(exit.shell_status))
        elif self._was_replaced:
            raise UserError("The shell is gone, and the service made a new one in its place.")
        else:
            await self._roster.sync()
            raise (
                MovedError
                if has_moved(shell, self._roster)
                else UserError(why_not_connected(shell, self._roster))
            )

    def output(self, data: bytes, *, stale: bool) -> None:
        if not self._was_replaced:
            self._channel.send(said.Output(data))

    async def drained(self) -> None:
        await self._channel.drained()

    def gap(self, text: str, *, cuts_output: bool) -> None:
        self._channel.send(said.Gap(text, self._shell.backlog.offset))

    def resized(self) -> None:
        self._channel.send(said.Resized(self._shell.emulator.columns, self._shell.emulator.rows))

    def arrived(self, arrival: Arrival) -> None:
        if arrival.continuity is Continuity.REPLACED:
            self._was_replaced = True
            self._is_over.set()

    def link_changed(self) -> None:
        if not self._shell.phase.is_active:
            self._shell.backlog.keep_from_here()  # For whoever has the shell next.
            self._is_over.set()
