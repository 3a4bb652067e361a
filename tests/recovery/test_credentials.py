import os
import sys
import time
from datetime import UTC, datetime

import pytest

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.config import Config
from agentcore_tui.model import Auth
from agentcore_tui.protocol.policy import CREDENTIALS_SECONDS
from tests.support.desk import shell_requests
from tests.support.issuer import Issuer
from tests.support.waiting import until


def write(home, name, text):
    (home / ".aws").mkdir(exist_ok=True)
    (home / ".aws" / name).write_text(text)


def log_in(home, service, profile="dev"):
    key, secret, token = service.issue_credentials()
    keys = f"aws_access_key_id={key}\naws_secret_access_key={secret}\naws_session_token={token}"
    write(home, "credentials", f"[{profile}]\n{keys}\n")
    return key


def ways_in(service):
    return [entry.detail for entry in service.journal if entry.kind == "attached"]


@pytest.mark.parametrize(
    ("target", "auth", "way"),
    [
        ("support_agent", None, "sigv4"),
        ("support_agent", Auth.PRESIGNED, "presigned"),
        ("partner_agent", None, "bearer"),
        ("partner_runtime", Auth.BEARER, "bearer"),
    ],
)
@pytest.mark.parametrize("may_read", [True, False])
async def test_each_way_of_authenticating(new_desk, service, target, auth, way, may_read):
    os.environ["AGENTCORE_TUI_BEARER_TOKEN"] = service.bearer_token
    service.denied = set() if may_read else {"GetHarness", "GetAgentRuntime", "ListHarnesses"}
    desk = new_desk()
    await desk.open(target, auth=auth)
    await service.close_connection(*desk.ids, 1001)
    await desk.reconnects()
    assert ways_in(service) == [way, way]


async def test_an_arn_and_a_token_need_no_credentials(new_desk, service):
    del (
        os.environ["AWS_ACCESS_KEY_ID"],
        os.environ["AWS_SECRET_ACCESS_KEY"],
        os.environ["AWS_REGION"],
    )
    os.environ["AGENTCORE_TUI_BEARER_TOKEN"] = f" Bearer {service.bearer_token}\n"
    await new_desk().open("partner_agent")
    assert ways_in(service) == ["bearer"]


async def test_a_wrong_signature_is_refused_and_not_hammered(new_desk, service):
    os.environ["AWS_SECRET_ACCESS_KEY"] = "wrong"
    desk = new_desk()
    await desk.made()
    desk.workspace.directory.close()  # The listing would share the one try a minute.
    desk.clock.stop_running()
    link = (await desk.request(auth=Auth.SIGV4)).link
    await desk.reaches(Phase.WAITING)
    await desk.says("does not accept the credentials", "export new ones, and run any agentcore-tui")

    async def requests_during(retries):
        before = shell_requests(service)
        for _ in range(retries):
            waited = link.state
            desk.clock.advance(CREDENTIALS_SECONDS + 0.1)
            await until(lambda last=waited: link.state is not last and link.phase is Phase.WAITING)
        return shell_requests(service) - before

    assert await requests_during(10) == 0
    assert await requests_during(10) == 1
    assert service.count("attached") == 0


async def test_the_token_prompt_is_masked_and_asks_again_when_refused(desk, service):
    await desk.request("partner_agent")
    await desk.says("partner_agent takes a bearer token")
    await desk.type("wrong-token")
    await desk.shows("•" * len("wrong-token"))
    assert "wrong" not in desk.text
    await desk.type("\r")
    await desk.says("refused the last token")
    await desk.paste(service.bearer_token[:9] + "\n" + service.bearer_token[9:] + "\n")
    await desk.type("\r")
    await desk.at_prompt(desk.tab)


async def test_declining_the_prompt_is_final(desk, service):
    await desk.request("partner_agent")
    await desk.shows("Bearer token")
    await desk.escape()
    await desk.reaches(Phase.FAILED)
    assert shell_requests(service) == 0


async def pause_of(tab):
    """The seconds for which it waits before it tries again."""
    await until(lambda: tab.link.state.retry_at)
    return round(tab.link.state.retry_at - tab.link.state.since)


async def test_a_token_command_runs_again_when_its_token_is_refused(new_desk, service, tmp_path):
    token = tmp_path / "token"
    token.write_text(service.bearer_token + "\r\n")
    desk = new_desk(config=Config(token_commands={"partner_agent": f"cat {token}"}))
    await desk.open("partner_agent")
    token.write_text(service.rotate_token())
    await service.close_connection(*desk.ids, 1001)
    await desk.reconnects()
    assert sum(it.kind == "refused" and it.shell_id == desk.ids[1] for it in service.journal) == 1


async def test_a_token_command_that_fails_says_why(new_desk):
    desk = new_desk(token_command="echo not logged in >&2; exit 3")
    await desk.request("partner_agent")
    await desk.says("failed with status 3", "not logged in")


async def test_an_expired_login_is_told_once_and_recovers_by_itself(new_desk, service, home):
    key = log_in(home, service)
    desk = new_desk(profile="dev")
    waiting = [await desk.open(), await desk.new_shell()]
    await desk.new_shell()
    service.expire_credentials(key)
    for tab in waiting:
        await service.close_connection(tab.key.session.session_id, tab.key.shell_id, 1001)
    await desk.says("aws sso login --profile dev", "needs login")
    await desk.runs("echo x$((6*7))", "x42")
    await desk.reaches(Phase.WAITING, *waiting)
    assert max([await pause_of(tab) for tab in waiting]) <= 15
    log_in(home, service)
    await desk.eventually(lambda: all(tab.link.reconnects for tab in waiting))
    assert sum("expired" in message for message in desk.messages) == 1


async def test_keys_that_will_not_last_to_the_renewal_are_warned_of(new_desk):
    expiry = datetime.fromtimestamp(time.time() + 1830, UTC)
    os.environ["AWS_CREDENTIAL_EXPIRATION"] = expiry.isoformat()
    desk = new_desk()
    await desk.open()
    await desk.says("credentials expire in 30m, before the next hourly renewal")


async def test_a_token_that_will_not_last_is_warned_of(new_desk, service):
    os.environ["AGENTCORE_TUI_BEARER_TOKEN"] = service.issue_jwt(630)
    desk = new_desk()
    await desk.open("partner_agent")
    await desk.says("Token for partner_agent: credentials expire in 10m")


async def test_a_session_keeps_its_profile_and_endpoint(new_desk, service, network, home):
    log_in(home, service)
    write(
        home,
        "config",
        "[profile other]\nregion=eu-west-1\naws_access_key_id=x\naws_secret_access_key=y",
    )
    desk = new_desk(profile="dev")
    await desk.open()
    await desk.menu("P")
    await desk.shows("other")
    await desk.type("other\r")
    await desk.shows("dev · us-west-2   sidebar: other · eu-west-1")
    network.reset()
    await desk.reconnects()
    await desk.quit()

    os.environ["AWS_ENDPOINT_URL_BEDROCK_AGENTCORE"] = service.url
    before, desk = network.connections, new_desk(profile="other")
    await desk.type("R")
    await desk.reaches(Phase.ATTACHED)
    assert network.connections == before + 1


async def test_a_hanging_credential_process_stops_nothing_else(new_desk, home, tmp_path):
    gate = tmp_path / "gate"
    os.mkfifo(gate)
    write(home, "config", f"[profile stuck]\ncredential_process = cat {gate}\n")
    desk = new_desk()
    stuck = await desk.request(profile="stuck")
    await desk.open("research_agent")
    await desk.runs("echo x$((6*7))", "x42")
    assert stuck.link.phase is Phase.OPENING
    gate.write_text("")
    await desk.reaches(Phase.WAITING, stuck)


async def test_a_credential_process_cannot_read_the_terminal(launch, service, network, home):
    script = home / "ask.py"
    script.write_text("import sys; assert not sys.stdin.isatty(); open('/dev/tty')")
    write(home, "config", f"[profile asks]\ncredential_process = {sys.executable} {script}\n")
    app = launch("open", service.arn("support_agent"), "--profile", "asks", size=(160, 40))
    await app.says("cannot be loaded", "/dev/tty'")


async def test_an_mfa_code_is_asked_for_in_the_app(new_desk, service, home):
    log_in(home, service, "base")
    role = "role_arn=arn:aws:iam::123456789012:role/r\nsource_profile=base\nmfa_serial=arn:mfa/me"
    write(home, "config", f"[profile admin]\n{role}\n")
    async with Issuer(service) as issuer:
        os.environ.update(issuer.environment())
        desk = new_desk(profile="admin")
        tab = await desk.request()
        await desk.says("MFA code for admin", "arn:mfa/me")
        await desk.type("123 456\r")
        await desk.at_prompt(tab)
        await until(lambda: desk.workspace.directory.targets)
    assert issuer.mfa_codes == ["123456"]


async def test_another_profile_is_kept_only_once_it_has_worked(new_desk, service, home):
    desk = new_desk()
    session = (await desk.open()).key.session
    await desk.detach()
    await desk.request(session_id=session.session_id, profile="dev")
    await desk.says("profile 'dev' does not exist")
    assert desk.roster.sessions[session].profile is None
    await desk.detach()
    await desk.menu("s\r")
    await desk.reaches(Phase.ATTACHED)
    await desk.detach()
    log_in(home, service)
    await desk.request(session_id=session.session_id, profile="dev")
    await desk.reaches(Phase.ATTACHED)
    assert desk.roster.sessions[session].profile == "dev"


async def test_a_credentials_file_caught_half_written_is_waited_out(new_desk, service, home):
    key = log_in(home, service)
    desk = new_desk(profile="dev")
    tab = await desk.open()
    service.expire_credentials(key)
    write(home, "credentials", "")
    await service.close_connection(*desk.ids, 1001)
    await desk.says("profile 'dev' does not exist")
    assert await pause_of(tab) <= 15
    log_in(home, service)
    await desk.eventually(lambda: tab.link.reconnects)
