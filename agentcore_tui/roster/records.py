"""The roster's records in memory, and the three ways to change them."""

from dataclasses import dataclass, field, replace
from typing import Any

from agentcore_tui.model import Arn, SessionKey, SessionRecord, ShellKey, ShellRecord


@dataclass(frozen=True)
class Add:
    """Adds a record, unless there is one with its key."""

    record: SessionRecord | ShellRecord


@dataclass(frozen=True)
class Change:
    """Changes the named fields of a record."""

    key: SessionKey | ShellKey
    fields: dict[str, Any]


@dataclass(frozen=True)
class Remove:
    key: SessionKey | ShellKey


Write = Add | Change | Remove


@dataclass
class Records:
    """The roster's records, indexed so that work on one session never looks at the others."""

    sessions: dict[SessionKey, SessionRecord] = field(default_factory=dict)
    shells: dict[SessionKey, dict[str, ShellRecord]] = field(default_factory=dict)
    """By session and then by id, oldest first."""
    by_target: dict[Arn, dict[str, SessionRecord]] = field(default_factory=dict)

    def find(self, key: SessionKey | ShellKey) -> SessionRecord | ShellRecord | None:
        return self.shell(key) if isinstance(key, ShellKey) else self.sessions.get(key)

    def shell(self, key: ShellKey) -> ShellRecord | None:
        return self.shells.get(key.session, {}).get(key.shell_id)

    def put(self, record: SessionRecord | ShellRecord) -> None:
        if isinstance(record, SessionRecord):
            self.sessions[record.key] = record
            self.shells.setdefault(record.key, {})
            self.by_target.setdefault(record.key.arn, {})[record.key.session_id] = record
        elif (siblings := self.shells.get(record.key.session)) is not None:
            siblings[record.key.shell_id] = record

    def apply(self, write: Write) -> bool:
        """Make the change, and return whether there was anything to apply it to."""
        found = self.find(write.record.key if isinstance(write, Add) else write.key)
        match write:
            case Add(record) if not found:
                self.put(record)
            case Change(_, fields) if found:
                self.put(replace(found, **fields))
            case Remove(ShellKey(session, shell_id)) if found:
                del self.shells[session][shell_id]
            case Remove(SessionKey(arn, session_id) as key) if found:
                del self.sessions[key], self.shells[key], self.by_target[arn][session_id]
                if not self.by_target[arn]:
                    del self.by_target[arn]
            case _:
                return False
        return True
