import asyncio
import contextlib
import sqlite3
import stat
from dataclasses import replace
from pathlib import Path

import pytest

from agentcore_tui.clock import Clock
from agentcore_tui.errors import RosterError
from agentcore_tui.model import (
    Attention,
    Auth,
    Doubt,
    HelperPurpose,
    SessionKey,
    SessionRecord,
    ShellKey,
    ShellRecord,
    ShellState,
    Storage,
    parse_arn,
)
from agentcore_tui.roster import Roster, store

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
    False,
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
        rosters.append(Roster.open(folder, Clock()))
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


def restore_frozen(folder, version):
    folder.mkdir()
    path = folder / "roster.sqlite3"
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.executescript(Path(__file__).with_name(f"roster_format_{version}.sql").read_text())
    return path


def everything(roster):
    return [*roster.sessions.values(), *roster.shells_of(SESSION.key)]


# In format 5, a process that has gone was keeping the session, and held the shell and a helper.
FROZEN = {
    1: [SESSION, SHELL],
    5: [
        replace(
            SESSION,
            storage=Storage(("/mnt/work",), has_volumes=True),
            replay_repeats=True,
            vm_likely_started_at=1.5,
            keep_until=900,
            idle_until=800,
            is_busy=True,
            pulsed_at=7,
            vm_id="boot",
            shows_shells=True,
            default_name="calm-otter",
            busy_at=8,
        ),
        replace(
            SHELL,
            paste_is_open=True,
            in_background=True,
            was_in_front=True,
            marks_prompts=True,
            attention=Attention.CALLED,
            pane="place",
        ),
        ShellRecord(
            ShellKey(SESSION.key, "h"), "helper", 9, 10, started=True, purpose=HelperPurpose.FORWARD
        ),
    ],
}
# In format 6 the session was started here, so its next VM gets the set-up.
FROZEN[6] = [replace(FROZEN[5][0], joined=False, is_ours=True), *FROZEN[5][1:]]


@pytest.mark.parametrize("version", FROZEN)
async def test_an_older_format_opens_whole(folder, new_roster, version):
    restore_frozen(folder, version)
    upgraded = new_roster()
    assert everything(upgraded) == FROZEN[version]
    await upgraded.require_saved()
    assert everything(Roster.copy_of(folder, is_served=True)) == FROZEN[version]


@pytest.mark.parametrize("version", FROZEN)
def test_an_offline_read_does_not_upgrade_the_file(folder, version):
    path = restore_frozen(folder, version)
    before = path.read_bytes()
    assert everything(Roster.copy_of(folder, is_served=False)) == FROZEN[version]
    assert (list(folder.iterdir()), path.read_bytes()) == ([path], before)


def test_an_offline_read_makes_no_roster(folder):
    assert contents(Roster.copy_of(folder, is_served=False)) == ([], [])
    assert not folder.exists()


async def test_only_the_owner_can_read_any_of_it(roster, folder):
    paths = [folder, *folder.rglob("*")]
    assert folder / "roster.sqlite3-wal" in paths
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in paths} == {0}


async def test_a_shell_is_held_only_while_a_server_runs(roster, folder, new_roster):
    roster.mark_attached(SHELL.key)
    await roster.require_saved()
    served, left = (Roster.copy_of(folder, is_served=it) for it in (True, False))
    shells = [each.shell(SHELL.key) for each in (served, left, new_roster())]
    assert [(shell.state, shell.is_held) for shell in shells] == [
        (ShellState.ATTACHED, True),
        (ShellState.DETACHED, False),
        (ShellState.DETACHED, False),
    ]


async def test_a_shell_of_a_session_that_was_removed_goes_too(roster, new_roster):
    roster.remove(SESSION.key)
    roster.add(replace(SHELL, key=ShellKey(SESSION.key, "b")))
    await roster.require_saved()
    for each in (roster, new_roster()):
        assert (contents(each), list(each.targets)) == (([], []), [])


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
async def test_one_that_cannot_be_used_is_reported_and_left_alone(folder, spoil, words):
    await Roster.open(folder, Clock()).close()
    path = folder / "roster.sqlite3"
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(RosterError, match=words):
        Roster.open(folder, Clock())
    with pytest.raises(RosterError, match=words):
        Roster.copy_of(folder, is_served=False)
    assert path.read_bytes() == before
