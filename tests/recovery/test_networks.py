import os

import pytest
import trustme

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.model import Auth
from tests.support.desk import shell_requests
from tests.support.tls_proxy import ConnectProxy, TlsFront

HOST = "agentcore.test"
ENDPOINT = "AWS_ENDPOINT_URL_BEDROCK_AGENTCORE"


@pytest.fixture
async def front(service, network, tmp_path):
    """The service behind TLS from a private CA, which `ca.pem` holds."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    async with TlsFront(service.port, authority, HOST) as front:
        os.environ[ENDPOINT] = f"https://127.0.0.1:{front.port}"
        yield front


@pytest.mark.parametrize("source", ["variable", "profile"])
async def test_a_private_ca_applies_to_the_websocket(front, new_desk, tmp_path, source):
    if source == "variable":
        os.environ["AWS_CA_BUNDLE"] = str(tmp_path / "ca.pem")
    else:
        (tmp_path / "config").write_text(f"[default]\nca_bundle = {tmp_path / 'ca.pem'}")
        os.environ["AWS_CONFIG_FILE"] = str(tmp_path / "config")
    desk = new_desk()
    await desk.open()
    await desk.runs("echo x$((6*7))", "x42")


async def test_an_unknown_ca_is_refused(front, desk, service):
    await desk.request()
    await desk.says("TLS certificate", "AWS_CA_BUNDLE")
    assert shell_requests(service) == 0


async def test_a_missing_ca_file_is_named(front, new_desk):
    os.environ["AWS_CA_BUNDLE"] = "/no/such.pem"
    desk = new_desk()
    await desk.request()
    await desk.says("Cannot read the CA bundle /no/such.pem")


@pytest.mark.parametrize("password", ["right", "wrong"])
async def test_through_a_proxy(front, new_desk, tmp_path, password):
    async with ConnectProxy({HOST: front.port}, auth=("me", "right")) as proxy:
        os.environ.update(
            {ENDPOINT: f"https://{HOST}", "AWS_CA_BUNDLE": str(tmp_path / "ca.pem")},
            HTTPS_PROXY=proxy.url.replace("//", f"//me:{password}@"),
        )
        desk = new_desk()
        await desk.request()
        if password == "right":
            await desk.runs("echo x$((6*7))", "x42")
            assert HOST in proxy.seen[0]
        else:
            await desk.says("Cannot get through the proxy", "407")
            assert "wrong" not in desk.text
        await desk.quit()


async def test_a_change_of_proxy_applies_to_the_next_connection(front, new_desk, service, tmp_path):
    os.environ["AWS_CA_BUNDLE"] = str(tmp_path / "ca.pem")
    desk = new_desk()
    await desk.open()
    async with ConnectProxy({"127.0.0.1": front.port}) as proxy:
        # This stands for macOS's own setting, which changes with the network.
        desk.workspace.caller.environment.variables["HTTPS_PROXY"] = proxy.url
        await service.close_connection(*desk.ids, 1001)
        await desk.reconnects()
        assert proxy.seen
        await desk.quit()


async def test_no_proxy_is_honoured(front, new_desk, tmp_path):
    async with ConnectProxy({}) as proxy:
        os.environ.update(
            HTTPS_PROXY=proxy.url, NO_PROXY="127.0.0.1", AWS_CA_BUNDLE=str(tmp_path / "ca.pem")
        )
        await new_desk().open()
        assert not proxy.seen


async def test_plain_loopback_traffic_never_goes_to_a_proxy(new_desk):
    async with ConnectProxy({}) as proxy:
        os.environ.update(HTTP_PROXY=proxy.url, HTTPS_PROXY=proxy.url)
        desk = new_desk()
        await desk.open()
        await desk.shows("research_agent")


async def test_credentials_never_travel_unencrypted(new_desk, monkeypatch):
    looked_up = []
    monkeypatch.setattr("socket.getaddrinfo", lambda *where, **_: looked_up.append(where) or [])
    os.environ[ENDPOINT] = os.environ[f"{ENDPOINT}_CONTROL"] = f"http://{HOST}"
    desk = new_desk()
    await desk.request()
    await desk.says("is not encrypted, so no credentials were sent", "cannot list")
    assert looked_up == []


async def test_a_redirect_is_not_followed(desk, service):
    service.refuse_next(307, "", headers={"Location": service.url.replace("http", "ws") + "/"})
    await desk.request(auth=Auth.SIGV4)
    await desk.says("redirect")
    assert (desk.tab.link.phase, service.count("refused")) == (Phase.FAILED, 1)


@pytest.mark.parametrize(
    ("status", "name", "words"),
    [
        (400, "ValidationException", "target is READY"),
        (403, "AccessDeniedException", "bedrock-agentcore:InvokeAgentRuntimeCommandShell"),
        (404, "ResourceNotFoundException", "Check the ARN"),
        (429, "ServiceQuotaExceededException", "Detach or end one"),
    ],
)
async def test_a_final_refusal_is_explained_and_leaves_nothing_behind(
    desk, service, status, name, words
):
    service.refuse_next(status, name, "[red]said\x1b[2J")
    await desk.request()
    await desk.says(words, "[red]said\ufffd[2J", "Request id: ")
    await desk.pass_time(60)
    assert shell_requests(service) == 1
    await desk.detach()
    await desk.shows("Pick a harness")
    assert desk.roster.sessions == {}


async def test_throttling_is_waited_out(desk, service):
    service.refuse_next(429, "ThrottlingException", times=2)
    desk.clock.stop_running()
    await desk.request()
    await desk.says("throttling")
    await desk.eventually(lambda: desk.tab.link.phase is Phase.ATTACHED)
    await desk.at_prompt(desk.tab)


async def test_clock_skew_is_told_from_bad_credentials(desk, service):
    service.settings.clock_skew_seconds = 3600
    await desk.request()
    await desk.says("clock is too far")
