"""How often credentials are fetched, and what the user hears of it."""

import asyncio
import json
import os
import shlex
import sys

import botocore.session
import pytest
from botocore.utils import JSONFileCache

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.config import Config
from tests.local.clients import is_running
from tests.support.issuer import log_in_to_sso, timestamp, write_aws_file
from tests.support.waiting import until

SSO = """[profile dev]
sso_session = corp
sso_account_id = 123456789012
sso_role_name = Dev
[sso-session corp]
sso_start_url = https://sso.invalid
sso_region = us-east-1
"""
MFA = """[profile base]
aws_access_key_id = base
aws_secret_access_key = x
[profile admin]
role_arn = arn:aws:iam::123456789012:role/admin
source_profile = base
mfa_serial = arn:mfa/me
[profile beyond]
role_arn = arn:aws:iam::123456789012:role/beyond
source_profile = admin
"""
SAYS_A_CODE = "printf 'Enter the code WXYZ-1234:' >&2; cat gate"


@pytest.fixture
def process(issuer, home):
    """Gives the profile `dev` a credential_process that runs `script` and then prints keys."""

    def install(script, seconds=3600):
        names = "AccessKeyId", "SecretAccessKey", "SessionToken"
        keys = dict(zip(names, issuer.issue("process"), strict=True))
        (home / "keys").write_text(
            json.dumps(keys | {"Version": 1, "Expiration": timestamp(seconds)})
        )
        os.mkfifo(home / "gate")
        command = shlex.join(["sh", "-c", f"cd {home}; echo $$ >> runs; {script}; cat keys"])
        write_aws_file(home, "config", f"[profile dev]\ncredential_process = {command}\n")
        return keys

    return install


def runs(home):
    return (home / "runs").read_text().split()


async def open_the_gate(home):
    await asyncio.to_thread((home / "gate").write_text, "")


async def test_short_lived_keys_are_not_fetched_over_and_over(new_desk, process, service, home):
    process("true", seconds=600)
    desk = new_desk(profile="dev")
    await desk.open()
    await desk.pass_time(120, step=10)
    await service.close_connection(*desk.ids, 1001)
    await desk.reconnects()
    assert (len(runs(home)), desk.messages) == (1, [])
    await desk.pass_time(300)
    await service.close_connection(*desk.ids, 1001)
    await desk.reconnects(2)
    assert len(runs(home)) == 2


async def test_the_app_shows_what_a_waiting_process_says(new_desk, process, home):
    keys = process(SAYS_A_CODE)
    desk = new_desk(profile="dev")
    tab = await desk.request()
    await until(lambda: any("Enter the code WXYZ-1234" in text for text in desk.messages))
    desk.clock.advance(60)
    await desk.ready()
    assert desk.app.state.messages.current is None and not desk.app._notifications
    await desk.says("Connecting", "credential_process of profile dev. It says: Enter the code WXYZ")
    assert "A new VM" not in desk.prose
    await open_the_gate(home)
    await desk.at_prompt(tab)
    assert len(desk.messages) == 1
    assert keys["SecretAccessKey"] not in desk.text


@pytest.mark.parametrize("command", ["targets", "attach"])
async def test_a_command_shows_what_a_waiting_process_says(launch, process, service, home, command):
    process(SAYS_A_CODE)
    target = [service.arn("support_agent")] * (command == "attach")
    terminal = launch(command, *target, "--profile", "dev", size=(200, 30))
    await terminal.shows("It says: Enter the code WXYZ-1234")
    await open_the_gate(home)
    await terminal.shows("~ $" if target else "research_agent")
    assert terminal.text.count("WXYZ") == 1


async def test_a_waiting_process_ends_with_the_command(cold_start, launch, process, home):
    process(SAYS_A_CODE)
    terminal = launch("targets", "--profile", "dev", size=(200, 30))
    await terminal.shows("WXYZ")
    terminal.type("\x03")
    assert await terminal.exit_status() != 0
    await until(lambda: not is_running(runs(home)[0]))


async def test_a_source_profile_s_process_has_no_terminal_either(launch, issuer, home):
    (home / "ask.py").write_text("import sys; assert not sys.stdin.isatty(); open('/dev/tty', 'w')")
    config = MFA.replace("aws_access_key_id = base\naws_secret_access_key = x", "PROCESS")
    process = f"credential_process = {sys.executable} {home / 'ask.py'}"
    write_aws_file(home, "config", config.replace("PROCESS", process))
    terminal = launch("targets", "--profile", "admin", size=(1000, 30))
    await terminal.shows("cannot be loaded", "No such device or address: '/dev/tty'")


async def test_a_waiting_token_command_is_shown_too(new_desk, service, home):
    os.mkfifo(home / "gate")
    desk = new_desk(token_command=f"cd {home}; {SAYS_A_CODE}; echo {service.bearer_token}")
    tab = await desk.request("partner_agent")
    await desk.says("token command for partner_agent. It says: Enter the code WXYZ-1234")
    await open_the_gate(home)
    await desk.at_prompt(tab)


def end_the_sso_login(issuer, service):
    issuer.sso_token = "next"
    for key in issuer.origins:
        service.expire_credentials(key)


async def test_an_sso_login_is_not_followed_by_a_second_notice(new_desk, issuer, service, home):
    write_aws_file(home, "config", SSO)
    log_in_to_sso(home)
    desk = new_desk(profile="dev")
    first, second = await desk.open(), await desk.new_shell()
    await desk.new_shell()
    told = []
    desk.app.frontend.notify = told.append  # The app would fold a repeat into the first.
    desk.clock.stop_running()
    end_the_sso_login(issuer, service)
    for tab in (first, second):
        await service.close_connection(tab.key.session.session_id, tab.key.shell_id, 1001)
        await desk.reaches(Phase.WAITING, tab)
    log_in_to_sso(home, token="next")
    for tab in (first, second):
        desk.workspace.shells.connect(tab.key, desk.workspace.gateway)
        await desk.reconnects(tab=tab)
    assert ["aws sso login --profile dev" in notice.text for notice in told] == [True]


async def test_a_lapsed_sso_login_is_warned_of_before_the_renewal(new_desk, issuer, service, home):
    issuer.seconds = 3200
    write_aws_file(home, "config", SSO)
    log_in_to_sso(home)
    desk = new_desk(profile="dev")
    await desk.open()
    issuer.sso_token = "next"
    await desk.pass_time(2700)
    (warning,) = await until(lambda: desk.messages)
    assert "before the next hourly renewal. Run `aws sso login --profile dev`" in warning
    log_in_to_sso(home, token="next")
    await desk.pass_time(900, step=60)
    await until(lambda: service.count("attached") >= 2)
    assert (len(desk.messages), service.count("refused")) == (1, 0)


async def test_each_lapse_is_told_though_no_tab_ever_dropped(new_desk, issuer, service, home):
    write_aws_file(home, "config", SSO)
    log_in_to_sso(home)
    issuer.seconds = 120
    desk = new_desk(profile="dev")
    link = (await desk.open()).link
    told = []
    desk.app.frontend.notify = told.append
    for lapse in (1, 2):
        issuer.sso_token, due = f"login {lapse}", link.renews_at
        await desk.pass_time(due - 600 - desk.clock.now())
        await until(lambda count=lapse: len(told) == count, lambda: told)
        log_in_to_sso(home, token=issuer.sso_token)
        await desk.pass_time(620)
        await desk.eventually(lambda last=due: link.renews_at > last)
    assert (len(told), link.phase) == (2, Phase.ATTACHED)


def cache_of(home):
    return {path.name: path.read_bytes() for path in (home / ".aws/cli/cache").glob("*")}


async def assume_the_role_as_the_aws_cli_does(home):
    write_aws_file(home, "config", MFA)
    session = botocore.session.Session(profile="admin")
    session.set_config_variable("region", "us-west-2")
    provider = session.get_component("credential_provider").get_provider("assume-role")
    provider.cache = JSONFileCache(str(home / ".aws/cli/cache"))
    provider._prompter = lambda _: "111111"
    return await asyncio.to_thread(lambda: session.get_credentials().access_key)


@pytest.mark.parametrize("profile", ["admin", "beyond"])
async def test_the_aws_cli_s_mfa_session_is_used(cli, issuer, home, profile):
    await assume_the_role_as_the_aws_cli_does(home)
    before = cache_of(home)
    assert "support_agent" in (await cli("targets", "--profile", profile)).stdout
    assert (issuer.mfa_codes, cache_of(home)) == (["111111"], before)


@pytest.mark.parametrize("fault", ["expired", "revoked", "{", "[]", '{"Credentials": {}}'])
async def test_a_useless_cache_entry_leads_to_the_prompt(new_desk, issuer, service, home, fault):
    issuer.seconds = -1 if fault == "expired" else 3600
    key = await assume_the_role_as_the_aws_cli_does(home)
    issuer.seconds = 3600
    service.expire_credentials(key)
    if fault not in ("expired", "revoked"):
        write_aws_file(home, f"cli/cache/{next(iter(cache_of(home)))}", fault)
    before, desk = cache_of(home), new_desk(profile="admin")
    tab = await desk.request()
    await desk.says("MFA code for admin", "arn:mfa/me")
    await desk.type("222222\r")
    await desk.at_prompt(tab)
    assert (issuer.mfa_codes, cache_of(home)) == (["111111", "222222"], before)


@pytest.mark.parametrize(("seconds", "commands"), [(100, 2), (600, 1)])
async def test_a_jwt_is_replaced_before_its_last_two_minutes(
    new_desk, service, home, seconds, commands
):
    (home / "token").write_text(service.issue_jwt(seconds))
    config = Config(token_commands={"partner_agent": f"cd {home}; echo $$ >> runs; cat token"})
    desk = new_desk(config=config)
    await desk.open("partner_agent")
    (home / "runs").write_text("first\n")
    (home / "token").write_text(service.issue_jwt(3600))
    await service.close_connection(*desk.ids, 1001)
    await desk.reconnects()
    assert (len(runs(home)), service.count("refused")) == (commands, 0)


async def test_a_token_refused_with_a_403_is_asked_for_again(new_desk, service):
    os.environ["AGENTCORE_TUI_BEARER_TOKEN"] = service.issue_jwt(55)
    desk = new_desk()
    tab = await desk.request("partner_agent")
    await desk.says("refused the last token")
    await desk.type(f"{service.issue_jwt(3600)}\r")
    await desk.at_prompt(tab)


@pytest.mark.parametrize("message", ["OAuth authorization failed: no", "Ineffectual token"])
async def test_a_command_blames_the_token_and_not_iam(cli, service, network, message):
    operation = "InvokeAgentRuntimeCommand"
    service.refuse_next(403, "AccessDeniedException", message, operation=operation, times=9)
    token = {"AGENTCORE_TUI_BEARER_TOKEN": service.bearer_token}
    said = (await cli("exec", "partner_agent", "--", "true", env=token)).stderr
    assert ("Get a new one" in said, "IAM" in said) == (True, False)
