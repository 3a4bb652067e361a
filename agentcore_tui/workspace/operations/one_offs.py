"""Work in a session that needs no shell of ours: one command, or a URL for another client."""

import contextlib
from collections.abc import AsyncIterator, Callable
from dataclasses import replace

from agentcore_tui.errors import UserError
from agentcore_tui.model import Auth, Level, Notice, SessionRecord, ShellKey
from agentcore_tui.protocol.arrival import Continuity
from agentcore_tui.protocol.command import Command
from agentcore_tui.roster import evidence, names
from agentcore_tui.workspace.core import Core
from agentcore_tui.workspace.frontend import Frontend
from agentcore_tui.workspace.gateway import Gateway
from agentcore_tui.workspace.operations.command_run import Run, RunResult, Write
from agentcore_tui.workspace.operations.contact_record import recording_contact
from agentcore_tui.workspace.operations.disposal import Disposal
from agentcore_tui.workspace.operations.opening import Opening
from agentcore_tui.workspace.outcomes import Done, Outcome, Pending
from agentcore_tui.workspace.request import Request
from agentcore_tui.workspace.underway import SessionCall


class OneOffs:
    def __init__(self, core: Core, gateway: Gateway, opening: Opening, frontend: Frontend) -> None:
        self._core = core
        self._roster = core.roster
        self._underway = core.underway
        self._gateway = gateway
        self._opening = opening
        self._clock = core.clock
        self._frontend = frontend
        disposal = Disposal(core, gateway, frontend.notify)
        self.dispose_of, self.stop_again = disposal.dispose_of, disposal.stop_again

    @contextlib.asynccontextmanager
    async def borrowed_session(self, request: Request) -> AsyncIterator[SessionRecord]:
        """A new session of the request's target, which is stopped afterwards."""
        session, _ = await self.settled_session(replace(request, session_id=None))
        try:
            yield session
        finally:
            await self.dispose_of(session)

    async def run_command(self, request: Request, command: Command, write: Write) -> RunResult:
        """Run in the session that `request` names, or in a new one that is stopped afterwards."""
        session = self._opening.describe_session(request)
        with self._underway.call(session.key) as call:
            run = Run(self._gateway, self._clock, command, write, call)
            return await self._complete(run, call, session, is_throwaway=not request.session_id)

    async def _complete(
        self, run: Run, call: SessionCall, session: SessionRecord, *, is_throwaway: bool
    ) -> RunResult:
        roster, key = self._roster, session.key
        was_known = key in roster.sessions
        session, attempt = await self._settle(session)
        name = f"Session {session.label}"
        if attempt.vm_seemed_stopped:
            self._warn(f"{name} seems to have stopped; if so, this starts a new billed VM.")
        elif session.joined and session.active_at is None:
            self._warn(
                f"Session {key.session_id} is new to this machine, which calls it "
                f"{session.label}. It stays running, and billed."
            )
        try:
            with recording_contact(self._core, self._gateway, call, session, attempt):
                return await run.complete(session)
        finally:
            if not run.may_have_started:
                if not was_known:
                    roster.remove(key)
            elif is_throwaway:
                call.turn_back()  # Its own stop allows for a request in flight.
                await self.dispose_of(session, in_flight=not run.has_started)
            elif not (run.has_ended or call.was_stopped):
                self._warn(
                    f"The command may still be running in session {session.label}, for up to "
                    f"{run.timeout} s. {names.stop_command(roster, key)} stops the whole VM."
                )

    async def presign(
        self, request: Request, seconds: int, deliver: Callable[[str], None]
    ) -> Outcome:
        """Make a URL for another client. `deliver` gets it once there is room for its shell."""
        session, attempt = await self.settled_session(request)
        if session.auth is Auth.BEARER:
            if request.session_id is None:
                self._roster.remove(session.key)
            raise UserError(
                f"{request.arn.name} takes a bearer token, and only AWS credentials can presign."
            )

        async def hand_out() -> Outcome:
            key = self._opening.record_shell(session.key, request.shell_id)
            url = await (await self._gateway.aws()).presign(session, key, seconds)
            if attempt.vm_seemed_stopped:
                # Whoever uses the URL starts another VM, to which the old deadlines do not apply.
                now, found = self._clock.now(), Continuity.UNKNOWN
                evidence.learn_from_contact(self._roster, session.key, attempt, found, now)
            self._roster.hand_out(key)
            await self._roster.require_saved()
            deliver(url)
            return Done()

        if self._roster.shell(ShellKey(session.key, request.shell_id or "")):
            return Pending(hand_out)
        return self._opening.make_room(session.key, lambda: Pending(hand_out))

    async def settled_session(self, request: Request) -> tuple[SessionRecord, evidence.Attempt]:
        """The request's session, written down first so that a crash cannot hide a running VM."""
        return await self._settle(self._opening.describe_session(request))

    async def _settle(self, session: SessionRecord) -> tuple[SessionRecord, evidence.Attempt]:
        was_known = session.key in self._roster.sessions
        self._roster.add(session)
        try:
            await self._roster.require_saved()
            settled = await self._gateway.settle(session)
        except BaseException:
            if not was_known:
                self._roster.remove(session.key)
            raise
        return settled, evidence.begin_attempt(self._roster, session.key, self._clock.now())

    def _warn(self, text: str) -> None:
        self._frontend.notify(Notice(text, Level.WARNING))
