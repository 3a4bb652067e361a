"""Working with few rights, in few calls, and saying which right is missing."""

import asyncio
import json
import os
import re
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from agentcore_tui.aws.api import targets as operations
from agentcore_tui.model import Kind, parse_arn
from tests.local.clients import aws_client
from tests.support.desk import shell_requests

pytestmark = pytest.mark.usefixtures("network")
SESSION = "from-a-trace-" + "0" * 24
READING = {"ListHarnesses", "GetHarness", "ListHarnessEndpoints", "ListAgentRuntimes"}
INVOKING = {f"InvokeAgentRuntime{rest}" for rest in ("", "Command", "CommandShell")}


async def test_the_manual_s_policy_is_enough(cli, service):
    manual = (Path(__file__).parents[2] / "docs/aws.md").read_text()
    policy = json.loads(re.search(r"```json(.*?)```", manual, re.DOTALL)[1])
    allowed = re.findall(r"bedrock-agentcore:([A-Z]\w+)", json.dumps(policy))
    service.denied = (READING | INVOKING | {"StopRuntimeSession"}) - set(allowed)
    assert "x42" in (await cli("exec", "support_agent", "--", "echo x$((6*7))")).stdout
    assert service.count("refused") == 0


async def test_the_action_that_the_service_named_is_the_one_asked_for(cli, service):
    service.denied = {"InvokeAgentRuntime"}
    said = (await cli("exec", "support_agent", "--", "true")).stderr
    assert "needs the IAM action bedrock-agentcore:InvokeAgentRuntime." in said


async def test_every_list_asks_for_full_pages(service):
    client, asked = aws_client(service, "bedrock-agentcore-control"), set()
    client.meta.events.register(
        "before-parameter-build",
        lambda params, model, **_: asked.add((model.name, params.get("maxResults"))),
    )
    for kind, name in ((Kind.HARNESS, "support_agent"), (Kind.RUNTIME, "search_agent")):
        await asyncio.to_thread(operations.list_targets, client, kind)
        await asyncio.to_thread(operations.list_endpoints, client, parse_arn(service.arn(name))[0])
    assert [size for _, size in asked] == [100] * 4


@pytest.mark.parametrize("command", [["exec"], ["url"], ["doctor"]])
async def test_a_managed_runtime_is_answered_with_its_harness(cli, service, command):
    for name in ("harness_support_agent", service.arn("harness_support_agent")):
        result = await cli(*command, name, *["--", "true"] * (command == ["exec"]))
        assert result.returncode != 0
        assert f"Use the harness: {service.arn('support_agent')}" in result.stdout + result.stderr
    assert service.count("vm_started") == 0


async def test_a_managed_runtime_in_the_app(desk, service):
    await desk.request("harness_support_agent", session_id=SESSION)
    await desk.says("Use the harness:", service.arn("support_agent"))
    assert shell_requests(service) == 0


def join(desk, kind, target_id, region="us-west-2"):
    desk.menu("J")
    desk.paste(
        f"agentcore {kind} shell --id {target_id} --qualifier DEFAULT --session-id {SESSION} "
        f"--shell-id build --region {region}"
    )
    desk.type("\r")


@pytest.mark.parametrize("denied", [set(), {"ListHarnesses"}, READING])
async def test_aws_s_line_joins_its_own_target_listed_or_not(issuer, new_desk, service, denied):
    os.environ.update(service.environment())
    service.denied = denied
    desk = new_desk()
    await desk.open("search_agent")
    join(desk, "harness", service.arn("research_agent").rpartition("/")[2])
    await desk.says(f"{SESSION} of research_agent")
    await desk.type("y")
    await desk.at_prompt(desk.tab)
    assert (str(desk.tab.key.session.arn), desk.ids) == (
        service.arn("research_agent"),
        (SESSION, "build"),
    )


async def test_aws_s_line_looks_in_its_own_region(desk, service):
    here = service.arn("support_agent")
    there, scopes = here.replace("us-west-2", "eu-west-1"), []

    async def get_harness(request):
        scopes.append(request.headers["Authorization"].split("/")[2])
        return web.json_response({"harness": {"arn": there, "status": "READY"}})

    ireland = web.Application()
    ireland.router.add_get("/harnesses/{id}", get_harness)
    await desk.open()
    await desk.shows("research_agent")
    async with TestServer(ireland, host="127.0.0.1") as server:
        variables = desk.workspace.caller.environment.variables
        variables["AWS_ENDPOINT_URL_BEDROCK_AGENTCORE_CONTROL"] = str(server.make_url(""))
        join(desk, "harness", here.rpartition("/")[2], "eu-west-1")
        await desk.says("Join this session?")
        await desk.type("y")
    assert (str(desk.tab.key.session.arn), scopes[0]) == (there, "eu-west-1")


@pytest.mark.parametrize("target_id", ["absent-0123456789", "absent"])
async def test_an_unknown_id_never_means_the_selected_target(desk, service, target_id):
    await desk.open()
    join(desk, "harness", target_id)
    await desk.says(f"'{target_id}' is not one harness of this account in us-west-2")
    assert (desk.dialogs, service.count("vm_started")) == ([], 1)
