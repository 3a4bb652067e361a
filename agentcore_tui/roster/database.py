"""The roster on disk, in SQLite. Every call here can block, and one thread makes them at a time."""

import contextlib
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from agentcore_tui.model import SessionRecord, ShellRecord, ShellState, UserError
from agentcore_tui.roster.presence import Presence
from agentcore_tui.roster.records import Add, Change, Records, Remove, Write
from agentcore_tui.roster.schema import MIGRATIONS, SCHEMA_VERSION, locate, session_from, shell_from

_OPENING_SECONDS = 2.0
# Enough for another instance's write. Whoever waits longer does so without a thread.
_BUSY_MILLISECONDS = 20


class RosterError(UserError):
    pass


class LockedError(RosterError):
    pass


class Database:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "roster.sqlite3"
        self._version: int | None = None
        self._others: set[str] = set()
        self._parsed: dict[sqlite3.Row, SessionRecord | ShellRecord] = {}
        with self._explaining():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._presence = Presence(folder / "instances")
            with self._presence.one_at_a_time():
                self._database = self._open()
        self.instance = self._presence.instance

    def _open(self) -> sqlite3.Connection:
        if not self.path.exists():
            self.path.touch(mode=0o600)  # SQLite gives its side files the same mode.
        with contextlib.ExitStack() as on_failure:
            database = sqlite3.connect(
                self.path, timeout=_OPENING_SECONDS, isolation_level=None, check_same_thread=False
            )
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
            if steps := "".join(MIGRATIONS[version:]):
                database.executescript(
                    f"BEGIN; {steps} PRAGMA user_version = {SCHEMA_VERSION}; COMMIT;"
                )
            database.execute("PRAGMA synchronous = NORMAL")
            database.execute("PRAGMA foreign_keys = ON")
            database.execute(f"PRAGMA busy_timeout = {_BUSY_MILLISECONDS}")
            database.row_factory = sqlite3.Row
            on_failure.pop_all()
        return database

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY:
                raise LockedError(
                    f"Cannot use the roster at {self.path}: another program has it locked. "
                    "Close that program."
                ) from error
            raise RosterError(
                f"Cannot use the roster at {self.path}: {error}. "
                "Check the folder's free space and permissions."
            ) from error
        except (sqlite3.DatabaseError, ValueError) as error:
            raise RosterError(
                f"The roster at {self.path} is damaged: {error}. It was left as it is. "
                "Move it aside to start an empty one."
            ) from error

    def close(self) -> None:
        self._database.close()
        self._presence.withdraw()

    def read_if_changed(self) -> Records | None:
        """Everything, if another instance has written or died since the last read."""
        with self._explaining():
            (version,) = self._database.execute("PRAGMA data_version").fetchone()
            if version == self._version and all(map(self._presence.is_running, self._others)):
                return None
            records, self._version = self._read(), version
        return records

    def _read(self) -> Records:
        known, self._parsed, records = self._parsed, {}, Records()
        with self._database:
            self._database.execute("BEGIN")
            for query, parse in (
                ("SELECT * FROM sessions", session_from),
                ("SELECT * FROM shells ORDER BY created_at, rowid", shell_from),
            ):
                for row in self._database.execute(query).fetchall():
                    record = self._parsed[row] = known.get(row) or parse(row)
                    records.put(record)
        self._release_abandoned(records)
        return records

    def _release_abandoned(self, records: Records) -> None:
        """Leave out what instances that have died were doing."""
        kept = [session for session in records.sessions.values() if session.kept_by]
        shells = (shell for siblings in records.shells.values() for shell in siblings.values())
        held = [shell for shell in shells if shell.holder or shell.screen_at]
        named = {name for shell in held for name in (shell.holder, shell.screen_at)}
        named |= {session.kept_by for session in kept}
        others = {name for name in named if name and name != self.instance}
        self._others = set(filter(self._presence.is_running, others))
        dead = others - self._others
        for session in kept:
            if session.kept_by in dead:
                records.put(replace(session, kept_by=None))
        for shell in held:
            if dead.intersection((shell.holder, shell.screen_at)):
                records.put(_abandoned(shell, records.sessions[shell.key.session], dead))

    def write(self, writes: Sequence[Write]) -> None:
        """In one transaction."""
        with self._explaining():
            changes = [write.fields for write in writes if isinstance(write, Change)]
            if any(self.instance in change.values() for change in changes):
                self._presence.announce()
            with self._database:
                self._database.execute("BEGIN IMMEDIATE")
                for write in writes:
                    # It can never be saved, as when another instance has removed a shell's
                    # session, and must not hold up those behind it.
                    with contextlib.suppress(sqlite3.IntegrityError, UnicodeError):
                        self._apply(write)

    def _apply(self, write: Write) -> None:
        table, key = locate(write.record.key if isinstance(write, Add) else write.key)
        execute, where = self._database.execute, _equalities(key, " AND ")
        match write:
            case Add(record):
                columns = key | {f.name: getattr(record, f.name) for f in fields(record)[1:]}
                execute(
                    f"INSERT OR IGNORE INTO {table} ({', '.join(columns)}) "
                    f"VALUES ({', '.join('?' * len(columns))})",
                    [*columns.values()],
                )
            case Change(_, changes):
                row = execute(f"SELECT * FROM {table} WHERE {where}", [*key.values()]).fetchone()
                holder = dict(row or {}).get("holder")
                if not (holder and write.spares(holder) and self._presence.is_running(holder)):
                    statement = f"UPDATE {table} SET {_equalities(changes, ', ')} WHERE {where}"
                    execute(statement, [*changes.values(), *key.values()])
            case Remove():
                execute(f"DELETE FROM {table} WHERE {where}", [*key.values()])


def _equalities(columns: dict[str, Any], separator: str) -> str:
    return separator.join(f"{column} = ?" for column in columns)


def _abandoned(shell: ShellRecord, session: SessionRecord, dead: set[str]) -> ShellRecord:
    if shell.screen_at in dead:
        shell = replace(shell, screen_at=None)
    if shell.holder in dead:
        shell = replace(shell, holder=None)
        if shell.state is ShellState.ATTACHED:
            since = max(shell.changed_at, session.active_at or 0)
            shell = replace(shell, state=ShellState.DETACHED, changed_at=since)
    return shell if shell.holder or shell.screen_at else replace(shell, in_background=False)
