"""One rule for names: the living win, and no two living sessions share one."""

import itertools
import json

import pytest

from agentcore_tui.errors import UserError
from agentcore_tui.model import (
    SessionKey,
    SessionRecord,
    ShellKey,
    ShellRecord,
    ShellState,
    parse_arn,
)
from agentcore_tui.roster import Roster, names
from tests.support.terminal import ESCAPE

ARN, OTHER_ARN = (
    parse_arn(f"arn:aws:bedrock-agentcore:us-west-2:123456789012:harness/{name}-abcdefghij")[0]
    for name in ("agent", "other")
)


class StillClock:
    time = 1000.0

    def now(self):
        return self.time


@pytest.fixture
def still():
    return StillClock()


@pytest.fixture
async def roster(tmp_path, still):
    roster = Roster.open(tmp_path / "state", still)
    yield roster
    await roster.close()


@pytest.fixture
def add_shell(roster, still):
    numbers = itertools.count(1)

    def add(session, name):
        still.time += 1
        key = ShellKey(session, f"id-{next(numbers)}")
        roster.add(ShellRecord(key, f"shell-{key.shell_id}", still.time, still.time))
        roster.rename(key, name)
        return key

    return add


@pytest.fixture
def start(roster, still, add_shell):
    """Records what `new TARGET --name NAME` does, and gives the shell."""
    numbers = itertools.count(1)

    def start_session(name, arn=ARN):
        key = SessionKey(arn, str(next(numbers)) * 33)
        roster.add(SessionRecord(key, still.time, default_name=f"auto-{key.session_id[0]}"))
        shell = add_shell(key, name)
        roster.rename(key, name)
        roster.vm_requested(key)
        roster.vm_answered(key, still.time)
        return shell

    return start_session


@pytest.fixture(params=["stopped", "idled out"])
def finish(request, roster, still):
    def end(session):
        if request.param == "stopped":
            roster.vm_stopped(session)
        else:
            still.time += roster.sessions[session].idle_seconds + 1

    return end


async def test_the_living_win_and_then_the_latest(roster, start, finish):
    old = start("ci")
    finish(old.session)
    new = start("ci")
    for _ in "living", "finished":
        assert names.find_sessions(roster, "ci") == [new.session]
        assert names.find_shells(roster, "ci") == names.find_shells(roster, "ci/ci") == [new]
        assert names.find_shells_or_sessions(roster, "ci") == [new.session]
        assert names.session_argument(roster, new.session) == "ci"
        assert names.session_argument(roster, old.session) == old.session.session_id
        assert names.find_shells(roster, names.shortest_name(roster, old)) == [old]
        finish(new.session)


async def test_a_living_one_wins_over_a_later_one_that_finished(roster, start):
    living, later = start("a"), start("b")
    roster.vm_stopped(later.session)
    roster.rename(living.session, "b")
    assert names.find_sessions(roster, "b") == [living.session]


async def test_a_sessions_name_before_a_slash_means_that_session(roster, start, add_shell, finish):
    old = start("ci")
    add_shell(old.session, "logs")
    finish(old.session)
    start("ci")
    assert names.find_shells(roster, "ci/logs") == []


async def test_a_living_shell_wins_over_a_finished_session(roster, start, add_shell, finish):
    finish(start("build").session)
    shell = add_shell(start("dev").session, "build")
    assert names.find_shells_or_sessions(roster, "build") == [shell]


async def test_living_shells_of_two_sessions_are_ambiguous(roster, start, add_shell):
    shells = [add_shell(start(name).session, "build") for name in "ab"]
    assert names.find_shells(roster, "build") == shells


async def test_a_target_narrows_the_choice_first(roster, start):
    stopped = start("ci", OTHER_ARN).session
    roster.vm_stopped(stopped)
    start("ci")
    assert names.find_sessions(roster, "ci", of=OTHER_ARN) == [stopped]


@pytest.mark.parametrize("name", ["a" * 80, f" {'a' * 80} ", "a" * 81])
async def test_a_living_name_cannot_be_taken(roster, start, add_shell, name):
    first, second = start("a" * 80), start("b")
    with pytest.raises(UserError, match="A shell of that session is called"):
        roster.rename(add_shell(first.session, "c"), name)
    roster.mark_finished(first, ShellState.EXITED)
    with pytest.raises(UserError, match="A session is called"):
        roster.rename(second.session, name)
    roster.rename(first.session, name)
    assert roster.sessions[second.session].label == "b"


async def test_an_automatic_name_is_a_name_too(roster, start):
    first, second = start("").session, start("b").session
    with pytest.raises(UserError, match="'auto-1' already"):
        roster.rename(second, "auto-1")
    roster.rename(first, "a")
    roster.rename(second, "auto-1")
    with pytest.raises(UserError, match="'auto-1' already"):
        roster.rename(first, "")


async def test_a_session_that_comes_back_yields_its_name(roster, still, start, finish):
    old = start("ci").session
    finish(old)
    new = start("ci").session
    start("ci-2")
    roster.vm_requested(old)
    roster.vm_answered(old, still.time)
    assert [roster.sessions[key].label for key in (old, new)] == ["ci-3", "ci"]


async def test_a_session_that_comes_back_keeps_a_name_that_is_free(roster, still, start, finish):
    old = start("ci").session
    finish(old)
    finish(start("ci").session)
    roster.vm_answered(old, still.time)
    assert names.find_sessions(roster, "ci") == [old]


async def test_a_shell_that_comes_back_yields_its_name(roster, start, add_shell):
    old = start("build")
    roster.mark_finished(old, ShellState.EXITED)
    new = add_shell(old.session, "build")
    roster.mark_connecting(old)
    assert [roster.shell(key).label for key in (old, new)] == ["build-2", "build"]


async def test_a_new_shell_in_a_finished_session_takes_the_name(
    roster, still, start, add_shell, finish
):
    old = start("dev")
    finish(old.session)
    new = add_shell(old.session, "dev")
    roster.vm_answered(old.session, still.time)
    assert names.find_shells(roster, "dev") == [new]


async def test_a_shell_whose_id_is_a_siblings_name_can_be_told_apart(roster, start):
    named = start("build")
    key = ShellKey(named.session, "build")
    roster.add(ShellRecord(key, "build", 2000, 2000))
    assert [names.find_shells(roster, name) for name in ("build", "build-2")] == [[named], [key]]


async def test_the_commands_follow_the_rule(cli, network, service):
    async def succeeds(*arguments):
        result = await cli(*arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    async def is_stopped():
        listed = json.loads(await succeeds("sessions", "--json"))
        return {session["name"]: session["state"] == "stopped" for session in listed}

    old = json.loads(await succeeds("new", "support_agent", "--name", "ci", "--json"))
    await succeeds("stop", "ci", "--yes")
    await succeeds("new", "support_agent", "--name", "ci")
    await succeeds("new", old["session_id"], "--name", "back", "--yes")
    refused = await cli("rename", "ci-2", "ci")
    assert (refused.returncode, "is called 'ci' already" in refused.stderr) == (1, True)
    await succeeds("stop", "ci", "--yes")
    assert await is_stopped() == {"ci": True, "ci-2": False}
    await succeeds("forget", "ci", "--yes")
    assert await is_stopped() == {"ci-2": False}


async def test_the_app_refuses_a_living_sessions_name(desk):
    first = await desk.open()
    await desk.menu("$dev\r")
    second = await desk.open("research_agent")
    await desk.menu("$dev\r")
    await desk.says("A session is called 'dev' already")
    await desk.type(ESCAPE)
    sessions = desk.workspace.roster.sessions
    assert [sessions[tab.key.session].name for tab in (first, second)] == ["dev", None]
