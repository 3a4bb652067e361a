"""Each request goes by its own caller's login, config, folder and umask."""

import asyncio
import os
import stat
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from agentcore_tui import AsyncClient, errors
from tests.server.helping import after, on_disk, pass_pulse
from tests.support.issuer import Issuer, write_aws_file
from tests.support.servers import server_pid, write_config
from tests.support.terminal import COMMAND
from tests.support.tls_proxy import ConnectProxy
from tests.support.waiting import until

KEY_NAMES = "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"
MFA = """[profile base]
aws_access_key_id = base
aws_secret_access_key = x
[profile admin]
role_arn = arn:aws:iam::123456789012:role/admin
source_profile = base
mfa_serial = arn:mfa/me
"""


def without_keys(**more):
    return {name: value for name, value in os.environ.items() if name not in KEY_NAMES} | more


def export_keys(service):
    keys = service.issue_credentials()
    os.environ.update(zip(KEY_NAMES, keys, strict=True))
    return keys


async def is_kept_as_at_first(session):
    info, soon = await session.info(), datetime.now(UTC) + timedelta(hours=2)
    return info.kept and not (info.kept_until and datetime.fromisoformat(info.kept_until) > soon)


def was_told(core, words):
    return any(words in item.text for item in core.audience.news.read())


async def test_a_caller_with_no_login_gets_nobodys(dev, service, home):
    await dev.session.exec("touch file")
    await dev.session.download("file", home / "first")
    stranger = AsyncClient(env=without_keys())
    session = await stranger.session("dev")
    shells_before = service.count("shell_started")
    for attempt in (
        lambda: stranger.targets(),
        lambda: stranger.new_shell("support_agent"),
        lambda: stranger.new_shell(session),
        lambda: stranger.exec(service.arn("support_agent"), "true"),
        lambda: stranger.url(session, yes=True),
        lambda: session.exec(f"touch {home}/ran"),
        lambda: session.exec(f"touch {home}/ran", input=b""),
        lambda: session.download("file", home / "ran"),
        lambda: session.forward("0:9"),
        lambda: session.keep(4 * 3600),
        lambda: session.stop(),
    ):
        with pytest.raises(errors.LoginError):
            await attempt()
    assert (service.count("vm_started"), service.count("vm_stopped")) == (1, 0)
    assert (service.count("shell_started"), (home / "ran").exists()) == (shells_before, False)
    assert await is_kept_as_at_first(dev.session)
    assert (await dev.run("echo alive")).stdout == "alive\n"


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
async def test_no_credential_is_in_the_servers_environment_or_on_the_disk(client, service, home):
    _, *secrets = export_keys(service)
    os.environ["AGENTCORE_TUI_BEARER_TOKEN"] = service.bearer_token
    for target in ("support_agent", "partner_agent"):
        await (await client.new_shell(target)).run("echo pri''nted # typed-here")
    await client.restart_server()
    process = Path(f"/proc/{server_pid()}")
    seen = on_disk(home) + (process / "environ").read_bytes() + (process / "cmdline").read_bytes()
    private = [*secrets, service.bearer_token, "printed", "typed-here"]
    assert [text for text in private if text.encode() in seen] == []


async def test_keep_goes_on_with_the_keys_that_it_was_given(core, client, cli, service):
    old, *_ = export_keys(service)
    dev = await client.new_shell("support_agent", name="dev")
    await dev.send("sleep 99999", enter=True)
    export_keys(service)
    assert (await cli("keep", "dev", "--for", "4h")).returncode == 0
    service.expire_credentials(old)
    await service.close_connection(dev.session.id, dev.id, 1001)
    await until(lambda: core.shells.all_open[0].link.reconnects)
    for _ in range(4):  # Past the idle time-out.
        await pass_pulse(core)
    await dev.send(keys="ctrl+c")
    assert (await dev.run("echo alive")).stdout == "alive\n"
    assert (service.count("vm_stopped"), service.count("refused")) == (0, 0)


async def test_keep_with_keys_that_do_not_work_fails_and_changes_nothing(dev, cli, service):
    service.expire_credentials(export_keys(service)[0])
    result = await cli("keep", "dev", "--for", "4h")
    assert (result.returncode, "could not be kept" in result.stderr) == (1, True)
    assert await is_kept_as_at_first(dev.session)


async def test_keep_says_that_it_found_the_vm_stopped(core, client, service):
    dev = await client.new_shell("support_agent", name="dev")
    await dev.session.keep()  # It returns once a pulse has been answered.
    await dev.detach()
    await service.stop_vm(dev.session.id)
    with pytest.raises(errors.GoneError, match=r"could not be kept\. Its VM had been stopped"):
        await dev.session.keep()


@pytest.mark.parametrize("is_answered", [True, False])
async def test_letting_go_while_keep_waits_is_final(core, client, network, is_answered):
    dev = await client.new_shell("support_agent", name="dev")
    await dev.session.keep()  # It returns once a pulse has been answered.
    (key,) = core.roster.sessions
    network.flowing.clear()
    keeping = asyncio.create_task(dev.session.keep(4 * 3600))
    await until(lambda: core.roster.sessions[key].keep_until)
    await dev.session.let_go()
    if not is_answered:
        network.offline = True
        network.reset()
    network.flowing.set()
    with pytest.raises(errors.UserError, match=r"could not be kept\. It was let go meanwhile"):
        await keeping
    session = core.roster.sessions[key]
    assert (session.is_kept, session.keep_off) == (False, True)


@pytest.mark.parametrize("is_interrupted", [True, False])
async def test_a_keep_that_fails_leaves_a_later_one_in_force(core, client, home, is_interrupted):
    dev = await client.new_shell("support_agent", name="dev")
    await dev.session.let_go()
    slow = f"sh -c 'touch {home}/asked; {after(home / 'go')}; false'"
    write_aws_file(home, "config", f"[default]\ncredential_process = {slow}\n")
    session = await AsyncClient(env=without_keys()).session("dev")
    first = asyncio.create_task(session.keep(600))
    await until((home / "asked").exists)
    await dev.session.keep(4 * 3600)
    if is_interrupted:
        first.cancel()
        await asyncio.wait([first])
    (home / "go").touch()
    with pytest.raises(asyncio.CancelledError if is_interrupted else errors.UserError):
        await first
    info = await dev.session.info()
    (record,) = core.roster.sessions.values()
    assert info.kept
    assert record.keep_until > core.clock.now() + 3 * 3600


async def test_an_interrupted_keep_leaves_one_that_began_after_it(core, client, network):
    dev = await client.new_shell("support_agent", name="dev")
    await dev.session.keep()  # It returns once a pulse has been answered.
    (key,) = core.roster.sessions
    network.flowing.clear()
    first = asyncio.create_task(dev.session.keep(600))
    await until(lambda: core.roster.sessions[key].keep_until)
    second = asyncio.create_task(dev.session.keep(4 * 3600))
    await dev.session.info()  # By its answer, the server has the second request too.
    first.cancel()
    await until(lambda: (core.roster.sessions[key].keep_until or 0) > core.clock.now() + 3600)
    network.flowing.set()
    await second
    assert core.roster.sessions[key].keep_until > core.clock.now() + 3600


async def test_a_fresh_login_renews_a_waiting_session_and_another_profile_does_not(
    core, client, service, clock, home
):
    key, secret, token = service.issue_credentials()
    profile = f"aws_access_key_id={key}\naws_secret_access_key={secret}\naws_session_token={token}"
    write_aws_file(home, "credentials", f"[other]\n{profile}\n")
    old, *_ = export_keys(service)
    dev = await client.new_shell("support_agent", name="dev")
    await dev.session.keep()  # It returns once a pulse has been answered.
    service.expire_credentials(old)
    await service.close_connection(dev.session.id, dev.id, 1001)
    clock.advance(301)
    await until(lambda: was_told(core, "cannot be kept awake"), lambda: core.audience.news.read())

    (session,) = core.roster.sessions
    before, own = service.count("command"), core.gateways.find(session)
    for other in (
        AsyncClient(profile="other", env=without_keys()),
        AsyncClient(env=without_keys(AWS_PROFILE="other")),
    ):
        assert await other.targets()
    assert core.gateways.find(session) is own
    assert service.count("command") == before

    export_keys(service)
    await client.targets()
    await until(lambda: service.count("command") > before)
    await until(lambda: service.shell(dev.session.id, dev.id).attached)


async def test_an_mfa_code_is_asked_for_once_across_commands_and_a_restart(
    launch, cli, client, service, home
):
    write_aws_file(home, "config", MFA)
    for name in KEY_NAMES:
        os.environ.pop(name, None)
    async with Issuer(service) as issuer:
        os.environ.update(issuer.environment(), AWS_PROFILE="admin")
        with pytest.raises(errors.LoginError, match="MFA"):
            await client.targets()
        first = launch("new", "support_agent", "--name", "dev")
        await first.says("MFA code for admin")
        first.type("123456\r")
        assert await first.exit_status() == 0
        assert "support_agent" in (await cli("targets", env={"OLDPWD": "/elsewhere"})).stdout
        await client.restart_server()
        dev = await AsyncClient(env=os.environ | {"SHLVL": "7"}).shell("dev")
        assert (await dev.session.exec("echo one")).stdout == "one\n"
        assert (await dev.run("echo two")).stdout == "two\n"
        assert issuer.mfa_codes == ["123456"]
    assert [key for key in issuer.origins if key.encode() in on_disk(home)] == []


async def test_a_request_has_its_callers_folder_umask_config_and_proxy(
    dev, launch, service, tmp_path
):
    (folder := tmp_path / "work").mkdir()
    await dev.run("echo text >file; chmod 666 file")
    line = f"umask 027; exec {COMMAND} cp dev:file copy"
    assert await launch(line, command=("sh", "-c"), cwd=folder).exit_status() == 0
    assert stat.S_IMODE((folder / "copy").stat().st_mode) == 0o640

    (config := tmp_path / "other/agentcore-tui").mkdir(parents=True)
    (config / "config.toml").write_text("keep = false")
    other = AsyncClient(env=os.environ | {"XDG_CONFIG_HOME": str(config.parent)})
    unkept = await other.new_shell("research_agent")
    assert [(await each.session.info()).kept for each in (dev, unkept)] == [True, False]

    async with ConnectProxy(routes={}) as proxy:
        secure = service.url.replace("http:", "https:")
        endpoints = {name: secure for name in os.environ if "ENDPOINT_URL" in name}
        with pytest.raises(errors.NetworkError, match="proxy"):
            await AsyncClient(env=os.environ | endpoints | {"HTTPS_PROXY": proxy.url}).targets()
        assert set(proxy.seen) == {"127.0.0.1"}
    assert await other.targets()


async def test_a_typo_in_the_config_costs_no_saved_screen(core, client, cli):
    write_config("save_screens = true")
    shell = await client.new_shell("support_agent")
    await shell.detach()
    await until(lambda: any(core.folder.glob("screens/*.ending")))
    write_config("save_screens = tru")
    assert (await cli("doctor")).returncode == 1
    await core.shells.tidy()
    assert any(core.folder.glob("screens/*.ending"))


async def test_a_visitors_keys_expiring_does_not_end_the_keeping(core, client, service):
    export_keys(service)
    dev = await client.new_shell("support_agent", name="dev")
    await dev.send("sleep 99999", enter=True)
    visitor, *_ = export_keys(service)
    await client.new_shell(dev.session)
    service.expire_credentials(visitor)
    for _ in range(4):  # Past the idle time-out.
        await pass_pulse(core)
    assert (service.count("vm_stopped"), was_told(core, "cannot be kept")) == (0, False)


async def test_a_keep_that_fails_adds_no_idle_time(core, dev, network):
    await dev.session.keep()
    (key,) = core.roster.sessions
    await pass_pulse(core)
    idle_until = await until(lambda: core.roster.sessions[key].idle_until)
    network.offline = True
    network.reset()
    with pytest.raises(errors.UserError, match="could not be kept"):
        await dev.session.keep(4 * 3600)
    assert core.roster.sessions[key].idle_until == idle_until


async def test_keep_tries_commands_again_after_a_refusal(core, dev):
    (key,) = core.roster.sessions
    await dev.session.keep()
    core.roster.commands_refused(key)
    await dev.session.keep()
    assert not core.roster.sessions[key].refuses_commands


async def test_an_interrupted_keep_changes_nothing(core, dev, home):
    await dev.session.let_go()
    slow = f"sh -c 'touch {home}/asked; until [ -e {home}/go ]; do sleep .02; done'"
    write_aws_file(home, "config", f"[default]\ncredential_process = {slow}\n")
    session = await AsyncClient(env=without_keys()).session("dev")
    keeping = asyncio.create_task(session.keep(4 * 3600))
    await until((home / "asked").exists)
    keeping.cancel()
    await asyncio.wait([keeping])
    (home / "go").touch()
    assert not (await dev.session.info()).kept


async def test_a_stopped_session_lets_its_login_go(core, dev, client):
    (key,) = core.roster.sessions
    await dev.session.stop()
    await until(lambda: not core.roster.slots(key).held and not core.keeping.sessions)
    await client.targets()
    assert core.gateways.find(key) is None


async def test_a_log_file_that_is_a_pipe_is_refused(dev, cli, home):
    os.mkfifo(home / "pipe")
    for path in (home / "pipe", "/dev/stderr"):
        result = await cli("capture", "dev", "--log-file", str(path))
        assert (result.returncode, "not a regular file" in result.stderr) == (1, True)
