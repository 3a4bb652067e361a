"""Checking each thing that a connection depends on, without opening a shell."""

from collections.abc import AsyncIterator
from typing import Literal

from agentcore_tui.agent.log_group import LogGroup
from agentcore_tui.control.replies import Finding
from agentcore_tui.errors import UserError
from agentcore_tui.model import Arn, Kind, parse_arn
from agentcore_tui.protocol.failures import Cause, Failure, FailureError
from agentcore_tui.protocol.limits import CONNECTION_SECONDS
from agentcore_tui.text import counted, duration
from agentcore_tui.workspace.directory import NO_REGION
from agentcore_tui.workspace.workspace import Workspace

Status = Literal["ok", "skipped", "warning", "failed"]


def _from_failure(check: str, status: Status, failure: Failure) -> Finding:
    return Finding(check, status, f"{failure.summary} {failure.detail}".strip(), failure.advice)


async def examine(workspace: Workspace, target: str | None) -> AsyncIterator[Finding]:
    """Run the checks. `target` is an ARN, or a name to look up."""
    arn = parse_arn(target)[0] if target and ":" in target else None
    aws, directory = await workspace.gateway.aws(), workspace.directory
    try:
        directory.region = directory.region or await aws.default_region(directory.profile)
        await aws.check_profile(directory.profile)
    except FailureError as error:
        yield _from_failure("profile", "failed", error.failure)
        return
    has_token = bool(arn and aws.tokens(arn).is_configured)
    if arn:
        directory.region = arn.region
    yield await _credentials(workspace, optional=has_token)
    if not directory.region:
        yield _from_failure("region", "failed", NO_REGION)
        return
    yield Finding("region", "ok", f"{directory.region} (the ARN's)" if arn else directory.region)
    async for finding in _network(workspace, directory.region):
        yield finding
    if aws.identity(directory.profile, directory.region).is_resolved:
        await directory.load()
        for kind in Kind:
            yield _listing(workspace, kind)
        if target:
            async for finding in _target(workspace, target):
                yield finding
    elif target:
        yield Finding("target", "skipped", "reading it needs AWS credentials")


async def _credentials(workspace: Workspace, *, optional: bool) -> Finding:
    profile = workspace.directory.profile
    identity = (await workspace.gateway.aws()).identity(profile, workspace.directory.region)
    try:
        await identity.get()
    except FailureError as error:
        return _from_failure("credentials", "warning" if optional else "failed", error.failure)
    detail = f"{workspace.profiles.label(profile)} (source: {identity.method})"
    expiry = identity.expiry
    if expiry is None:
        return Finding("credentials", "ok", f"{detail}; they state no expiry")
    left = expiry.at - workspace.clock.now()
    detail += f"; they expire in {duration(left)}"
    if expiry.renews_itself:
        return Finding("credentials", "ok", f"{detail} and renew while the login lasts")
    if left < CONNECTION_SECONDS:
        return Finding("credentials", "warning", f"{detail}, before a renewal", identity.advice)
    return Finding("credentials", "ok", detail)


async def _network(workspace: Workspace, region: str) -> AsyncIterator[Finding]:
    aws = await workspace.gateway.aws()
    try:
        route = await aws.route(workspace.directory.profile, region)
    except FailureError as error:
        check = "CA" if error.failure.cause is Cause.TLS else "endpoint"
        yield _from_failure(check, "failed", error.failure)
        return
    failure = await aws.knock(route)
    trust = route.ca_bundle or "botocore's bundle" if route.tls else "none: loopback, without TLS"
    for check, cause, detail in (
        ("endpoint", Cause.NETWORK, route.endpoint + ("" if failure else " answers")),
        ("proxy", Cause.PROXY, route.proxy_host or "none"),
        ("CA", Cause.TLS, trust),
    ):
        if failure and failure.cause is cause:
            yield _from_failure(check, "failed", failure)
        else:
            yield Finding(check, "skipped" if failure else "ok", detail)


def _listing(workspace: Workspace, kind: Kind) -> Finding:
    listing, check = workspace.directory.listings[kind], f"{kind} list"
    if listing.failure is None:
        return Finding(check, "ok", counted(len(listing.targets), "target"))
    # Shells can be opened by ARN with no right to list.
    is_denied = listing.failure.cause is Cause.DENIED
    return _from_failure(check, "warning" if is_denied else "failed", listing.failure)


async def _target(workspace: Workspace, text: str) -> AsyncIterator[Finding]:
    aws = await workspace.gateway.aws()
    try:
        arn, qualifier = await workspace.directory.resolve(text)
        details = await aws.describe(workspace.directory.profile, arn, qualifier)
        if qualifier and qualifier not in (
            names := await aws.list_endpoints(workspace.directory.profile, arn)
        ):
            raise UserError(
                f"{arn.name} has no endpoint {qualifier}. Use one of {', '.join(names)}."
            )
    except FailureError as error:
        is_denied = error.failure.cause is Cause.DENIED
        yield _from_failure("target", "warning" if is_denied else "failed", error.failure)
        return
    except UserError as error:
        yield Finding("target", "failed", str(error))
        return
    lifecycle = details.lifecycle
    detail = (
        f"{arn.name} is {details.status}; VMs idle out after {duration(lifecycle.idle_seconds)} "
        f"and last {duration(lifecycle.lifetime_seconds)}"
    )
    if details.status == "READY":
        yield Finding("target", "ok", detail)
    else:
        yield Finding("target", "failed", detail, "Wait until it is READY, or redeploy it.")
    if not details.takes_jwt:
        yield Finding("authorizer", "ok", "IAM; only connecting shows if you may open shells")
    elif aws.tokens(arn).is_configured:
        yield Finding("authorizer", "ok", "JWT, and a source for the token is set")
    else:
        fix = "The app will ask for one. Or set AGENTCORE_TUI_BEARER_TOKEN or --token-command."
        yield Finding("authorizer", "warning", "JWT, and no token is set", fix)
    yield _agent(arn, takes_jwt=details.takes_jwt)
    yield await _logs(workspace, arn, qualifier)


def _agent(arn: Arn, *, takes_jwt: bool) -> Finding:
    """Name what `ask` needs. Trying it would start a VM and cost tokens."""
    actions = ["InvokeHarness"] if arn.kind is Kind.HARNESS else []
    needs = " and ".join(f"bedrock-agentcore:{it}" for it in [*actions, "InvokeAgentRuntime"])
    needs = "the bearer token" if takes_jwt else needs
    return Finding("agent", "ok", f"takes {needs}; only `ask` shows if you may")


async def _logs(workspace: Workspace, arn: Arn, qualifier: str | None) -> Finding:
    """Shells need no logs, so nothing here is a failure."""
    try:
        group = await LogGroup.of(workspace.gateway, workspace.directory.profile, arn, qualifier)
        await group.page({"limit": 1, "startTime": int(workspace.clock.now() * 1000)})
    except FailureError as error:
        return _from_failure("logs", "warning", error.failure)
    except UserError as error:
        return Finding("logs", "warning", str(error))
    state = "can be read" if group.exists else "does not exist yet; the first session makes it"
    return Finding("logs", "ok", f"{group.name} {state}")
