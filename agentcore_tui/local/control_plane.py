"""The List and Get calls of `bedrock-agentcore-control`."""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from aiohttp import web

from agentcore_tui.local import errors, storage
from agentcore_tui.local.settings import Settings
from agentcore_tui.local.targets import (
    ACCOUNT,
    LATEST_VERSION,
    PINNED_VERSION,
    TARGET_SECRET,
    Catalog,
    Target,
    version_at,
)

Json = dict[str, Any]
Item = TypeVar("Item")

_MADE_AT = "2026-07-01T09:00:00Z"
_ROLE = f"arn:aws:iam::{ACCOUNT}:role/LocalAgentRole"
_IMAGE = "registry.invalid/scripted-agent:latest"
_NETWORK = {"networkMode": "PUBLIC"}
_JWT_AUTHORIZER = {
    "customJWTAuthorizer": {
        "discoveryUrl": "https://login.invalid/.well-known/openid-configuration",
        "allowedClients": ["local"],
    }
}
_PAGE_TOKEN = re.compile(r"(empty|from)-([0-9]{1,9})")
_MOST_RESULTS = 100


class ControlPlane:
    def __init__(self, settings: Settings, catalog: Catalog) -> None:
        self._settings = settings
        self._catalog = catalog

    async def list_harnesses(self, request: web.Request) -> web.Response:
        return self._page(request, "harnesses", self._catalog.of_kind("harness"), _harness_summary)

    async def list_runtimes(self, request: web.Request) -> web.Response:
        runtimes = self._catalog.of_kind("runtime")
        return self._page(request, "agentRuntimes", runtimes, _runtime_summary)

    async def get_harness(self, request: web.Request) -> web.Response:
        harness = self._catalog.with_id("harness", request.match_info["id"])
        runtime, version = harness.managed_runtime, _version(request, "harnessVersion")
        environment = {
            "agentRuntimeArn": runtime.arn,
            "agentRuntimeName": runtime.name,
            "agentRuntimeId": runtime.id,
            **self._hosting(harness, version),
        }
        details = {
            "harnessVersion": version,
            "executionRoleArn": _ROLE,
            "model": {"bedrockModelConfig": {"modelId": "scripted"}},
            "systemPrompt": [{"text": "This harness follows a script and runs no model."}],
            "tools": [{"type": "inline_function", "name": "approve_refund"}],
            "skills": [],
            "allowedTools": ["*"],
            "truncation": {"strategy": "none"},
            "environment": {"agentCoreRuntimeEnvironment": environment},
        }
        return web.json_response(
            {"harness": _harness_summary(harness) | details | _configuration(harness)}
        )

    async def get_runtime(self, request: web.Request) -> web.Response:
        runtime = self._catalog.with_id("runtime", request.match_info["id"])
        version = _version(request, "version")
        details: Json = {"agentRuntimeVersion": version, "createdAt": _MADE_AT, "roleArn": _ROLE}
        details["agentRuntimeArtifact"] = {"containerConfiguration": {"containerUri": _IMAGE}}
        details |= self._hosting(runtime, version)
        return web.json_response(_runtime_summary(runtime) | details | _configuration(runtime))

    async def list_harness_endpoints(self, request: web.Request) -> web.Response:
        harness = self._catalog.with_id("harness", request.match_info["id"])
        return self._page(
            request, "endpoints", harness.endpoints, lambda name: _harness_endpoint(harness, name)
        )

    async def list_runtime_endpoints(self, request: web.Request) -> web.Response:
        runtime = self._catalog.with_id("runtime", request.match_info["id"])
        return self._page(
            request,
            "runtimeEndpoints",
            runtime.endpoints,
            lambda name: _runtime_endpoint(runtime, name),
        )

    def _hosting(self, target: Target, version: str) -> Json:
        idle, lifetime = self._settings.deadlines(pinned=version == PINNED_VERSION)
        lifecycle = {"idleRuntimeSessionTimeout": round(idle), "maxLifetime": round(lifetime)}
        hosting = {"lifecycleConfiguration": lifecycle, "networkConfiguration": _NETWORK}
        return hosting | storage.configuration(self._settings, target)

    def _page(
        self,
        request: web.Request,
        key: str,
        items: Sequence[Item],
        describe: Callable[[Item], Json],
    ) -> web.Response:
        """The second page is always empty, to catch a client that takes that for the end."""
        size = min(self._settings.page_size, _max_results(request))
        token = _PAGE_TOKEN.fullmatch(request.query.get("nextToken", "from-0"))
        if token is None:
            raise errors.invalid("nextToken is not one that this service gave out.")
        start = int(token[2])
        end = start if token[1] == "empty" else start + size
        page: Json = {key: [describe(item) for item in items[start:end]]}
        if start == 0:
            page["nextToken"] = f"empty-{end}"
        elif end < len(items):
            page["nextToken"] = f"from-{end}"
        return web.json_response(page)


def _version(request: web.Request, parameter: str) -> str:
    version = request.query.get(parameter, LATEST_VERSION)
    if version not in (LATEST_VERSION, PINNED_VERSION):
        raise errors.not_found(f"There is no version {version}.")
    return version


def _max_results(request: web.Request) -> int:
    text = request.query.get("maxResults", str(_MOST_RESULTS))
    if not re.fullmatch(r"[0-9]{1,3}", text) or not 1 <= int(text) <= _MOST_RESULTS:
        raise errors.invalid(f"maxResults must be from 1 to {_MOST_RESULTS}.")
    return int(text)


def _configuration(target: Target) -> Json:
    variables: Json = {"environmentVariables": {"DATABASE_PASSWORD": TARGET_SECRET}}
    return variables | ({"authorizerConfiguration": _JWT_AUTHORIZER} if target.takes_jwt else {})


def _harness_summary(harness: Target) -> Json:
    return {
        "harnessId": harness.id,
        "harnessName": harness.name,
        "harnessVersion": LATEST_VERSION,
        "arn": harness.arn,
        "status": harness.status,
        "createdAt": _MADE_AT,
        "updatedAt": _MADE_AT,
    }


def _runtime_summary(runtime: Target) -> Json:
    return {
        "agentRuntimeArn": runtime.arn,
        "agentRuntimeId": runtime.id,
        "agentRuntimeName": runtime.name,
        "agentRuntimeVersion": LATEST_VERSION,
        "description": "Runs on this computer",
        "status": runtime.status,
        "lastUpdatedAt": _MADE_AT,
    }


def _harness_endpoint(harness: Target, name: str) -> Json:
    return {
        "harnessId": harness.id,
        "harnessName": harness.name,
        "endpointName": name,
        "arn": harness.endpoint_arn(name),
        "status": harness.status,
        "liveVersion": version_at(name),
        "createdAt": _MADE_AT,
        "updatedAt": _MADE_AT,
    }


def _runtime_endpoint(runtime: Target, name: str) -> Json:
    return {
        "id": runtime.id,
        "name": name,
        "agentRuntimeArn": runtime.arn,
        "agentRuntimeEndpointArn": runtime.endpoint_arn(name),
        "status": runtime.status,
        "liveVersion": version_at(name),
        "createdAt": _MADE_AT,
        "lastUpdatedAt": _MADE_AT,
    }
