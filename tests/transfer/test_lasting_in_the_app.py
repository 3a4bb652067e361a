"""Prefix K, the set-up's card, a watch in the status line, and resuming in a window."""

import pytest

from agentcore_tui import AsyncClient
from agentcore_tui.aws.link.state import Phase
from agentcore_tui.config import Config
from agentcore_tui.set_up_steps import SetUpSteps
from agentcore_tui.transfer.carry import updating
from tests.server.helping import after
from tests.support.desk import transcript
from tests.support.waiting import until
from tests.transfer.folders import home_of, texts, write
from tests.transfer.test_carrying import on_disk


async def working_in_app(desk):
    await desk.open()
    await desk.at_prompt(desk.tab)
    await desk.runs("mkdir app; cd app; echo work >f; echo did$((1))", "did1")


async def shows_under_messages(desk, *texts):
    """Wait until the texts show, dismissing each message that would cover them."""

    def is_shown():
        desk.app.state.messages.dismiss()
        desk.app.main.sync_soon()
        return all(text in desk.text for text in texts)

    await until(is_shown, lambda: desk.text)


async def carrying_app(desk):
    await working_in_app(desk)
    await shows_under_messages(desk, "~/app goes with the VM", "Ctrl+] K carries it")
    await desk.menu("K\r")
    await desk.says("Carrying ~/app (1 file, 5 bytes).")
    await shows_under_messages(desk, "~/app carried <1m ago")


async def test_carrying_is_offered_once_and_is_off_until_asked_for(desk, clock):
    await working_in_app(desk)
    await desk.shows("goes with the VM")
    await desk.pass_time(130)
    await desk.no_longer_shows("goes with the VM")
    await desk.runs("mkdir more; cd more; echo did$((2))", "did2")
    await desk.pass_time(5)
    assert ("goes with the VM" in desk.text, on_disk()) == (False, None)


async def test_a_carried_folder_that_was_never_made_gives_no_false_comfort(new_desk):
    desk = new_desk(config=Config(keep=False, setup={"*": SetUpSteps(carry=("~/ap",))}))
    await desk.ready()
    await working_in_app(desk)
    await desk.shows("~/app goes with the VM")
    question = desk.workspace.ending.stop_session(desk.tab.key.session)
    assert "No file has been seen in ~/ap," in " ".join(question.body)


async def test_prefix_k_begins_and_ends_it(desk):
    await carrying_app(desk)
    await desk.menu("K")
    await desk.shows("Stop carrying ~/app")
    await desk.type("1")
    await desk.says("No longer carrying ~/app.")


async def test_a_failed_last_copy_is_asked_about(desk, service, monkeypatch):
    await carrying_app(desk)
    monkeypatch.setattr(updating, "MOST_BYTES", 1)
    await desk.menu("X")
    await desk.shows("A last copy is made of ~/app first.")
    await desk.type("y")
    await desk.shows("The last copy failed", "Stop it anyway")
    assert service.count("vm_stopped") == 0
    await desk.type("y")
    await until(lambda: service.count("vm_stopped"))


async def test_at_the_lifetime_it_resumes_with_the_layout_and_the_old_text(service, desk, clock):
    service.settings.lifetime_seconds = 600
    await carrying_app(desk)
    await desk.menu("|")
    await desk.at_prompt(desk.tab)
    await desk.runs("echo late >g; echo did$((2))", "did2")
    await desk.pass_time(540, step=60)
    await until(lambda: on_disk().get("g"))
    tabs, panes = desk.tabs.all, dict(desk.tabs.layouts.places)
    clock.advance(70)
    await desk.reaches(Phase.PAUSED, *(tab.shell for tab in tabs))
    await desk.shows("Ctrl+R resume")
    await desk.type("\x12")
    await desk.shows("This starts a new billed VM")
    await desk.type("y")
    await until(lambda: "Resumed " in str(desk.messages))  # A warning of the lifetime may cover it.
    assert texts(home_of(service, desk.ids[0]) / "app") == {"f": "work\n", "g": "late\n"}
    assert (desk.tabs.all, desk.tabs.layouts.places) == (tabs, panes)
    await desk.runs("echo in ${PWD#~/}", "in app")
    assert "did1" in transcript(tabs[0].shell)


async def test_a_message_to_the_agent_waits_for_the_folders(new_desk, service, tmp_path):
    steps = SetUpSteps(run=(f"[ ! -e {tmp_path}/second ] || {{ {after(tmp_path / 'go')}; }}",))
    desk = new_desk(config=Config(keep=False, setup={"*": steps}))
    await desk.ready()
    await carrying_app(desk)
    key = desk.tab.key.session
    await AsyncClient().stop(everything=True)
    (tmp_path / "second").touch()
    await desk.shows("Ctrl+R resume")
    await desk.type("\x12")
    await desk.shows("This starts a new billed VM")
    await desk.type("y")
    await desk.shows("Setting up: running its command")
    await desk.menu("@")
    await desk.burst("run mkdir -p app; printf new >app/f\r")
    await until(lambda: any("Waiting for the set-up" in each for each in desk.messages))
    (tmp_path / "go").touch()
    await until(lambda: not desk.core.chats.of(key).answering)
    assert texts(home_of(service, key.session_id) / "app") == {"f": "new"}


@pytest.mark.parametrize("fails_at_first", [False, True])
async def test_it_resumes_in_a_vm_that_the_agent_has_started_and_spares_its_work(
    desk, service, network, fails_at_first
):
    await carrying_app(desk)
    tab, client = desk.tab, AsyncClient()
    await client.stop(everything=True)
    await desk.reaches(Phase.PAUSED)
    session = await client.session(tab.key.session.session_id)
    await session.ask("run mkdir app; printf agent >app/new", yes=True)
    await desk.type("\x12")
    await desk.shows("This uses that VM")
    network.offline = fails_at_first
    await desk.type("y")
    if fails_at_first:
        await desk.reaches(Phase.WAITING)
        network.offline = False
    await desk.at_prompt(tab)
    assert texts(home_of(service, session.id) / "app") == {"f": "work\n", "new": "agent"}
    assert [each.shell for each in desk.tabs.all] == [tab]
    await desk.runs("echo in ${PWD#~/}", "in app")


async def test_enter_on_a_stopped_session_in_the_table_asks(desk, service):
    await desk.open()
    await AsyncClient().stop(everything=True)
    await desk.menu("w")
    await desk.shows("stopped")
    await desk.type("\r")
    await desk.shows("Resume it")
    assert service.count("vm_started") == 1
    await desk.type("y")
    await desk.says("The old VM's files did not come back.")
    await desk.runs("echo back$((1))", "back1")


@pytest.mark.parametrize("ending", ["sleep 999", "exit 3"])
async def test_the_set_up_shows_its_progress_and_can_be_skipped_or_read(new_desk, ending):
    steps = SetUpSteps(run=(f"echo '[b]fetching'; {ending}",))
    desk = new_desk(config=Config(keep=False, setup={"*": steps}))
    await desk.ready()
    await desk.request()
    if ending.startswith("sleep"):
        await desk.shows("Setting up: running its command", "[b]fetching", "Ctrl+] Ctrl+R skip")
        await desk.menu("\x12")
    else:
        await desk.says("The set-up failed. Its command exited with status 3.")
    await desk.shows("~ $")
    await desk.menu("E")
    await desk.shows("Set-up: ", "[b]fetching")


async def test_a_watch_shows_and_can_be_ended(here, desk):
    await desk.open()
    write(here / "app", {"a": "1"})
    await AsyncClient().sync("app", f"{desk.ids[0]}:app", watch=True)
    await desk.shows("↑ app syncing", "watching files")
    await desk.menu("C")
    await desk.shows("Stop syncing app to ", ":app")
    await desk.type("1")
    await desk.no_longer_shows("app syncing")
