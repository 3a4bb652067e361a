"""The table of sessions, the commands that go with it, and what the sidebar keeps."""

import json
import re

import pytest

from agentcore_tui.api.offline import read_roster
from agentcore_tui.roster.nicknames import nickname
from agentcore_tui.roster.overview import overviews
from tests.support.servers import server_files, write_config
from tests.support.terminal import DOWN, ESCAPE, PREFIX
from tests.support.waiting import until

NAMES = "alpha", "bravo", "charlie"


@pytest.fixture
async def three(desk):
    """Three running sessions with one detached shell each. `bravo` is a runtime's."""
    keys = {}
    async with desk.painting_once():
        for name in NAMES:
            tab = await desk.open("search_agent" if name == "bravo" else "support_agent")
            keys[name] = tab.key.session
            await desk.rename(f"{name}-job", session=name)
            await desk.detach()
    return keys


def listed(app):
    return re.findall(r"│[·✓] (\w+)", app.text)


async def test_sort_filter_mark_stop_and_forget_by_keys(three, launch, service):
    app = launch(size=(80, 24))
    await app.shows("3 VMs running")
    app.type(PREFIX + "w")
    await app.shows("NAME", "KEPT UNTIL", "ATTENTION", "running?", "1/3")
    assert listed(app) == ["charlie", "bravo", "alpha"]
    for keys, order in ("s", NAMES), ("S", NAMES[::-1]), ("/support\r", ("charlie", "alpha")):
        app.type(keys)
        await until(lambda order=order: listed(app) == list(order), lambda: app.text)
    app.type("aX")
    await app.says("Stop 2 sessions?", "charlie, alpha.", "2 shells will die")
    app.type("y")
    await until(lambda: app.text.count(" stopped ") >= 2, lambda: app.text)
    await app.shows("1 VM running", "Stopped 2 sessions.")
    assert service.count("vm_stopped") == 2
    app.type("F")
    await app.shows("Forget 2 sessions?")
    app.type("y")
    await app.shows("None matches the filter.")
    app.type(f"/{ESCAPE}")
    await until(lambda: listed(app) == ["bravo"], lambda: app.text)
    app.type("\r")
    await app.shows("ROSTER · bravo")


async def test_the_same_by_mouse(three, launch, service):
    app = launch(size=(200, 50))
    await app.click("3 VMs running")
    await app.click("NAME")
    await until(lambda: listed(app) == list(NAMES), lambda: app.text)
    for name in NAMES[1:]:
        await app.click(f"· {name}  ")
    await app.shows("✓ bravo", "✓ charlie", "2 marked")
    await app.click("X Stop ")
    await app.says("bravo, charlie.")
    await app.click("Stop them")
    await until(lambda: service.count("vm_stopped") == 2, lambda: app.text)


async def test_several_are_kept_and_let_go(three, launch):
    write_config("")
    app = launch()
    await app.shows("3 VMs running")
    app.type(f"{PREFIX}w  k")
    for question, kept in ("Keep 2 sessions awake?", 2), ("Let 2 sessions go?", 0):
        await app.shows(question)
        app.type("y")
        await until(
            lambda n=kept: sum(row.is_kept for row in overviews(read_roster(server_files()))) == n
        )
        app.type("k")


async def test_dead_sessions_leave_the_sidebar_and_stay_in_the_table(three, desk, cli):
    await desk.shows("alpha", "charlie")
    assert (await cli("stop", "alpha", three["charlie"].session_id[:6], "-y")).returncode == 0
    await desk.no_longer_shows("alpha")
    await desk.eventually(lambda: "charlie" not in desk.text, step=4)
    await desk.menu("w")
    await desk.shows("alpha", "charlie", "stopped")
    await desk.type(f"/alpha{DOWN}\r")
    await desk.shows("ROSTER · alpha")
    desk.clock.advance(1000)
    await desk.no_longer_shows("bravo")
    assert "ROSTER · alpha" in desk.text and "running" not in desk.lines[0]


async def test_the_filter_finds_shells_and_a_stopped_session_leaves(three, launch, cli):
    app = launch()
    await app.shows("alpha")
    await cli("stop", "alpha", "-y")
    await app.no_longer_shows("alpha")
    app.type(f"{PREFIX}/charlie-j")
    await app.shows("○ charlie-job")
    app.type("\r")
    await app.shows("1 charlie-job │")


async def test_sessions_lists_those_with_no_shell_too_and_is_offline(three, cli, service):
    await cli("kill", "alpha-job", "-y")
    requests = service.count("request")
    rows = {row["name"]: row for row in json.loads((await cli("sessions", "--json")).stdout)}
    assert [rows[name]["shells"] for name in NAMES] == [0, 1, 1]
    assert rows["alpha"]["session_id"] == three["alpha"].session_id
    assert (rows["alpha"]["state"], rows["alpha"]["kept"]) == ("may be running", False)
    assert 0 <= rows["alpha"]["idle_seconds"] <= rows["alpha"]["uptime_seconds"]
    heading, *lines = (await cli("sessions")).stdout.splitlines()
    assert heading.split()[:4] == ["NAME", "TARGET", "STATE", "SHELLS"] and len(lines) == 3
    assert service.count("request") == requests


async def test_stop_takes_all_and_goes_on_past_a_failure(three, cli, service):
    assert "Stop 3 sessions?" in (await cli("stop", "--all")).stderr
    assert "no session called 'typo'" in (await cli("stop", "alpha", "typo", "-y")).stderr
    assert (await cli("stop")).returncode == 2
    assert service.count("vm_stopped") == 0
    service.refuse_next(403, "AccessDeniedException", operation="StopRuntimeSession")
    result = await cli("stop", "--all", "-y")
    assert (result.returncode, "Stopped 2 of 3 sessions." in result.stderr) == (1, True)
    assert (await cli("stop", "--all", "-y")).returncode == 0
    assert "No session" in (await cli("stop", "--all")).stderr


async def test_stop_reaches_a_session_that_this_machine_does_not_know(three, cli, service):
    session_id = three["alpha"].session_id
    await cli("forget", "alpha", "-y")
    assert "Name its target with --target" in (await cli("stop", session_id, "-y")).stderr
    assert (await cli("stop", session_id, "--target", "support_agent", "-y")).returncode == 0
    assert (service.count("vm_stopped"), service.count("vm_started")) == (1, 3)
    assert len(read_roster(server_files()).sessions) == 2


async def test_prune_drops_only_what_is_over_and_reaches_no_files(three, desk, cli, service):
    service.settings.storage = "mount"
    stored = (await desk.open()).key.session
    await desk.detach()
    await cli("stop", "alpha", stored.session_id, "-y")
    await cli("exec", "support_agent", "true")
    result = await cli("prune")
    assert "Dropped 1 session." in result.stderr and "--stored drops" in result.stderr
    assert len(read_roster(server_files()).sessions) == 4
    assert (await cli("prune", "--stored")).returncode == 1
    assert stored.session_id in (await cli("prune", "--stored", "-y")).stderr
    assert {it.label for it in read_roster(server_files()).sessions.values()} == {
        "bravo",
        "charlie",
    }


async def test_a_new_session_has_a_readable_name_and_its_id_still_works(desk, cli):
    key = (await desk.open()).key.session
    name = desk.roster.sessions[key].label
    assert re.fullmatch("[a-z]{3,5}-[a-z]{3,5}", name)
    assert nickname(key.session_id, {name, f"{name}2"}) == f"{name}3"
    for words in (
        [name],
        [key.session_id[:8]],
        ["support_agent", "--session-id", key.session_id[:5]],
    ):
        assert (await cli("exec", *words, "--", "echo ok")).stdout == "ok\n"
    assert desk.service.count("vm_started") == 1
    assert (await cli("rename", f"{key.session_id[:8]}/shell-1", "x")).returncode == 0


async def test_stopping_an_unknown_session_keeps_an_id_that_reaches_files(desk, cli, service):
    service.settings.storage = "mount"
    session_id = (await desk.open()).key.session.session_id
    await desk.detach()
    await cli("forget", session_id, "-y")
    assert (await cli("stop", session_id, "--target", "support_agent", "-y")).returncode == 0
    assert [key.session_id for key in read_roster(server_files()).sessions] == [session_id]
