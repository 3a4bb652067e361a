"""AgentCore as the layers above see it. Nothing here blocks the event loop."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, TypeVar

from agentcore_tui.aws.api import descriptions, logs, targets
from agentcore_tui.aws.api.agents import AgentCalls
from agentcore_tui.aws.api.clients import (
    CONTROL_PLANE,
    DATA_PLANE,
    ClientPlan,
    Clients,
    Secret,
    find_endpoint,
)
from agentcore_tui.aws.api.sessions import SessionCalls
from agentcore_tui.aws.auth import profiles, signing
from agentcore_tui.aws.auth.identity import Identity
from agentcore_tui.aws.auth.login_program import Notify
from agentcore_tui.aws.auth.mfa_memory import MfaMemory
from agentcore_tui.aws.auth.secret_source import AskSecret, SecretSource
from agentcore_tui.aws.auth.tokens import TokenSource
from agentcore_tui.aws.link.socket import ShellSocket, Upgrade
from agentcore_tui.aws.network import Route, network_failure, route_to
from agentcore_tui.clock import Clock
from agentcore_tui.environment import Environment
from agentcore_tui.model import (
    DEFAULT_ENDPOINT,
    Arn,
    Auth,
    Kind,
    Lifecycle,
    SessionRecord,
    ShellKey,
    Target,
    TargetDetails,
    TargetSetup,
)
from agentcore_tui.protocol.failures import Cause, Failure, FailureError, Recovery
from agentcore_tui.protocol.policy import NO_ANSWER

T = TypeVar("T")

_SHORTEST_REAL_TOKEN = 12
_KNOCK_SECONDS = 15
# botocore bounds each read, which a trickle or an endless list never exceeds.
_LONGEST_CALL_SECONDS = 120.0


class AgentCore:
    def __init__(
        self,
        environment: Environment,
        clock: Clock,
        mfa_memory: MfaMemory,
        ask: AskSecret,
        token_command: Callable[[Arn], str | None],
        notify: Notify,
    ) -> None:
        self._environment = environment
        self._off_loop = environment.off_loop
        self._clock = clock
        self._mfa_memory = mfa_memory
        self._ask = ask
        self._notify = notify
        self._token_command = token_command
        self._identities: dict[str | None, Identity] = {}
        self._tokens: dict[Arn, TokenSource] = {}
        self._endpoints: dict[ClientPlan, tuple[str, str | None]] = {}
        self._clients = Clients(clock)
        self.sessions = SessionCalls(self)
        self.agents = AgentCalls(self)

    def identity(self, profile: str | None, region: str | None) -> Identity:
        if profile not in self._identities:
            self._identities[profile] = Identity(
                profile, self._environment, self._clock, self._mfa_memory, self._ask, self._notify
            )
        self._identities[profile].fallback_region = region
        return self._identities[profile]

    def tokens(self, arn: Arn) -> TokenSource:
        if arn not in self._tokens:
            command = self._token_command(arn)
            self._tokens[arn] = TokenSource(
                arn.name, command, self._environment, self._clock, self._ask, self._notify
            )
        return self._tokens[arn]

    def secrets_of(self, session: SessionRecord) -> Identity | TokenSource:
        if session.auth is Auth.BEARER:
            return self.tokens(session.key.arn)
        return self.identity(session.profile, session.key.arn.region)

    def login_status(self, profile: str | None, arn: Arn) -> str | None:
        sources = self._identities.get(profile), self._tokens.get(arn)
        return next(filter(None, (source.program.status for source in sources if source)), None)

    def try_afresh(self) -> None:
        sources: list[SecretSource[Any]] = [*self._identities.values(), *self._tokens.values()]
        for source in sources:
            source.try_afresh()

    async def profile_names(self) -> list[str]:
        return await self._off_loop(profiles.available_profiles)

    async def default_region(self, profile: str | None) -> str | None:
        return await self._off_loop(lambda: profiles.region_of(profiles.new_session(profile)))

    async def profile_region(self, profile: str | None) -> str | None:
        return await self._off_loop(profiles.own_region, profile)

    async def check_profile(self, profile: str | None) -> None:
        await self._off_loop(profiles.new_session, profile)

    async def route(self, profile: str | None, region: str, endpoint: str | None = None) -> Route:
        """The way to the shell service: at `endpoint`, or where the settings point today."""
        plan = ClientPlan(DATA_PLANE, profile, region, endpoint)
        if plan not in self._endpoints:
            self._endpoints[plan] = await self._off_loop(find_endpoint, plan)
        # Not remembered, since the system's proxy changes with the network.
        return await self._off_loop(route_to, *self._endpoints[plan])

    async def knock(self, route: Route) -> Failure | None:
        """Why the endpoint cannot be reached, if it cannot. No credentials are sent."""
        upgrade = Upgrade(signing.websocket_url(route.endpoint), {}, route)
        try:
            (await self._clock.within(_KNOCK_SECONDS, ShellSocket.open(upgrade))).abort()
        except TimeoutError as error:
            return network_failure(error, route)
        except FailureError as error:
            if error.failure.cause in (Cause.NETWORK, Cause.PROXY, Cause.TLS):
                return error.failure
        return None

    async def list_targets(self, profile: str | None, region: str, kind: Kind) -> list[Target]:
        return await self._control(profile, region, lambda c: targets.list_targets(c, kind))

    async def list_endpoints(self, profile: str | None, arn: Arn) -> dict[str, str | None]:
        """List the endpoints by name, with the version that each pins."""
        return await self._control(profile, arn.region, lambda c: targets.list_endpoints(c, arn))

    async def describe(self, profile: str | None, arn: Arn, qualifier: str | None) -> TargetDetails:
        """The version that the endpoint runs. If that is unknown, its deadlines are assumed."""
        is_pinned, version = qualifier not in (None, DEFAULT_ENDPOINT), None
        if is_pinned:
            try:
                version = (await self.list_endpoints(profile, arn)).get(qualifier or "")
            except FailureError as error:
                if error.failure.recovery is not Recovery.NONE:
                    raise
        details = await self._control(
            profile, arn.region, lambda c: targets.describe(c, arn, version)
        )
        if is_pinned and not version:
            # Pulses that come too often do no harm, and too few lose the VM.
            idle_seconds = min(details.lifecycle.idle_seconds, Lifecycle.idle_seconds)
            return replace(details, lifecycle=Lifecycle(idle_seconds))
        return details

    async def read_setup(self, profile: str | None, arn: Arn, version: str | None) -> TargetSetup:
        return await self._control(
            profile, arn.region, lambda c: descriptions.read_setup(c, arn, version)
        )

    async def filter_logs(
        self, profile: str | None, region: str, request: dict[str, Any]
    ) -> logs.LogPage:
        """Read one page of CloudWatch Logs, which takes AWS credentials even for a JWT target."""
        plan, identity = (
            ClientPlan(logs.LOGS, profile, region, attempts=4),
            self.identity(profile, region),
        )
        return await self.call(plan, identity, lambda c: logs.filter_events(c, request))

    async def arn_of(self, profile: str | None, region: str, kind: Kind, resource_id: str) -> Arn:
        """The target with this id in the profile's own account."""
        try:
            return await self._control(
                profile, region, lambda c: targets.arn_of(c, kind, resource_id)
            )
        except FailureError as error:
            if error.failure.cause is not Cause.DENIED:
                raise
        # Asking who we are takes no permission, and a user may have none but to open shells.
        plan, identity = ClientPlan("sts", profile, region), self.identity(profile, region)
        caller = await self.call(plan, identity, lambda c: c.get_caller_identity())
        return Arn(caller["Arn"].split(":")[1], region, caller["Account"], kind, resource_id)

    async def presign(self, session: SessionRecord, shell: ShellKey, seconds: int) -> str:
        route = await self.route(session.profile, shell.session.arn.region, session.endpoint)
        credentials = await self.identity(session.profile, session.key.arn.region).get()
        url = signing.shell_url(route.endpoint, shell, session.qualifier)
        return signing.presigned(url, shell, credentials, seconds)[0]

    async def sign(
        self, session: SessionRecord, shell: ShellKey
    ) -> Callable[[], Awaitable[ShellSocket]]:
        """Get credentials, which may take long or ask the user, and give the step that connects."""
        route = await self.route(session.profile, shell.session.arn.region, session.endpoint)
        source: SecretSource[Any] = self.secrets_of(session)
        secret = await source.get()
        url = signing.shell_url(route.endpoint, shell, session.qualifier)

        async def connect() -> ShellSocket:
            if isinstance(secret, str):
                request = signing.with_bearer(url, shell, secret)
            elif session.auth is Auth.PRESIGNED:
                request = signing.presigned(url, shell, secret)
            else:
                request = signing.signed(url, shell, secret)
            try:
                return await ShellSocket.open(Upgrade(*request, route))
            except FailureError as error:
                raise FailureError(_reported(error.failure, source, secret)) from None

        return connect

    async def _control(self, profile: str | None, region: str, call: Callable[[Any], T]) -> T:
        plan = ClientPlan(CONTROL_PLANE, profile, region)
        return await self.call(plan, self.identity(profile, region), call)

    async def call(
        self, plan: ClientPlan, source: SecretSource[Any], call: Callable[[Any], T]
    ) -> T:
        secret = await source.get()

        def run() -> T:
            with self._clients.borrow(plan, secret) as client:
                return call(client)

        try:
            async with asyncio.timeout(None if plan.is_stream else _LONGEST_CALL_SECONDS):
                return await self._off_loop(run)
        except TimeoutError:
            raise FailureError(NO_ANSWER) from None
        except FailureError as error:
            raise FailureError(_reported(error.failure, source, secret)) from None


def _reported(failure: Failure, source: SecretSource[Any], secret: Secret) -> Failure:
    """Tell `source` if its secret was refused, and keep the secret out of the message."""
    token = secret if isinstance(secret, str) else secret.token or ""
    if len(token) >= _SHORTEST_REAL_TOKEN:
        failure = replace(failure, detail=failure.detail.replace(token, "[hidden]"))
    if failure.cause is Cause.TOKEN and not isinstance(secret, str):
        summary = "This target takes a bearer token, not AWS credentials."
        advice = "Open it with --auth bearer."
        return replace(
            failure, cause=Cause.DENIED, recovery=Recovery.NONE, summary=summary, advice=advice
        )
    if failure.recovery is Recovery.NEW_CREDENTIALS:
        return source.refused(secret, failure)
    return failure
