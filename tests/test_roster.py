import sqlite3
import stat
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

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
from agentcore_tui.roster import Roster, RosterError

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
def roster(folder):
    roster = Roster(folder)
    roster.add(SESSION)
    roster.add(SHELL)
    yield roster
    roster.close()


def test_records_come_back_whole(roster, folder):
    snapshot = Roster(folder).read()
    assert (snapshot.sessions, snapshot.shells) == ({SESSION.key: SESSION}, {SHELL.key: SHELL})


def test_format_1_opens_whole(folder):
    folder.mkdir()
    with sqlite3.connect(folder / "roster.sqlite3") as database:
        database.executescript(Path(__file__).with_name("roster_format_1.sql").read_text())
    snapshot = Roster(folder).read()
    assert (snapshot.sessions, snapshot.shells) == ({SESSION.key: SESSION}, {SHELL.key: SHELL})


def test_only_the_owner_can_read_any_of_it(roster, folder):
    roster.announce_presence()
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [folder, *folder.rglob("*")]} == {
        0
    }


def test_instances_change_different_fields_without_undoing_each_other(roster, folder):
    other, before = Roster(folder), roster.version()
    other.update(SHELL.key, {"name": "theirs"})
    roster.update(SHELL.key, {"note": "ours"})
    assert roster.version() != before
    assert other.read().shells[SHELL.key] == replace(SHELL, name="theirs", note="ours")


def test_an_instance_cannot_release_a_shell_that_another_took(roster, folder):
    other = Roster(folder)
    other.announce_presence()
    other.update(SHELL.key, {"holder": other.instance, "state": ShellState.ATTACHED})
    roster.update(SHELL.key, {"holder": None, "state": ShellState.DETACHED}, if_ours=True)
    assert roster.read().shells[SHELL.key].holder == other.instance
    other.close()
    assert roster.read().shells[SHELL.key] == SHELL


def test_many_processes_start_and_write_at_once(folder):
    script = (
        "import sys, pathlib; from tests.test_roster import *\n"
        "r = Roster(pathlib.Path(sys.argv[1]))\n"
        "r.add(SESSION)\n"
        "for n in range(50): r.add(replace(SHELL, key=ShellKey(SESSION.key, f'{sys.argv[2]}-{n}')))"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, folder, name]) for name in "abcd"]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert len(Roster(folder).read().shells) == 200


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
    Roster(folder).close()
    path = folder / "roster.sqlite3"
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(RosterError, match=words):
        Roster(folder)
    assert path.read_bytes() == before
