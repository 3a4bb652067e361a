"""The roster on disk, in SQLite. Every call here can block, and one thread makes them at a time."""

import contextlib
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from agentcore_tui.errors import RosterError
from agentcore_tui.roster.records import Add, Change, Records, Remove, Write
from agentcore_tui.roster.schema import MIGRATIONS, SCHEMA_VERSION, locate, session_from, shell_from

_OPENING_SECONDS = 2.0
# Enough for a reader's checkpoint. Whoever waits longer does so without a thread.
_BUSY_MILLISECONDS = 20


class LockedError(RosterError):
    pass


class Database:
    def __init__(self, folder: Path, *, is_copy: bool = False) -> None:
        """With `is_copy` it works on a copy in memory, and neither makes nor upgrades the file."""
        self.path = folder / "roster.sqlite3"
        with self._explaining(), contextlib.ExitStack() as on_failure:
            self._database = self._connect_to_copy() if is_copy else self._connect()
            on_failure.callback(self._database.close)
            self._prepare()
            on_failure.pop_all()

    def _connect(self) -> sqlite3.Connection:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self.path.exists():
            self.path.touch(mode=0o600)  # SQLite gives its side files the same mode.
        return sqlite3.connect(
            self.path, timeout=_OPENING_SECONDS, isolation_level=None, check_same_thread=False
        )

    def _connect_to_copy(self) -> sqlite3.Connection:
        copy = sqlite3.connect(":memory:", isolation_level=None)
        if self.path.exists():
            with contextlib.closing(self._connect()) as original:
                # Reading first takes the lock, for which `backup` would wait for ever.
                original.execute("BEGIN")
                original.execute("SELECT 1 FROM sqlite_master").fetchone()
                original.backup(copy)
        return copy

    def _prepare(self) -> None:
        database = self._database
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

    def read(self) -> Records:
        records = Records()
        with self._explaining():
            for row in self._database.execute("SELECT * FROM sessions"):
                records.put(session_from(row))
            for row in self._database.execute("SELECT * FROM shells ORDER BY created_at, rowid"):
                records.put(shell_from(row))
        return records

    def write(self, writes: Sequence[Write]) -> None:
        """Save them in one transaction."""
        with self._explaining(), self._database:
            self._database.execute("BEGIN IMMEDIATE")
            for write in writes:
                # One that can never be saved must not hold up those behind it.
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
                statement = f"UPDATE {table} SET {_equalities(changes, ', ')} WHERE {where}"
                execute(statement, [*changes.values(), *key.values()])
            case Remove():
                execute(f"DELETE FROM {table} WHERE {where}", [*key.values()])


def _equalities(columns: dict[str, Any], separator: str) -> str:
    return separator.join(f"{column} = ?" for column in columns)
