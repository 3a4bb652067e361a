"""Who gets in, and how each refusal looks."""

import asyncio
import base64
import time
from email.utils import parsedate_to_datetime

import pytest
from botocore.exceptions import ClientError
from websockets.exceptions import InvalidStatus

from agentcore_tui.local import LocalService
from tests.local.clients import OTHER_SESSION, SESSION, SESSION_HEADER, aws_client, details, refusal
from tests.support.waiting import until

COMMAND_SUBPROTOCOL = "v1.command.agentcore.aws.dev"
BEARER_SUBPROTOCOL = "base64UrlBearerAuthorization"
BAD_SIGNATURE = (403, "InvalidSignatureException")


def token_subprotocols(token):
    encoded = base64.urlsafe_b64encode(token.encode()).decode().rstrip("=")
    return [f"{BEARER_SUBPROTOCOL}.{encoded}", BEARER_SUBPROTOCOL]


@pytest.mark.parametrize(
    ("auth", "target"),
    [
        ("sigv4", "support_agent"),
        ("presigned", "support_agent"),
        ("presigned", "search_agent"),
        ("bearer", "partner_agent"),
        ("bearer", "partner_runtime"),
    ],
)
async def test_each_way_of_authenticating_connects(service, dial, auth, target):
    assert await (await dial(auth=auth, target=target)).run("echo in") == "in"
    assert details(service, "attached") == [auth]
    assert service.shells(SESSION) == ["one"]


async def test_a_token_may_come_as_subprotocols(service, dial):
    options = {"subprotocols": token_subprotocols(service.bearer_token)}
    client = await dial(auth=None, target="partner_agent", options=options)
    assert client.socket.subprotocol == BEARER_SUBPROTOCOL
    assert details(service, "attached") == ["bearer"]


async def test_the_command_subprotocol_goes_with_sigv4_only(dial):
    options = {"subprotocols": [COMMAND_SUBPROTOCOL]}
    assert (await dial(options=options)).socket.subprotocol == COMMAND_SUBPROTOCOL
    refused = await refusal(dial(auth="bearer", target="partner_agent", options=options))
    assert refused[:2] == (400, "ValidationException")


@pytest.mark.parametrize(
    ("offer", "status"),
    [
        (lambda token: token_subprotocols("wrong"), 401),
        (lambda token: [f"{BEARER_SUBPROTOCOL}.*", BEARER_SUBPROTOCOL], 401),
        (lambda token: token_subprotocols(token)[:1], 400),
        (lambda token: token_subprotocols("x" * 3100), 400),
    ],
)
async def test_bad_token_subprotocols_are_refused(service, dial, offer, status):
    options = {"subprotocols": offer(service.bearer_token)}
    assert (await refusal(dial(auth=None, target="partner_agent", options=options)))[0] == status


@pytest.mark.parametrize(
    ("attempt", "expected"),
    [
        ({"auth": None}, (403, "MissingAuthenticationTokenException")),
        ({"auth": None, "target": "partner_agent"}, (401, "UnauthorizedException")),
        (
            {"auth": "bearer", "target": "partner_agent", "token": "wrong"},
            (401, "UnauthorizedException"),
        ),
        ({"keys": ("UNKNOWN", "secret")}, (403, "UnrecognizedClientException")),
        ({"scope": ("bedrock-agentcore", "us-east-1")}, BAD_SIGNATURE),
        ({"scope": ("bedrock", "us-west-2")}, BAD_SIGNATURE),
        ({"auth": "presigned", "expires": 301}, (403, "IncompleteSignatureException")),
        ({"auth": "bearer"}, (403, "AccessDeniedException")),
        ({"target": "partner_agent"}, (403, "AccessDeniedException")),
    ],
)
async def test_a_refused_client_starts_nothing(service, dial, attempt, expected):
    assert (await refusal(dial(**attempt)))[:2] == expected
    assert details(service, "refused") == [expected[1]]
    assert service.count("vm_started") == 0


@pytest.mark.parametrize("auth", ["sigv4", "presigned"])
async def test_a_wrong_secret_or_an_altered_url_is_refused(service, dial, auth):
    wrong_secret = dial(auth=auth, keys=(service.access_key_id, "wrong"))
    assert (await refusal(wrong_secret))[:2] == BAD_SIGNATURE
    url, headers = dial.request(auth=auth)
    for altered in (url.replace("=one", "=two"), url.replace("support_agent", "research_agent")):
        assert (await refusal(dial.connect(altered, headers)))[:2] == BAD_SIGNATURE


async def test_the_session_header_must_be_signed(dial):
    other = {SESSION_HEADER: OTHER_SESSION}
    url, headers = dial.request()
    assert (await refusal(dial.connect(url, headers | other)))[:2] == BAD_SIGNATURE
    url, _ = dial.request(auth="presigned")
    assert (await refusal(dial.connect(url, other)))[:2] == (403, "IncompleteSignatureException")


@pytest.mark.parametrize("value", ["", "Basic abc", "AWS4-HMAC-SHA256 Credential=", "Bearer é"])
async def test_a_malformed_authorization_is_refused(dial, value):
    url, headers = dial.request()
    assert (await refusal(dial.connect(url, headers | {"Authorization": value})))[0] in (401, 403)


async def test_a_presigned_url_expires(service, dial):
    request = dial.request(auth="presigned", expires=60)
    service.settings.clock_skew_seconds = 62
    status, name, body = await refusal(dial.connect(*request))
    assert (status, name) == BAD_SIGNATURE
    assert body["message"].startswith("Signature expired")


@pytest.mark.parametrize(
    ("skew", "wording"), [(400, "Signature expired"), (-400, "Signature not yet current")]
)
async def test_a_clock_over_five_minutes_off_is_refused_and_dated(service, dial, skew, wording):
    service.settings.clock_skew_seconds = skew
    before = time.time()
    with pytest.raises(InvalidStatus) as caught:
        await dial()
    response = caught.value.response
    assert response.headers["x-amzn-ErrorType"] == "InvalidSignatureException"
    assert wording.encode() in response.body
    dated = parsedate_to_datetime(response.headers["Date"]).timestamp()
    assert before - 1 <= dated - skew <= time.time()
    service.settings.clock_skew_seconds = skew / 2
    assert await (await dial()).confirmation()


async def test_signatures_stay_fresh_when_the_injected_clock_jumps(dial, clock):
    clock.advance(10 * 3600)
    assert await (await dial()).confirmation()


async def test_temporary_credentials_need_their_token_and_expire(service, dial):
    keys = service.issue_credentials()
    assert (await refusal(dial(keys=keys[:2])))[1] == "UnrecognizedClientException"
    client = await dial(keys=keys)
    await dial("two", keys=keys, auth="presigned")
    service.expire_credentials(keys[0])
    assert (await refusal(dial(keys=keys)))[:2] == (403, "ExpiredTokenException")
    assert await client.run("echo still here") == "still here"


async def test_a_rotated_token_replaces_the_old_one(service, dial):
    old, new = service.bearer_token, service.rotate_token()
    assert (await refusal(dial(auth="bearer", target="partner_agent", token=old)))[0] == 401
    assert await (await dial(auth="bearer", target="partner_agent", token=new)).confirmation()


async def test_a_denied_operation_names_its_action(service, dial):
    service.denied.add("InvokeAgentRuntimeCommandShell")
    status, name, body = await refusal(dial())
    assert (status, name) == (403, "AccessDeniedException")
    assert "bedrock-agentcore:InvokeAgentRuntimeCommandShell" in body["message"]
    service.denied = {"ListHarnesses"}
    assert await (await dial()).confirmation()


@pytest.mark.parametrize(("seconds", "status"), [(-1, 401), (55, 403)])
async def test_a_jwt_is_refused_from_a_minute_before_its_end(service, dial, seconds, status):
    attempt = {"auth": "bearer", "target": "partner_agent"}
    refused = await refusal(dial(token=service.issue_jwt(seconds), **attempt))
    assert (refused[0], "Ineffectual token" in refused[2]["message"]) == (status, status == 403)
    assert await (await dial(token=service.issue_jwt(600), **attempt)).confirmation()


async def test_only_a_command_on_a_harness_needs_the_right_to_invoke(service, dial):
    service.denied = {"InvokeAgentRuntime"}
    client = aws_client(service, "bedrock-agentcore")

    def run(target):
        request = {"agentRuntimeArn": service.arn(target), "body": {"command": "true"}}
        return list(client.invoke_agent_runtime_command(**request)["stream"])

    with pytest.raises(ClientError, match="bedrock-agentcore:InvokeAgentRuntime on"):
        await asyncio.to_thread(run, "support_agent")
    assert await asyncio.to_thread(run, "search_agent")
    assert await (await dial()).confirmation()


async def test_each_run_has_new_secrets_and_the_same_arns(service):
    async with LocalService() as other:
        assert other.arn("support_agent") == service.arn("support_agent")
        same = other.environment().items() & service.environment().items()
        assert same == {("AWS_REGION", "us-west-2")}


async def test_a_client_that_leaves_mid_request_is_not_an_error(service, dial, caplog):
    _, headers = dial.request()
    lines = [f"{name}: {value}" for name, value in headers.items()]
    head = ["POST /runtimes/ HTTP/1.1", "Host: local", "Content-Length: 100", *lines, "", ""]
    _, writer = await asyncio.open_connection("127.0.0.1", service.port)
    writer.write("\r\n".join(head).encode())
    await until(lambda: service.count("request"))
    writer.close()
    assert await (await dial()).confirmation()
    assert caplog.text == ""


async def test_a_malformed_request_is_not_quoted_in_the_log(service, caplog):
    reader, writer = await asyncio.open_connection("127.0.0.1", service.port)
    writer.write(b"GET / HTTP/1.1\r\nAuthorization: Bearer private\x01\r\n\r\n")
    assert b" 400 " in await reader.read()
    writer.close()
    assert "private" not in caplog.text
