"""A new VM's set-up, and resuming a stopped session."""

import asyncio
import os
import uuid

import pytest

from agentcore_tui import AsyncClient
from agentcore_tui.config import load_config
from agentcore_tui.control import places
from agentcore_tui.errors import NotConfirmedError, SetUpError, UserError
from agentcore_tui.model import parse_arn
from agentcore_tui.set_up_steps import SetUpSteps
from tests.server.helping import after
from tests.support.servers import write_config
from tests.support.waiting import until
from tests.transfer.folders import home_of, texts, write

ARN = parse_arn("arn:aws:bedrock-agentcore:us-west-2:123456789012:harness/bot-0123456789")[0]


@pytest.fixture
async def configure(new_dev):
    """Starts a server in this process, and gives a way to write the config."""
    await new_dev.server.start()
    return lambda text: write_config(f"keep = false\n{text}")


def steps_of(text):
    write_config(text)
    return load_config(places.config_file()).set_up_for(ARN)


@pytest.mark.parametrize(
    "text",
    [
        '[setup."*"]\nfiles = { "~/a" = "~/a" }\nrun = "x"\ncarry = ["~/app"]',
        "\ufeff[setup.'*']\r\nfiles = ['~/a']\r\nrun = ['x']\r\ncarry = '~/app'\r\n",
        '[setup]\nrun = """\nx\n"""\ncarry = [" ~/app "]\n[setup.files]\n"~/a" = "~/"',
        '[setup]\nfiles = { "$HOME/a" = "${HOME}/a" }\nrun = "x"\ncarry = "$HOME/app"',
        '[setup.Bot]\nfiles."~/a" = "~/a"\ncarry = "~/app"\n[setup."*"]\nrun = "x"',
        f'[setup."{ARN}"]\nfiles = "~/a"\nrun = "x"\ncarry = ["~/app"]\n[setup.other]\nrun = "y"',
    ],
)
def test_the_tables_as_people_type_them(text):
    assert steps_of(text) == SetUpSteps({"~/a": "~/a"}, ("x",), ("~/app",))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[setup.*]\nrun = "x"', r'So do the \* of \[setup."\*"\]'),
        ('[set-up."*"]\nrun = "x"', "Did you mean setup"),
        ('[[setup]]\nrun = "x"', "single brackets"),
        ('[setup."*"]\nRun = "x"', "no step 'Run'. Did you mean run"),
        ('[setup."*"]\nrun = "x"\ntheme = "dark"', "theme is out of place"),
        ('[setup."*"]\nfiles = { a.b = "c" }', "with quotes on both sides"),
        ('[setup."*"]\nfiles = { "" = "c" }', "an empty path"),
        ('[setup."*"]\nrun = "pip\xa0install"', "run has a no-break space"),
        ('[setup."*"]\nrun\xa0= "x"', "It has a no-break space"),
        ('[setup."*"]\ncarry = true', "carry must be a list of folders"),
        ('[setup."*"]\ncarry = ["../data"]', "carry has '../data'"),
    ],
)
def test_a_mistake_in_them_is_named(text, words):
    with pytest.raises(UserError, match=words):
        steps_of(text)


@pytest.mark.usefixtures("either_helper")
async def test_it_is_done_once_and_before_the_first_shell(configure, client, service, home, bashrc):
    bashrc("[ -e ~/.bashrc ] && . ~/.bashrc")
    write(home, {"dot/bashrc": "greeting=ready", "dot/vim/rc": "set nu"})
    configure(
        """[setup."*"]
        files = { "~/dot/bashrc" = "~/.bashrc", "~/dot/vim" = "~/.config/vim" }
        run = "echo all >>log"
        [setup.support_agent]
        run = "cat .config/vim/rc >>log; echo said"
        """
    )
    shell = await client.new_shell("support_agent", name="dev")
    await client.new_shell("dev")
    assert (await shell.run("echo $greeting; cat log")).stdout == "ready\nall\nset nu"
    assert client.said[0] == "Setting up: copying 2 files…"
    info = await shell.session.set_up()
    assert (info.state, info.output, service.count("vm_started")) == ("done", "said\n", 1)


async def test_it_is_not_for_exec_or_a_joined_session_and_can_be_left_out(
    configure, client, service, cli, tmp_path, launch
):
    configure(f'[setup."*"]\nrun = "touch {tmp_path}/ran"')
    await client.exec("support_agent", "true")
    await client.exec("support_agent", "true", input=b"")
    joined = launch("attach", "support_agent", "--session-id", str(uuid.uuid4()))
    await joined.shows("~ $")
    assert (await cli("new", "support_agent", "--no-setup")).returncode == 0
    assert not (tmp_path / "ran").exists()


async def test_if_it_fails_the_shell_opens_and_its_output_can_be_read(configure, client, cli):
    script = "printf '\\e[31mred\\n' >&2\nfalse\necho on"
    configure(f"[setup]\nfiles = ['~/none']\nrun = '''{script}'''")
    with pytest.raises(SetUpError, match=r"(?s)none: No such file.*status 1\.\n  red\nShell tui-"):
        await client.new_shell("support_agent", name="dev")
    assert (await (await client.shell("dev")).run("echo works")).stdout == "works\n"
    result = await cli("setup", "dev")
    assert (result.stdout, "The set-up failed." in result.stderr) == ("red\n", True)
    assert (await cli("new", "dev")).returncode == 0


async def test_it_can_be_skipped_and_an_interrupt_leaves_no_vm(configure, client, service):
    configure('[setup."*"]\nrun = "sleep 999"')
    for name in ("skipped", "interrupted"):
        client.said.clear()
        opening = asyncio.create_task(client.new_shell("support_agent", name=name))
        await until(lambda: client.said)
        if name == "skipped":
            await (await client.session(name)).set_up(skip=True)
            assert (await (await opening).session.set_up()).state == "skipped"
        else:
            opening.cancel()
            await asyncio.wait([opening])
    assert (service.count("vm_started"), service.count("vm_stopped")) == (2, 1)


async def test_a_login_that_is_refused_is_said_as_without_a_set_up(configure, service):
    configure('[setup."*"]\nrun = "true"')
    service.denied = {"InvokeAgentRuntimeCommandShell"}
    with pytest.raises(UserError, match="InvokeAgentRuntimeCommandShell") as caught:
        await AsyncClient().new_shell("support_agent")
    assert type(caught.value).__name__ == "AccessDeniedError"
    assert await AsyncClient().sessions() == []


@pytest.mark.parametrize("target", ["support_agent", "search_agent"])
async def test_resume_brings_back_folders_and_shells_and_runs_nothing_again(
    configure, client, service, target
):
    service.settings.runtimes_confirm = False
    configure('[setup."*"]\nrun = "mkdir -p app/src; echo new | tee app/a app/stale"')
    first = await client.new_shell(target, name="dev")
    session, second = first.session, await client.new_shell("dev", name="logs", cwd="/usr")
    await first.run("cd app/src; echo edited >../a; rm ../stale; echo ran >>count; mkdir .venv")
    await session.carry("app")
    assert (await session.resume()).was_running
    await second.send("sleep 999", enter=True)
    await session.stop()
    with pytest.raises(NotConfirmedError, match="starts a new billed VM, puts back ~/app"):
        await session.resume()
    resumed = await session.resume(yes=True)
    assert (resumed.shells, resumed.folders) == (["dev", "logs"], ["~/app"])
    assert "Caches were not carried: src/.venv in ~/app." in resumed.missing
    app = home_of(service, session.id) / "app"
    assert texts(app) == {"a": "edited\n", "src/count": "ran\n"}
    assert [(await each.run("pwd")).stdout.strip() for each in (first, second)] == [
        f"{app}/src",
        "/usr",
    ]
    assert ((await session.resume(yes=True)).was_running, service.count("vm_started")) == (True, 2)


@pytest.mark.parametrize("place", ["mnt/data", "image"])
async def test_resume_keeps_what_is_on_a_mount_and_replaces_the_images_files(
    configure, client, tmp_path, clock, place
):
    configure("")
    folder = write(tmp_path / place, copied := {"old": "1", "edited": "1"})
    session = (await client.new_shell("support_agent", name="dev")).session
    await session.carry(folder)
    await session.stop()
    (folder / "old").unlink()
    write(folder, later := {"edited": "2", "unpacked": "2"})
    os.utime(folder / "edited", (clock.now() + 60,) * 2)
    os.utime(folder / "unpacked", (1, 1))
    resumed = await session.resume(yes=True)
    assert texts(folder) == (copied if place == "image" else copied | later)
    assert ("was left alone: edited." in resumed.missing[0]) == (place != "image")


async def test_work_that_comes_during_the_set_up_waits_and_is_not_replaced(
    configure, client, service, tmp_path
):
    configure("")
    shell = await client.new_shell("support_agent", name="dev")
    await shell.run("mkdir app; printf old >app/a")
    await (session := shell.session).carry("app")
    await session.stop()
    configure(f'[setup."*"]\nrun = "touch {tmp_path}/begun; {after(tmp_path / "go")}"')
    resuming = asyncio.create_task(session.resume(yes=True))
    await until((tmp_path / "begun").exists)
    writing = asyncio.create_task(session.exec("mkdir -p app; printf new | tee app/a app/b"))
    await until(lambda: writing.done() or any("Waiting for" in it for it in client.said))
    (tmp_path / "go").touch()
    await asyncio.gather(resuming, writing)
    assert texts(home_of(service, session.id) / "app") == {"a": "new", "b": "new"}
