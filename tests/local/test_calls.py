"""The calls around the shell, as plain botocore sees them."""

import asyncio
import http.client
import json
from pathlib import Path
from urllib.parse import quote

import pytest
from botocore.exceptions import ClientError
from botocore.validate import ParamValidator

from agentcore_tui.local import TARGET_SECRET
from tests.local.clients import SESSION, SESSION_HEADER, aws_client, details, is_running
from tests.support.waiting import until


@pytest.fixture
def control(service):
    return aws_client(service, "bedrock-agentcore-control")


@pytest.fixture
def data(service):
    return aws_client(service, "bedrock-agentcore")


@pytest.fixture
def execute(service, data):
    def events(command, target, **body):
        reply = data.invoke_agent_runtime_command(
            agentRuntimeArn=service.arn(target),
            runtimeSessionId=SESSION,
            body={"command": command, **body},
        )
        assert reply["runtimeSessionId"] == SESSION
        return [event["chunk"] for event in reply["stream"]]

    async def execute(command, target="support_agent", **body):
        first, *deltas, last = await asyncio.to_thread(events, command, target, **body)
        assert first == {"contentStart": {}}
        stdout, stderr = (
            "".join(delta["contentDelta"].get(stream, "") for delta in deltas)
            for stream in ("stdout", "stderr")
        )
        return stdout, stderr, last["contentStop"]["exitCode"], last["contentStop"]["status"]

    return execute


async def call(client, method, **parameters):
    """The reply, once checked against botocore's model of it."""
    reply = await asyncio.to_thread(getattr(client, method), **parameters)
    metadata = reply.pop("ResponseMetadata")
    assert metadata["RequestId"]
    assert metadata["HTTPHeaders"]["date"]
    model = client.meta.service_model.operation_model(client.meta.method_to_api_mapping[method])
    assert ParamValidator().validate(reply, model.output_shape).generate_report() == ""
    return reply


async def pages(client, method, key, **parameters):
    found = []
    while True:
        reply = await call(client, method, **parameters)
        found.append(reply[key])
        if "nextToken" not in reply:
            return found
        parameters["nextToken"] = reply["nextToken"]


async def error_name(calling):
    with pytest.raises(ClientError) as caught:
        await calling
    return caught.value.response["Error"]["Code"]


def id_of(service, name):
    return service.arn(name).rpartition("/")[2]


def post(service, path, body, token):
    connection = http.client.HTTPConnection("127.0.0.1", service.port)
    headers = {"Authorization": f"Bearer {token}", SESSION_HEADER: SESSION}
    connection.request("POST", path, body, headers)
    with connection.getresponse() as response:
        reply = response.status, response.read()
    connection.close()
    return reply


async def test_harnesses_come_in_pages_of_which_one_is_empty(service, control):
    service.settings.page_size = 3
    found = await pages(control, "list_harnesses", "harnesses")
    assert [[(h["harnessName"], h["status"]) for h in page] for page in found] == [
        [("support_agent", "READY"), ("research_agent", "READY"), ("billing_agent", "UPDATING")],
        [],
        [("partner_agent", "READY")],
    ]
    assert len((await call(control, "list_harnesses", maxResults=2))["harnesses"]) == 2
    assert await error_name(call(control, "list_harnesses", nextToken="x")) == "ValidationException"


async def test_a_thousand_harnesses_can_be_listed_and_used(service, control, dial):
    service.settings.extra_harnesses = 996
    arns = [h["arn"] for page in await pages(control, "list_harnesses", "harnesses") for h in page]
    assert len(arns) == len(set(arns)) == 1000
    assert await (await dial(target=arns[-1])).confirmation()


async def test_runtimes_include_each_harnesss_managed_one(service, control):
    found = await pages(control, "list_agent_runtimes", "agentRuntimes")
    arns = {r["agentRuntimeName"]: r["agentRuntimeArn"] for page in found for r in page}
    managed = {f"harness_{name}_agent" for name in ("support", "research", "billing", "partner")}
    assert set(arns) == {"search_agent", "partner_runtime"} | managed
    reply = await call(control, "get_harness", harnessId=id_of(service, "support_agent"))
    environment = reply["harness"]["environment"]["agentCoreRuntimeEnvironment"]
    assert environment["agentRuntimeArn"] == arns["harness_support_agent"]
    assert environment["lifecycleConfiguration"] == {
        "idleRuntimeSessionTimeout": 900,
        "maxLifetime": 28800,
    }


@pytest.mark.parametrize(
    ("harness", "runtime", "jwt"),
    [("support_agent", "search_agent", False), ("partner_agent", "partner_runtime", True)],
)
async def test_get_tells_the_authorizer_and_holds_a_secret(service, control, harness, runtime, jwt):
    service.settings.idle_seconds, service.settings.lifetime_seconds = 120, 600
    described = [
        (await call(control, "get_harness", harnessId=id_of(service, harness)))["harness"],
        await call(control, "get_agent_runtime", agentRuntimeId=id_of(service, runtime)),
    ]
    for target in described:
        assert ("authorizerConfiguration" in target) is jwt
        assert TARGET_SECRET in target["environmentVariables"].values()
    assert list(described[1]["lifecycleConfiguration"].values()) == [120, 600]


async def test_endpoints_are_listed(service, control):
    found = await pages(
        control, "list_harness_endpoints", "endpoints", harnessId=id_of(service, "support_agent")
    )
    assert [endpoint["arn"] for page in found for endpoint in page] == [
        f"{service.arn('support_agent')}/harness-endpoint/{name}" for name in ("DEFAULT", "staging")
    ]
    found = await pages(
        control,
        "list_agent_runtime_endpoints",
        "runtimeEndpoints",
        agentRuntimeId=id_of(service, "search_agent"),
    )
    assert [endpoint["name"] for page in found for endpoint in page] == ["DEFAULT"]


async def test_control_calls_are_refused_like_aws_does(service, control):
    missing = call(control, "get_harness", harnessId="gone-0123456789")
    assert await error_name(missing) == "ResourceNotFoundException"
    assert await error_name(call(control, "list_gateways")) == "UnknownOperationException"
    service.denied.add("ListHarnesses")
    assert await error_name(call(control, "list_harnesses")) == "AccessDeniedException"
    service.refuse_next(429, "ThrottlingException", operation="ListAgentRuntimes")
    assert await error_name(call(control, "list_agent_runtimes")) == "ThrottlingException"
    impostor = aws_client(service, "bedrock-agentcore-control", aws_secret_access_key="wrong")
    assert await error_name(call(impostor, "list_agent_runtimes")) == "InvalidSignatureException"
    status, _ = await asyncio.to_thread(post, service, "/runtimes/", "", service.bearer_token)
    assert status == 403


@pytest.mark.parametrize("target", ["support_agent", "search_agent"])
async def test_stopping_a_session_ends_its_shells_and_removes_its_folder(
    service, data, dial, target
):
    client = await dial(target=target)
    home, pid = Path(await client.run("pwd")), service.shell(SESSION, "one").pid
    session = {"agentRuntimeArn": service.arn(target), "runtimeSessionId": SESSION}
    assert (await call(data, "stop_runtime_session", **session))["runtimeSessionId"] == SESSION
    assert not home.exists()
    assert not is_running(pid)
    assert await client.close_code() == 1000
    assert details(service, "vm_stopped") == ["requested"]
    again = call(data, "stop_runtime_session", **session)
    assert await error_name(again) == "ResourceNotFoundException"


async def test_a_harness_runs_a_command_in_bash_in_the_sessions_folder(execute, dial):
    await (await dial()).run("echo shared > note")
    result = await execute("cat note | tr a-z A-Z; echo oops >&2; exit 3")
    assert result == ("SHARED\n", "oops\n", 3, "COMPLETED")


async def test_a_runtime_splits_a_command_into_arguments(execute):
    assert (await execute("echo 'a  b' $HOME | wc", "search_agent"))[0] == "a  b $HOME | wc\n"
    assert (await execute("bash -c 'exit 4'", "search_agent"))[2] == 4
    assert (await execute("no-such-program", "search_agent"))[2] == 127
    assert await error_name(execute("echo 'open", "search_agent")) == "ValidationException"


async def test_large_output_keeps_its_characters_whole(execute):
    stdout, *_ = await execute(r"printf '€%.0s' $(seq 200000); printf '\377'")
    assert stdout == "€" * 200_000 + "\ufffd"


async def test_a_command_times_out_and_keeps_the_vm_awake_until_then(service, execute, dial, clock):
    client = await dial()
    await client.run("mkfifo pid")
    running = asyncio.create_task(execute("echo begun; echo $$ > pid; sleep 600", timeout=2000))
    pid = await client.run("cat pid")
    await client.detach()
    clock.advance(2000)
    assert await running == ("begun\n", "", -1, "TIMED_OUT")
    assert not is_running(pid)
    assert service.count("vm_stopped") == 0


async def test_stopping_the_vm_ends_a_running_command(service, execute):
    running = asyncio.create_task(execute("sleep 600"))
    await until(lambda: service.count("vm_started"))
    await service.stop_vm(SESSION)
    assert (await running)[2] == 137


async def test_a_jwt_target_takes_its_data_calls_by_bearer(service):
    async def send(action, body, token=service.bearer_token):
        path = f"/runtimes/{quote(service.arn('partner_agent'), safe='')}/{action}"
        return await asyncio.to_thread(post, service, path, body, token)

    command = json.dumps({"command": "echo $((6 * 7))"})
    assert (await send("commands", command, "wrong"))[0] == 401
    for bad in ("", "[]", '{"command": ""}', '{"command": 1}', '{"command": "x", "timeout": 0}'):
        assert (await send("commands", bad))[0] == 400
    assert service.count("vm_started") == 0
    assert b'"42\\n"' in (await send("commands", command))[1]
    assert (await send("stopruntimesession", ""))[0] == 200


async def test_a_command_is_measured_in_bytes(execute):
    assert await error_name(execute("#" + "é" * 32_768)) == "ValidationException"
    assert (await execute("#" * 65_536))[2] == 0


async def test_a_runtime_joins_no_quotes(execute):
    text = r"""printf [%s] "a \" \\ \n" 'b \\'"c" d"""
    assert (await execute(text, "search_agent"))[0] == r'[a " \ \n][b \\][c][d]'


@pytest.mark.parametrize(("kills", "exit_code"), [(True, "137"), (False, "0")])
async def test_hanging_up_on_a_command(service, data, home, kills, exit_code):
    service.settings.hangup_kills_command = kills
    reply = await asyncio.to_thread(
        data.invoke_agent_runtime_command,
        agentRuntimeArn=service.arn("support_agent"),
        runtimeSessionId=SESSION,
        body={"command": f"until [ -e {home}/go ]; do sleep 0.05; done; seq 100000"},
    )
    reply["stream"].close()
    if not kills:
        (home / "go").touch()
    assert await until(lambda: details(service, "command_ended")) == [exit_code]


async def test_a_session_that_is_starting_or_stopping_refuses_a_stop(service, data, execute, clock):
    service.settings.cold_start_seconds = service.settings.stopping_seconds = 100
    session = {"agentRuntimeArn": service.arn("support_agent"), "runtimeSessionId": SESSION}

    def stop():
        return call(data, "stop_runtime_session", **session)

    running = asyncio.create_task(execute("true"))
    await until(lambda: service.count("vm_started"))
    assert await error_name(stop()) == "RetryableConflictException"
    clock.advance(100)
    await running
    await stop()
    assert await error_name(stop()) == "RetryableConflictException"
    clock.advance(100)
    assert await error_name(stop()) == "ResourceNotFoundException"


@pytest.mark.parametrize("storage", ["mount", "volume"])
async def test_a_mount_outlives_the_vm(service, control, execute, storage):
    service.settings.storage = storage
    reply = await call(control, "get_agent_runtime", agentRuntimeId=id_of(service, "search_agent"))
    assert ("capacityProviderConfiguration" in reply) is (storage == "volume")
    await execute("echo kept > mnt/data/file; echo lost > file")
    await service.stop_vm(SESSION)
    assert (await execute("cat mnt/data/file file"))[0] == "kept\n"
