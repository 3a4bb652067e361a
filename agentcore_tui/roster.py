"""The sessions and shells that this machine knows of, in SQLite, shared by every instance.

Nothing in the service lists shells, so this is the only record of them. It holds ids, names,
times and terminal modes, and never a credential or terminal text.
"""

import contextlib
import fcntl
import json
import os
import secrets
import sqlite3
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import IO, Any

from agentcore_tui.model import (
    Auth,
    Doubt,
    SessionKey,
    SessionRecord,
    ShellKey,
    ShellRecord,
    ShellState,
    Storage,
    UserError,
    parse_arn,
)

_BUSY_SECONDS = 2.0

_FORMAT_1 = """
CREATE TABLE sessions (
    arn TEXT NOT NULL,
    session_id TEXT NOT NULL,
    used_at REAL NOT NULL,
    qualifier TEXT,
    name TEXT,
    profile TEXT,
    endpoint TEXT,
    auth TEXT,
    joined INTEGER NOT NULL,
    vm_started_at REAL,
    active_at REAL,
    stopped INTEGER NOT NULL,
    idle_seconds REAL NOT NULL,
    lifetime_seconds REAL NOT NULL,
    lifecycle_assumed INTEGER NOT NULL,
    stopping_at REAL,
    PRIMARY KEY (arn, session_id)
);
CREATE TABLE shells (
    arn TEXT NOT NULL,
    session_id TEXT NOT NULL,
    shell_id TEXT NOT NULL,
    default_name TEXT NOT NULL,
    created_at REAL NOT NULL,
    changed_at REAL NOT NULL,
    state TEXT NOT NULL,
    name TEXT,
    started INTEGER NOT NULL,
    holder TEXT,
    position INTEGER,
    modes TEXT,
    note TEXT,
    doubt TEXT,
    PRIMARY KEY (arn, session_id, shell_id),
    FOREIGN KEY (arn, session_id) REFERENCES sessions ON DELETE CASCADE
);
"""
_FORMAT_2 = """
ALTER TABLE sessions ADD COLUMN storage TEXT;
ALTER TABLE sessions ADD COLUMN replay_repeats INTEGER;
ALTER TABLE sessions ADD COLUMN vm_likely_started_at REAL;
"""
# Each takes the roster from the format before it. A new roster goes through them all.
_MIGRATIONS = (_FORMAT_1, _FORMAT_2)
SCHEMA_VERSION = len(_MIGRATIONS)

sqlite3.register_adapter(Storage, lambda storage: json.dumps(asdict(storage)))


class RosterError(UserError):
    pass


@dataclass(frozen=True)
class Snapshot:
    sessions: dict[SessionKey, SessionRecord]
    """Most recently used first."""
    shells: dict[ShellKey, ShellRecord]
    """Oldest first."""


class Roster:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "roster.sqlite3"
        self.instance = secrets.token_hex(8)
        self._instances = folder / "instances"
        self._presence: IO[bytes] | None = None
        with self._explaining():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._instances.mkdir(mode=0o700, exist_ok=True)
            with self._one_instance_at_a_time():
                self._database = self._open()

    @contextlib.contextmanager
    def _one_instance_at_a_time(self) -> Iterator[None]:
        descriptor = os.open(self._instances, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def _open(self) -> sqlite3.Connection:
        if not self.path.exists():
            self.path.touch(mode=0o600)  # SQLite gives its side files the same mode.
        with contextlib.ExitStack() as on_failure:
            database = sqlite3.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None)
            on_failure.callback(database.close)
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > SCHEMA_VERSION:
                raise RosterError(
                    f"The roster at {self.path} is from a newer agentcore-tui (format {version}; "
                    f"this one reads {SCHEMA_VERSION}). It was left as it is. Upgrade to use it."
                )
            if database.execute("PRAGMA quick_check").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("it fails SQLite's integrity check")
            if version == 0:
                if database.execute("SELECT 1 FROM sqlite_master").fetchone():
                    raise sqlite3.DatabaseError("it holds another program's tables")
                database.execute("PRAGMA journal_mode = WAL")
            if steps := "".join(_MIGRATIONS[version:]):
                database.executescript(
                    f"BEGIN; {steps} PRAGMA user_version = {SCHEMA_VERSION}; COMMIT;"
                )
            database.execute("PRAGMA synchronous = NORMAL")
            database.execute("PRAGMA foreign_keys = ON")
            database.row_factory = sqlite3.Row
            on_failure.pop_all()
        return database

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            raise RosterError(
                f"Cannot use the roster at {self.path}: {error}. "
                "Check the folder's free space and permissions."
            ) from error
        except sqlite3.IntegrityError as error:
            raise RosterError("Another window has just removed that session.") from error
        except (sqlite3.DatabaseError, ValueError) as error:
            raise RosterError(
                f"The roster at {self.path} is damaged: {error}. It was left as it is. "
                "Move it aside to start an empty one."
            ) from error

    def close(self) -> None:
        self._database.close()
        if self._presence:
            Path(self._presence.name).unlink(missing_ok=True)
            self._presence.close()

    def announce_presence(self) -> None:
        """Take a lock that the system releases however this process ends, SIGKILL included."""
        if self._presence:
            return
        with self._explaining(), self._one_instance_at_a_time():
            for leftover in self._instances.iterdir():
                if not self.is_running(leftover.name):
                    leftover.unlink(missing_ok=True)
            path = self._instances / self.instance
            path.touch(mode=0o600)
            self._presence = path.open("rb")
            fcntl.flock(self._presence, fcntl.LOCK_EX)

    def is_running(self, instance: str) -> bool:
        try:
            with (self._instances / instance).open("rb") as presence:
                fcntl.flock(presence, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            return False
        except BlockingIOError:
            return True
        return False

    def version(self) -> int:
        """A number that changes when another instance writes."""
        with self._explaining():
            return int(self._database.execute("PRAGMA data_version").fetchone()[0])

    def read(self) -> Snapshot:
        """Everything, with the shells of instances that have died shown as detached."""
        with self._explaining(), self._database:
            self._database.execute("BEGIN")
            rows = self._database.execute("SELECT * FROM sessions ORDER BY used_at DESC")
            sessions = {record.key: record for record in map(_session_from, rows)}
            rows = self._database.execute("SELECT * FROM shells ORDER BY created_at, rowid")
            shells = {record.key: record for record in map(_shell_from, rows)}
            holders = {record.holder for record in shells.values() if record.holder}
            dead = {other for other in holders - {self.instance} if not self.is_running(other)}
        for key, record in shells.items():
            if record.holder in dead:
                shells[key] = _abandoned(record, sessions[key.session])
        return Snapshot(sessions, shells)

    def add(self, record: SessionRecord | ShellRecord) -> None:
        """Insert a record, unless another instance just has."""
        table, columns = _locate(record.key)
        columns |= {f.name: getattr(record, f.name) for f in fields(record) if f.name != "key"}
        self._write(
            f"INSERT OR IGNORE INTO {table} ({', '.join(columns)}) "
            f"VALUES ({', '.join('?' * len(columns))})",
            *columns.values(),
        )

    def update(
        self, key: SessionKey | ShellKey, changes: dict[str, Any], *, if_ours: bool = False
    ) -> None:
        """Set only the named fields, so that instances never undo each other's changes."""
        table, where = _locate(key)
        if if_ours:
            where[f"coalesce(holder, '{self.instance}')"] = self.instance
        self._write(
            f"UPDATE {table} SET {_equalities(changes, ', ')} WHERE {_equalities(where, ' AND ')}",
            *changes.values(),
            *where.values(),
        )

    def remove(self, key: SessionKey | ShellKey) -> None:
        table, where = _locate(key)
        self._write(f"DELETE FROM {table} WHERE {_equalities(where, ' AND ')}", *where.values())

    def _write(self, statement: str, *values: object) -> None:
        with self._explaining():
            self._database.execute(statement, values)


def _equalities(columns: dict[str, Any], separator: str) -> str:
    return separator.join(f"{column} = ?" for column in columns)


def _locate(key: SessionKey | ShellKey) -> tuple[str, dict[str, Any]]:
    if isinstance(key, ShellKey):
        return "shells", _locate(key.session)[1] | {"shell_id": key.shell_id}
    return "sessions", {"arn": str(key.arn), "session_id": key.session_id}


def _pop_session_key(columns: dict[str, Any]) -> SessionKey:
    return SessionKey(parse_arn(columns.pop("arn"))[0], columns.pop("session_id"))


def _session_from(row: sqlite3.Row) -> SessionRecord:
    columns = dict(row)
    columns["auth"] = columns["auth"] and Auth(columns["auth"])
    for flag in ("joined", "stopped", "lifecycle_assumed"):
        columns[flag] = bool(columns[flag])
    if columns["replay_repeats"] is not None:
        columns["replay_repeats"] = bool(columns["replay_repeats"])
    if columns["storage"] is not None:
        stored = json.loads(columns["storage"])
        columns["storage"] = Storage(tuple(stored["mounts"]), stored["has_volumes"])
    return SessionRecord(_pop_session_key(columns), **columns)


def _shell_from(row: sqlite3.Row) -> ShellRecord:
    columns = dict(row)
    columns |= {"state": ShellState(columns["state"]), "started": bool(columns["started"])}
    columns["doubt"] = columns["doubt"] and Doubt(columns["doubt"])
    return ShellRecord(ShellKey(_pop_session_key(columns), columns.pop("shell_id")), **columns)


def _abandoned(shell: ShellRecord, session: SessionRecord) -> ShellRecord:
    if shell.state is not ShellState.ATTACHED:
        return replace(shell, holder=None)
    since = max(shell.changed_at, session.active_at or 0)
    return replace(shell, holder=None, state=ShellState.DETACHED, changed_at=since)
