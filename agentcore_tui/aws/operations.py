"""The calls that list and describe targets, each on a botocore client. Every call here blocks."""

from collections.abc import Callable, Iterator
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


def list_targets(client: Any, kind: Kind) -> list[Target]:
    if kind is Kind.HARNESS:
        items, arn, name = _pages(client.list_harnesses, "harnesses"), "arn", "harnessName"
    else:
        items = _pages(client.list_agent_runtimes, "agentRuntimes")
        arn, name = "agentRuntimeArn", "agentRuntimeName"
    return [Target(parse_arn(item[arn])[0], item[name], item["status"]) for item in items]


def list_endpoints(client: Any, arn: Arn) -> list[str]:
    if arn.kind is Kind.HARNESS:
        found = _pages(client.list_harness_endpoints, "endpoints", harnessId=arn.resource_id)
        return [endpoint["endpointName"] for endpoint in found]
    call = client.list_agent_runtime_endpoints
    return [
        item["name"] for item in _pages(call, "runtimeEndpoints", agentRuntimeId=arn.resource_id)
    ]


def describe(client: Any, arn: Arn) -> TargetDetails:
    """Only what we need: the whole reply holds the target's environment variables."""
    if arn.kind is Kind.HARNESS:
        target = client.get_harness(harnessId=arn.resource_id)["harness"]
        runtime = target.get("environment", {}).get("agentCoreRuntimeEnvironment", {})
    else:
        target = runtime = client.get_agent_runtime(agentRuntimeId=arn.resource_id)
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


def _pages(call: Callable[..., Any], field: str, **request: str) -> Iterator[Any]:
    while True:
        page = call(**request)
        yield from page.get(field, [])
        if not page.get("nextToken"):
            return
        request["nextToken"] = page["nextToken"]
