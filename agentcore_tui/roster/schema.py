"""The roster's tables, and its records as their rows."""

import json
import sqlite3
from dataclasses import asdict
from typing import Any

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
ALTER TABLE shells ADD COLUMN paste_is_open INTEGER NOT NULL DEFAULT 0;
"""
_FORMAT_3 = """
ALTER TABLE sessions ADD COLUMN kept_by TEXT;
ALTER TABLE sessions ADD COLUMN keep_off INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN keep_until REAL;
ALTER TABLE sessions ADD COLUMN idle_until REAL;
ALTER TABLE sessions ADD COLUMN is_busy INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN pulsed_at REAL;
ALTER TABLE sessions ADD COLUMN vm_id TEXT;
ALTER TABLE sessions ADD COLUMN shows_shells INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN refuses_commands INTEGER NOT NULL DEFAULT 0;
ALTER TABLE shells ADD COLUMN screen_at TEXT;
ALTER TABLE shells ADD COLUMN in_background INTEGER NOT NULL DEFAULT 0;
ALTER TABLE shells ADD COLUMN was_in_front INTEGER NOT NULL DEFAULT 0;
ALTER TABLE shells ADD COLUMN marks_prompts INTEGER NOT NULL DEFAULT 0;
"""
_FORMAT_4 = """
ALTER TABLE shells ADD COLUMN errand TEXT;
"""
_FORMAT_5 = """
ALTER TABLE shells ADD COLUMN attention TEXT;
ALTER TABLE shells ADD COLUMN pane TEXT;
ALTER TABLE sessions ADD COLUMN default_name TEXT;
ALTER TABLE sessions ADD COLUMN busy_at REAL;
"""
# `holder`, `screen_at` and `kept_by` named processes, and are no longer read. They stay because
# SQLite before 3.35 cannot drop a column.
_FORMAT_6 = """
ALTER TABLE shells ADD COLUMN is_held INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN is_kept INTEGER NOT NULL DEFAULT 0;
ALTER TABLE shells RENAME COLUMN errand TO purpose;
"""
_FORMAT_7 = """
ALTER TABLE sessions ADD COLUMN is_ours INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN carry_offered INTEGER NOT NULL DEFAULT 0;
UPDATE sessions SET is_ours = NOT joined;
"""
# Each takes the roster from the format before it. A new roster goes through them all.
MIGRATIONS = (_FORMAT_1, _FORMAT_2, _FORMAT_3, _FORMAT_4, _FORMAT_5, _FORMAT_6, _FORMAT_7)
SCHEMA_VERSION = len(MIGRATIONS)

sqlite3.register_adapter(Storage, lambda storage: json.dumps(asdict(storage)))


def locate(key: SessionKey | ShellKey) -> tuple[str, dict[str, Any]]:
    """The table, and the columns that pick out the row."""
    if isinstance(key, ShellKey):
        return "shells", locate(key.session)[1] | {"shell_id": key.shell_id}
    return "sessions", {"arn": str(key.arn), "session_id": key.session_id}


def _pop_session_key(columns: dict[str, Any]) -> SessionKey:
    return SessionKey(parse_arn(columns.pop("arn"))[0], columns.pop("session_id"))


def session_from(row: sqlite3.Row) -> SessionRecord:
    columns = dict(row)
    del columns["kept_by"]
    columns["auth"] = columns["auth"] and Auth(columns["auth"])
    for flag in (
        "joined",
        "stopped",
        "lifecycle_assumed",
        "is_kept",
        "keep_off",
        "is_busy",
        "shows_shells",
        "refuses_commands",
        "is_ours",
        "carry_offered",
    ):
        columns[flag] = bool(columns[flag])
    if columns["replay_repeats"] is not None:
        columns["replay_repeats"] = bool(columns["replay_repeats"])
    if columns["storage"] is not None:
        stored = json.loads(columns["storage"])
        columns["storage"] = Storage(tuple(stored["mounts"]), stored["has_volumes"])
    return SessionRecord(_pop_session_key(columns), **columns)


def shell_from(row: sqlite3.Row) -> ShellRecord:
    columns = dict(row)
    del columns["holder"], columns["screen_at"]
    columns["state"] = ShellState(columns["state"])
    for flag in (
        "started",
        "is_held",
        "paste_is_open",
        "in_background",
        "was_in_front",
        "marks_prompts",
    ):
        columns[flag] = bool(columns[flag])
    columns["doubt"] = columns["doubt"] and Doubt(columns["doubt"])
    columns["purpose"] = columns["purpose"] and HelperPurpose(columns["purpose"])
    columns["attention"] = columns["attention"] and Attention(columns["attention"])
    return ShellRecord(ShellKey(_pop_session_key(columns), columns.pop("shell_id")), **columns)
