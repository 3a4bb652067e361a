"""The calls that list and describe targets, each on a botocore client. Every call here blocks."""

from collections.abc import Iterator
from typing import Any

from agentcore_tui.model import (
    Arn,
    Kind,
    Lifecycle,
    Storage,
    Target,
    TargetDetails,
    parse_arn,
)

_LARGEST_PAGE = 100


def list_targets(client: Any, kind: Kind) -> list[Target]:
    if kind is Kind.HARNESS:
        items, arn, name = _pages(client, "list_harnesses", "harnesses"), "arn", "harnessName"
    else:
        items = _pages(client, "list_agent_runtimes", "agentRuntimes")
        arn, name = "agentRuntimeArn", "agentRuntimeName"
    return [Target(parse_arn(item[arn])[0], item[name], item["status"]) for item in items]


def list_endpoints(client: Any, arn: Arn) -> dict[str, str | None]:
    """Each endpoint's name, with the version that it pins."""
    if arn.kind is Kind.HARNESS:
        found = _pages(client, "list_harness_endpoints", "endpoints", harnessId=arn.resource_id)
        return {endpoint["endpointName"]: endpoint.get("liveVersion") for endpoint in found}
    call = "list_agent_runtime_endpoints"
    found = _pages(client, call, "runtimeEndpoints", agentRuntimeId=arn.resource_id)
    return {endpoint["name"]: endpoint.get("liveVersion") for endpoint in found}


def arn_of(client: Any, kind: Kind, resource_id: str) -> Arn:
    if kind is Kind.HARNESS:
        return parse_arn(client.get_harness(harnessId=resource_id)["harness"]["arn"])[0]
    return parse_arn(client.get_agent_runtime(agentRuntimeId=resource_id)["agentRuntimeArn"])[0]


def describe(client: Any, arn: Arn, version: str | None) -> TargetDetails:
    """Read `version`, or the latest. The reply's environment variables are left out."""
    return details_of(*get(client, arn, version))


def get(client: Any, arn: Arn, version: str | None) -> tuple[Any, Any]:
    """Return the whole reply, secrets and all, and the part of it that is about the runtime."""
    if arn.kind is Kind.HARNESS:
        pinned = {"harnessVersion": version} if version else {}
        target = client.get_harness(harnessId=arn.resource_id, **pinned)["harness"]
        runtime = target.get("environment", {}).get("agentCoreRuntimeEnvironment", {})
    else:
        pinned = {"agentRuntimeVersion": version} if version else {}
        target = runtime = client.get_agent_runtime(agentRuntimeId=arn.resource_id, **pinned)
    return target, runtime


def details_of(target: Any, runtime: Any) -> TargetDetails:
    configured = runtime.get("lifecycleConfiguration", {})
    lifecycle = Lifecycle(
        configured.get("idleRuntimeSessionTimeout", Lifecycle.idle_seconds),
        configured.get("maxLifetime", Lifecycle.lifetime_seconds),
        assumed=False,
    )
    takes_jwt = "customJWTAuthorizer" in target.get("authorizerConfiguration", {})
    mounts = (
        system.get("mountPath")
        for configuration in runtime.get("filesystemConfigurations", [])
        for system in configuration.values()
    )
    storage = Storage(tuple(filter(None, mounts)), "capacityProviderConfiguration" in runtime)
    return TargetDetails(target["status"], takes_jwt, lifecycle, storage)


def _pages(client: Any, call: str, field: str, **request: str) -> Iterator[Any]:
    paginator = client.get_paginator(call)
    for page in paginator.paginate(**request, PaginationConfig={"PageSize": _LARGEST_PAGE}):
        yield from page.get(field, [])
