"""One caller's way to AWS, and each session's settings for using it."""

from __future__ import annotations

import asyncio
import contextlib
from dataclasses import replace
from typing import TYPE_CHECKING

from agentcore_tui.aws.auth import TOKEN_VARIABLE
from agentcore_tui.background import spawn
from agentcore_tui.clock import Clock
from agentcore_tui.model import (
    Arn,
    Auth,
    Kind,
    SessionKey,
    SessionRecord,
    ShellKey,
    Target,
    TargetDetails,
)
from agentcore_tui.protocol.failures import Cause, Failure, FailureError, Recovery
from agentcore_tui.roster import Roster
from agentcore_tui.workspace.caller import Caller
from agentcore_tui.workspace.login import Login
from agentcore_tui.workspace.profiles import Profiles, aws_files

if TYPE_CHECKING:
    from agentcore_tui.aws.agentcore import AgentCore
    from agentcore_tui.aws.link.renewal import Connect
    from agentcore_tui.aws.link.socket import ShellSocket

# A user may have a route to the shell service and none to the control plane.
_DESCRIBE_SECONDS = 5.0

_MANAGED_PREFIX = "harness_"

FORGOTTEN = Failure(Cause.ENDED, Recovery.NONE, "This shell was removed from the roster.")


def managed_runtime_name(harness: Target) -> str:
    """The name is all that marks a runtime as a harness's in a list."""
    return _MANAGED_PREFIX + harness.name


def refuse_runtime_of(harness: Target) -> FailureError:
    summary = f"{managed_runtime_name(harness)} is the runtime inside a harness, and has no shells."
    advice = f"Use the harness: {harness.arn} (`{harness.name}`)."
    return FailureError(Failure(Cause.INVALID, Recovery.NONE, summary, advice))


class Gateway:
    """Settles how each session signs in with a caller's login."""

    def __init__(self, roster: Roster, clock: Clock, caller: Caller, login: Login) -> None:
        self.caller = caller
        self.login = login
        self.profiles = Profiles(caller.environment)
        self._roster = roster
        self._clock = clock
        self._described: dict[SessionKey, asyncio.Task[TargetDetails | None]] = {}
        self._proposed: dict[SessionKey, SessionRecord] = {}

    async def aws(self) -> AgentCore:
        return await self.login.aws(self.caller)

    def try_afresh(self) -> None:
        if self.login.loaded:
            self.login.loaded.try_afresh()

    def may_stand_in(self, session: SessionRecord, other: Gateway | None) -> bool:
        """Whether this caller signs in to the session as the same identity that `other` does."""
        environment = self.caller.environment
        if session.auth is Auth.BEARER:
            has_token = environment.variables.get(TOKEN_VARIABLE) or self.caller.viewer
            return bool(has_token or self.login.token_command(session.key.arn))
        if session.profile is None:
            return self.profiles.effective(None) is None
        return other is None or aws_files(environment) == aws_files(other.caller.environment)

    def given_token_variables(self, session: SessionRecord) -> dict[str, str]:
        """Return the token that the user typed for a session, as if they had exported it."""
        aws = self.login.loaded if session.auth is Auth.BEARER else None
        token = aws.tokens(session.key.arn).given_token if aws else None
        return {TOKEN_VARIABLE: token} if token else {}

    def login_status(self, key: SessionKey) -> str | None:
        """What the session's credential process or token command is doing, if it is running."""
        session = self._proposed.get(key) or self._roster.sessions.get(key)
        aws = self.login.loaded
        return aws.login_status(session.profile, key.arn) if aws and session else None

    async def refuse_managed_runtime(self, profile: str | None, arn: Arn) -> None:
        """Raise with the harness's ARN, if `arn` is the runtime of one that can be listed."""
        if arn.kind is not Kind.RUNTIME or not arn.name.startswith(_MANAGED_PREFIX):
            return
        aws, harnesses = await self.aws(), []
        with contextlib.suppress(FailureError, TimeoutError):
            await aws.identity(profile, arn.region).get()  # Untimed, as it may ask the user.
            listing = aws.list_targets(profile, arn.region, Kind.HARNESS)
            harnesses = await self._clock.within(_DESCRIBE_SECONDS, listing)
        for harness in harnesses:
            if (managed_runtime_name(harness), harness.arn.account) == (arn.name, arn.account):
                raise refuse_runtime_of(harness)

    def propose(self, session: SessionRecord) -> None:
        """Connect with this profile and way of authenticating, and keep them only if they work."""
        self._proposed[session.key] = session

    def withdraw_proposal(self, key: SessionKey) -> None:
        self._proposed.pop(key, None)

    def as_proposed(self, stored: SessionRecord) -> SessionRecord:
        wanted = self._proposed.get(stored.key, stored)
        return replace(stored, profile=wanted.profile, auth=wanted.auth or stored.auth)

    async def settle(self, session: SessionRecord) -> SessionRecord:
        """Return `session` with its endpoint and way of authenticating filled in."""
        aws, key = await self.aws(), session.key
        if session.active_at is None:
            await self.refuse_managed_runtime(session.profile, key.arn)
        if session.endpoint is None:
            route = await aws.route(session.profile, key.arn.region)
            session = replace(session, endpoint=route.endpoint)
            self._roster.settle_endpoint(key, route.endpoint)
        if session.auth:
            # A new VM runs the version that the endpoint pins today.
            is_new_vm = key in self._roster.sessions and self._roster.slots(key).why_stopped
            if is_new_vm and key in self._described and self._described[key].done():
                del self._described[key]
            if (session.lifecycle_assumed or is_new_vm) and session.auth is not Auth.BEARER:
                self._describe(session)
            return session
        try:
            await aws.identity(session.profile, key.arn.region).get()
        except FailureError:
            if not aws.tokens(key.arn).is_configured:
                raise
            return replace(session, auth=Auth.BEARER)
        details = None
        with contextlib.suppress(TimeoutError):
            described = asyncio.shield(self._describe(session))
            details = await self._clock.within(_DESCRIBE_SECONDS, described)
        auth = Auth.BEARER if details and details.takes_jwt else Auth.SIGV4
        if details:
            self._roster.settle_auth(key, auth)
        return replace(session, auth=auth)

    async def sign(self, shell: ShellKey) -> Connect:
        aws = await self.aws()
        if shell.session not in self._roster.sessions:
            raise FailureError(FORGOTTEN)
        wanted = self.as_proposed(self._roster.sessions[shell.session])
        session = await self.settle(wanted)
        connect = await aws.sign(session, shell)
        is_guess = not (wanted.auth or self._roster.sessions.get(session.key, session).auth)

        async def connect_and_remember() -> ShellSocket:
            auth = session.auth
            try:
                socket = await connect()
            except FailureError as error:
                may_take_jwt = (
                    is_guess and error.failure.cause is Cause.DENIED and auth is not Auth.BEARER
                )
                if not (may_take_jwt and aws.tokens(session.key.arn).is_configured):
                    raise
                auth = Auth.BEARER
                try:
                    socket = await (await aws.sign(replace(session, auth=auth), shell))()
                except FailureError as second:
                    tried = f"The bearer token was tried too. {second.failure.summary}"
                    advice = f"{error.failure.advice} {tried}"
                    raise FailureError(replace(error.failure, advice=advice)) from None
            self.withdraw_proposal(session.key)
            self._roster.login_worked(session.key, auth, session.profile)
            return socket

        return connect_and_remember

    def _describe(self, session: SessionRecord) -> asyncio.Task[TargetDetails | None]:
        async def describe() -> TargetDetails | None:
            try:
                aws = await self.aws()
                details = await aws.describe(session.profile, session.key.arn, session.qualifier)
            except FailureError as error:
                if error.failure.recovery is not Recovery.NONE:
                    del self._described[session.key]
                return None
            self._roster.target_described(session.key, details)
            return details

        if session.key not in self._described:
            self._described[session.key] = spawn(describe())
        return self._described[session.key]
