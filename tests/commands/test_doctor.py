import json
import os
from dataclasses import asdict

import pytest
import trustme

from agentcore_tui.control import places
from agentcore_tui.diagnostics.probe import probe
from agentcore_tui.local import Settings
from agentcore_tui.model import parse_arn
from agentcore_tui.workspace.request import Request
from tests.support.clock import SkippingClock
from tests.support.desk import shell_requests
from tests.support.isolation import DEAD_LOOPBACK_ENDPOINT
from tests.support.tls_proxy import TlsFront

pytestmark = pytest.mark.usefixtures("network")
ENDPOINT = "AWS_ENDPOINT_URL_BEDROCK_AGENTCORE"


async def trouble(cli, *arguments, env=None):
    result = await cli("doctor", "--json", *arguments, env=env)
    found = {
        item["check"]: item
        for item in json.loads(result.stdout)
        if item["fix"] or item["status"] == "failed"
    }
    assert result.returncode == any(item["status"] == "failed" for item in found.values())
    return {
        check: f"{item['detail']} {item['fix']}"
        for check, item in found.items()
        if check != "terminal"
    }


async def test_when_all_is_well_on_a_terminal(launch, service):
    terminal = launch("doctor", "support_agent", size=(160, 30))
    assert await terminal.exit_status() == 0
    checks = [line.split()[:2] for line in terminal.lines if line]
    names = "config roster terminal credentials region endpoint proxy CA"
    names += " harness runtime target authorizer agent logs"
    assert checks == [["ok", name] for name in names.split()]
    assert (shell_requests(service), service.count("vm_started")) == (0, 0)


@pytest.mark.parametrize(
    ("arguments", "env", "check", "words"),
    [
        (
            [],
            {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""},
            "credentials",
            "aws configure",
        ),
        ([], {"AWS_REGION": ""}, "region", "--region"),
        ([], {ENDPOINT: DEAD_LOOPBACK_ENDPOINT}, "endpoint", "Cannot reach"),
        (
            [],
            {ENDPOINT: "https://127.0.0.1:9", "HTTPS_PROXY": DEAD_LOOPBACK_ENDPOINT},
            "proxy",
            "HTTPS_PROXY",
        ),
        (["--profile", "nobody"], {}, "profile", "nobody"),
        (["billing_agent"], {}, "target", "UPDATING"),
        (["absent"], {}, "target", "absent"),
        (["partner_agent"], {}, "authorizer", "--token-command"),
    ],
)
async def test_each_fault_comes_with_its_fix(cli, arguments, env, check, words):
    found = await trouble(cli, *arguments, env=env)
    assert (list(found), words in found[check]) == ([check], True)


async def test_several_faults_at_once(cli, service):
    service.denied = {"ListHarnesses"}
    places.state_folder().mkdir(parents=True)
    (places.state_folder() / "roster.sqlite3").write_text("junk" * 100)
    async with TlsFront(service.port, trustme.CA()) as front:
        os.environ[ENDPOINT] = front.url
        assert list(await trouble(cli)) == ["roster", "CA", "harness list"]


async def test_the_probe_asks_first_and_reports_no_secret(cli, service):
    assert "--yes" in (await cli("doctor", "support_agent", "--probe")).stderr
    assert service.count("vm_started") == 0
    report = (await cli("doctor", "support_agent", "--probe", "--yes")).stdout
    assert "replace_at_limit                    true" in report
    assert "123456789012" not in report
    assert service.count("vm_started") == service.count("vm_stopped") == 1


UNKNOWNS = {
    "replay_seen_output": "support_agent",
    "runtimes_confirm": "search_agent",
    "dropped_after_replay": "support_agent",
    "output_before_confirmation": "support_agent",
    "evict_first_made": "support_agent",
    "replace_at_limit": "support_agent",
    "runtime_limit_across_sessions": "search_agent",
    "heartbeat_after_replay": "support_agent",
    "pings_count_as_activity": "support_agent",
    "detached_output_counts_as_activity": "support_agent",
    "commands_count_as_activity": "support_agent",
    "stop_close_code": "support_agent",
    "hangup_kills_command": "support_agent",
    "bearer_runs_commands": "partner_agent",
}


class TestTheProbe:
    @pytest.fixture
    def clock(self, monkeypatch):
        # On this fast clock, a busy machine would not read the target's authorizer in time.
        monkeypatch.setattr("agentcore_tui.workspace.gateway._DESCRIBE_SECONDS", 150)
        monkeypatch.setattr("agentcore_tui.local.sender._OVERTAKING_SECONDS", 150)
        return SkippingClock(rate=5)

    @pytest.mark.parametrize("changed", [None, *UNKNOWNS])
    async def test_it_tells_each_behaviour_apart(self, new_desk, service, changed, monkeypatch):
        if changed == "hangup_kills_command":  # The service notices a hang-up in real time.
            monkeypatch.setattr("agentcore_tui.diagnostics.probe._SETTLE_SECONDS", 4)
        settings = service.settings
        os.environ["AGENTCORE_TUI_BEARER_TOKEN"] = service.bearer_token
        await (desk := new_desk()).ready()
        if changed:
            setattr(
                settings,
                changed,
                1001 if changed == "stop_close_code" else not getattr(settings, changed),
            )
        if "activity" in (changed or "activity"):
            settings.idle_seconds = 20
        request = Request(parse_arn(service.arn(UNKNOWNS.get(changed, "support_agent")))[0])
        observed = {seen.name: seen.value async for seen in probe(desk.workspace, request)}
        known = {name: value for name, value in observed.items() if value is not None}
        assert known == {name: getattr(settings, name) for name in known}
        assert changed in known if changed else len(known) == 11
        assert service.count("vm_started") == service.count("vm_stopped")


def test_no_behaviour_of_the_local_service_is_left_out():
    switches = {name for name, value in asdict(Settings()).items() if isinstance(value, bool)}
    # The client asks neither how a target is set up, nor anything that would start a VM.
    unasked = {"capacity_provider", "image_sets_term", "from_snapshot", "commands_revive_sessions"}
    unasked |= {"hangup_ends_agent", "cumulative_tokens"}  # Asking these would cost tokens.
    assert switches - unasked <= UNKNOWNS.keys()


async def test_an_endpoint_that_does_not_exist(cli, service):
    found = await trouble(cli, f"{service.arn('support_agent')}/harness-endpoint/nope")
    assert "Use one of DEFAULT, staging" in found["target"]
