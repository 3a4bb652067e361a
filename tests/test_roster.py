import asyncio
import contextlib
import sqlite3
import stat
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from agentcore_tui.clock import Clock
from agentcore_tui.errors import RosterError
from agentcore_tui.model import (
    Auth,
    Doubt,
    SessionKey,
    SessionRecord,
    ShellKey,
    ShellRecord,
    ShellState,
    parse_arn,
)
from agentcore_tui.roster import Roster, Standing, store

ARN = parse_arn("arn:aws:bedrock-agentcore:us-west-2:123456789012:harness/agent-abcdefghij")[0]
SESSION = SessionRecord(
    SessionKey(ARN, "s" * 33),
    1,
    "staging",
    "x'); DROP TABLE shells; --",
    "dev",
    "https://e",
    Auth.BEARER,
    True,
    2,
    3,
    False,
    60,
    600,
    False,
    6,
)
SHELL = ShellRecord(
    ShellKey(SESSION.key, "a"),
    "shell-1",
    4,
    5,
    ShellState.DETACHED,
    "漢",
    True,
    None,
    2,
    "{}",
    "note",
    Doubt.MAYBE_GONE,
)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "state"


@pytest.fixture
async def new_roster(folder):
    rosters = []

    def open_roster():
        rosters.append(Roster(folder, Clock()))
        return rosters[-1]

    yield open_roster
    for roster in rosters:
        await roster.close()


@pytest.fixture
async def roster(new_roster):
    roster = new_roster()
    roster.add(SESSION)
    roster.add(SHELL)
    await roster.require_saved()
    return roster


def contents(roster):
    return list(roster.sessions.values()), list(roster.all_shells())


@contextlib.contextmanager
def locked(folder):
    with contextlib.closing(sqlite3.connect(folder / "roster.sqlite3")) as other_program:
        other_program.execute("BEGIN EXCLUSIVE")
        yield


async def test_records_come_back_whole(roster, new_roster):
    assert contents(new_roster()) == ([SESSION], [SHELL])


async def test_format_1_opens_whole(folder, new_roster):
    folder.mkdir()
    with sqlite3.connect(folder / "roster.sqlite3") as database:
        database.executescript(Path(__file__).with_name("roster_format_1.sql").read_text())
    assert contents(new_roster()) == ([SESSION], [SHELL])


async def test_only_the_owner_can_read_any_of_it(roster, folder):
    roster.claim(SHELL.key)
    await roster.require_saved()
    paths = [folder, *folder.rglob("*")]
    assert folder / "instances" / roster.instance in paths
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in paths} == {0}


async def test_instances_change_different_fields_without_undoing_each_other(roster, new_roster):
    other = new_roster()
    other.rename(SHELL.key, "theirs")
    roster.set_doubt(SHELL.key, None)
    for each in (other, roster, other):
        await each.sync()
    both = replace(SHELL, name="theirs", doubt=None)
    assert other.shell(SHELL.key) == roster.shell(SHELL.key) == both


async def test_an_instance_cannot_release_a_shell_that_another_took(roster, new_roster):
    other = new_roster()
    other.mark_attached(SHELL.key)
    await other.sync()
    roster.mark_detached(SHELL.key)
    await roster.sync()
    assert roster.shell(SHELL.key).is_held == other.instance
    await other.close()
    await roster.sync()
    assert roster.slots(SESSION.key).detached == [roster.shell(SHELL.key)]
    assert roster.shell(SHELL.key).state is ShellState.DETACHED


async def test_a_claim_takes_a_shell_only_from_the_holder_that_was_known(roster, new_roster):
    other = new_roster()
    other.claim(SHELL.key)
    await other.sync()
    for standing in (Standing.ELSEWHERE, Standing.ATTACHED):
        roster.claim(SHELL.key)
        await roster.sync()
        assert roster.slots(SESSION.key).standing(roster.shell(SHELL.key)) is standing


async def test_a_shell_of_a_session_that_another_removed_goes_too(roster, new_roster):
    other = new_roster()
    other.remove(SESSION.key)
    await other.sync()
    roster.add(replace(SHELL, key=ShellKey(SESSION.key, "b")))
    await roster.require_saved()
    assert (contents(roster), list(roster.targets)) == (([], []), [])


async def test_a_lock_delays_the_disk_and_nothing_else(roster, folder, new_roster):
    with locked(folder):
        roster.rename(SHELL.key, "later")
        await roster.sync()
        saving = asyncio.create_task(roster.require_saved())
        await roster.sync()
        assert (roster.shell(SHELL.key).name, saving.done()) == ("later", False)
    await saving
    assert new_roster().shell(SHELL.key).name == "later"


async def test_a_lock_that_lasts_is_named_once(roster, folder, monkeypatch):
    monkeypatch.setattr(store, "_LOCK_PATIENCE_SECONDS", 0)
    troubles = []
    roster.troubled.connect(troubles.append)
    with locked(folder):
        for name in "ab":
            roster.rename(SHELL.key, name)
            with pytest.raises(RosterError, match="another program has it locked"):
                await roster.require_saved()
    assert len(troubles) == 1


async def test_many_processes_start_and_write_at_once(folder, new_roster):
    script = (
        "import sys, pathlib; from tests.test_roster import *\n"
        "async def main():\n"
        "  r = Roster(pathlib.Path(sys.argv[1]), Clock())\n"
        "  r.add(SESSION)\n"
        "  for n in range(50):\n"
        "    r.add(replace(SHELL, key=ShellKey(SESSION.key, f'{sys.argv[2]}-{n}')))\n"
        "    await r.require_saved()\n"
        "asyncio.run(main())"
    )
    command = sys.executable, "-c", script, folder
    writers = [await asyncio.create_subprocess_exec(*command, name) for name in "abcd"]
    assert [await writer.wait() for writer in writers] == [0] * 4
    assert len(new_roster().shells_of(SESSION.key)) == 200


def from_the_future(path):
    with sqlite3.connect(path) as database:
        database.execute("PRAGMA user_version = 99")
    database.close()


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda path: path.write_bytes(b"not a database " * 99), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:4096] + b"\xff" * 16384), "damaged"),
        (from_the_future, "newer"),
    ],
)
def test_one_that_cannot_be_used_is_reported_and_left_alone(folder, spoil, words):
    Roster(folder, Clock()).close_unchanged()
    path = folder / "roster.sqlite3"
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(RosterError, match=words):
        Roster(folder, Clock())
    assert path.read_bytes() == before
