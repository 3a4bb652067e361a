"""A target's description."""

from agentcore_tui.control.agent_replies import TargetDescription
from agentcore_tui.errors import NotFoundError
from agentcore_tui.model import DEFAULT_ENDPOINT, Arn
from agentcore_tui.protocol.failures import FailureError
from agentcore_tui.workspace.workspace import Workspace


async def describe_target(
    workspace: Workspace, arn: Arn, qualifier: str | None = None
) -> TargetDescription:
    """Describe the version that an endpoint runs, or the latest."""
    aws, profile = await workspace.gateway.aws(), workspace.directory.profile
    is_pinned, problem = qualifier not in (None, DEFAULT_ENDPOINT), None
    try:
        endpoints = await aws.list_endpoints(profile, arn)
    except FailureError as error:
        if is_pinned:
            raise
        endpoints, problem = {}, f"unknown. {error.failure.summary} {error.failure.advice}"
    if is_pinned and qualifier not in endpoints:
        names = ", ".join(endpoints)
        raise NotFoundError(f"{arn.name} has no endpoint {qualifier}. Use one of {names}.")
    setup = await aws.read_setup(profile, arn, endpoints[str(qualifier)] if is_pinned else None)
    return TargetDescription(
        name=arn.name,
        kind=arn.kind,
        arn=str(arn),
        status=setup.details.status,
        version=setup.version,
        model=setup.model,
        tools=list(setup.tools),
        allowed_tools=list(setup.allowed_tools),
        image=setup.image,
        idle_seconds=int(setup.details.lifecycle.idle_seconds),
        lifetime_seconds=int(setup.details.lifecycle.lifetime_seconds),
        mounts=list(setup.details.storage.mounts),
        authorizer=setup.authorizer,
        endpoints=[f"{name} (version {it})" if it else name for name, it in endpoints.items()],
        variable_names=list(setup.variable_names),
        problem=problem,
    )
