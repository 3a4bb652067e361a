"""The way to AWS, opened only when first needed, and each session's settings for using it."""

from __future__ import annotations

import asyncio
import contextlib
import importlib
import os
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from agentcore_tui.background import off_loop, spawn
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
from agentcore_tui.workspace.frontend import Frontend

if TYPE_CHECKING:
    from agentcore_tui.aws.agentcore import AgentCore
    from agentcore_tui.aws.link.renewal import Connect
    from agentcore_tui.aws.link.socket import ShellSocket

# A user may have a route to the shell service and none to the control plane.
_DESCRIBE_SECONDS = 5.0

_MANAGED_PREFIX = "harness_"

FORGOTTEN = Failure(Cause.ENDED, Recovery.NONE, "This shell was removed from the roster.")


def effective_profile(named: str | None) -> str | None:
    """The profile that botocore would use, or None where exported variables come first.

    Naming a profile to botocore turns those variables off, so None is the only way to keep them.
    """
    if named or _exports("AWS_ACCESS_KEY_ID", "AWS_WEB_IDENTITY_TOKEN_FILE"):
        return named
    profile = _profile_in_environment() or "default"
    if _exports("AWS_ROLE_ARN", "AWS_ROLE_SESSION_NAME"):
        from agentcore_tui.aws.auth.profile_files import plain_settings

        if "web_identity_token_file" in (plain_settings(profile) or {}):
            return None
    return profile


def _exports(*variables: str) -> bool:
    return any(map(os.environ.get, variables))


def require_profile(named: str | None) -> None:
    """Raise UserError if the profile that the user or the environment names does not exist."""
    if profile := named or _profile_in_environment():
        from agentcore_tui.aws.auth.profile_files import plain_settings

        if plain_settings(profile) is None:
            from agentcore_tui.aws.auth.profiles import new_session

            new_session(profile)


def _profile_in_environment() -> str | None:
    return os.environ.get("AWS_DEFAULT_PROFILE") or os.environ.get("AWS_PROFILE")


def profile_label(profile: str | None) -> str:
    return profile or ("env keys" if _exports("AWS_ACCESS_KEY_ID") else "environment")


def managed_runtime_name(harness: Target) -> str:
    """The name is all that marks a runtime as a harness's in a list."""
    return _MANAGED_PREFIX + harness.name


def refuse_runtime_of(harness: Target) -> FailureError:
    summary = f"{managed_runtime_name(harness)} is the runtime inside a harness, and has no shells."
    advice = f"Use the harness: {harness.arn} (`{harness.name}`)."
    return FailureError(Failure(Cause.INVALID, Recovery.NONE, summary, advice))


class Gateway:
    """Loads the AWS clients, and settles how each session signs in."""

    def __init__(
        self,
        roster: Roster,
        clock: Clock,
        frontend: Frontend,
        token_command: Callable[[Arn], str | None],
    ) -> None:
        self._roster = roster
        self._clock = clock
        self._settings = clock, frontend.ask_secret, token_command, frontend.notify
        self._described: dict[SessionKey, asyncio.Task[TargetDetails | None]] = {}
        self._proposed: dict[SessionKey, SessionRecord] = {}
        self._aws: AgentCore | None = None

    async def aws(self) -> AgentCore:
        if self._aws is None:
            service = await off_loop(importlib.import_module, "agentcore_tui.aws.agentcore")
            self._aws = self._aws or service.AgentCore(*self._settings)
        return self._aws

    def try_afresh(self) -> None:
        if self._aws:
            self._aws.try_afresh()

    def login_status(self, key: SessionKey) -> str | None:
        """What the session's credential process or token command is doing, if it is running."""
        session = self._proposed.get(key) or self._roster.sessions.get(key)
        return self._aws.login_status(session.profile, key.arn) if self._aws and session else None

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

    async def settle(self, session: SessionRecord) -> SessionRecord:
        """`session` with its endpoint and way of authenticating filled in."""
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
        stored = self._roster.sessions[shell.session]
        wanted = self._proposed.get(shell.session, stored)
        session = await self.settle(
            replace(stored, profile=wanted.profile, auth=wanted.auth or stored.auth)
        )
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
