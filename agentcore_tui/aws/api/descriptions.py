"""What a person wants to know of a target, picked out of a `Get` reply.

Only the fields named here are read. The reply also holds secrets, such as the values of
environment variables and the headers of a tool's server.
"""

from typing import Any

from agentcore_tui.aws.api import targets
from agentcore_tui.model import Arn, TargetSetup


def read_setup(client: Any, arn: Arn, version: str | None) -> TargetSetup:
    """Read `version`, or the latest. It blocks."""
    target, runtime = targets.get(client, arn, version)
    return TargetSetup(
        details=targets.details_of(target, runtime),
        version=target.get("harnessVersion") or target.get("agentRuntimeVersion"),
        runtime_id=runtime.get("agentRuntimeId"),
        model=next((it.get("modelId") for it in target.get("model", {}).values()), None),
        tools=tuple(map(_tool, target.get("tools", []))),
        allowed_tools=tuple(target.get("allowedTools", [])),
        image=_image(target.get("environmentArtifact") or target.get("agentRuntimeArtifact", {})),
        authorizer=_authorizer(target.get("authorizerConfiguration", {})),
        variable_names=tuple(sorted(target.get("environmentVariables", {}))),
    )


def _tool(tool: dict[str, Any]) -> str:
    kind = tool.get("type", "unknown")
    return f"{tool['name']} ({kind})" if "name" in tool else kind


def _image(artifact: dict[str, Any]) -> str | None:
    if code := artifact.get("codeConfiguration"):
        return f"code on {code.get('runtime', 'a managed runtime')}"
    uri: str | None = artifact.get("containerConfiguration", {}).get("containerUri")
    return uri


def _authorizer(configuration: dict[str, Any]) -> str:
    if (jwt := configuration.get("customJWTAuthorizer")) is None:
        return "IAM"
    return f"JWT from {jwt.get('discoveryUrl', 'an unknown issuer')}"
