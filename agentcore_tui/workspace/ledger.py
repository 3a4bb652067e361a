"""The roster as this instance sees it, kept usable when the disk is not."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from agentcore_tui.model import SessionKey, SessionRecord, ShellKey, ShellRecord
from agentcore_tui.roster import Roster, RosterError

HISTORY_LENGTH = 10


class Ledger:
    def __init__(self, roster: Roster, on_trouble: Callable[[RosterError], None]) -> None:
        self._roster = roster
        self._on_trouble = on_trouble
        self._unsaved: dict[tuple[SessionKey | ShellKey, bool], dict[str, Any]] = {}
        self._in_trouble = False
        self.instance = roster.instance
        self._load()

    def shells_of(self, session: SessionKey) -> list[ShellRecord]:
        return [shell for shell in self.shells.values() if shell.key.session == session]

    def is_held_elsewhere(self, shell: ShellRecord) -> bool:
        return shell.holder not in (None, self.instance)

    def add(self, record: SessionRecord | ShellRecord) -> None:
        """Raises RosterError: a shell that cannot be written down must not be started."""
        self._roster.add(record)
        self._load()

    def remove(self, key: SessionKey | ShellKey) -> None:
        self._roster.remove(key)
        self._load()

    def update(self, key: SessionKey | ShellKey, **changes: Any) -> None:
        """Never fails: what the disk refuses is kept in memory and written later."""
        self._change(key, changes, if_ours=False)

    def claim(self, key: ShellKey) -> None:
        self._attempt(self._roster.announce_presence)
        self._unsaved.pop((key, True), None)
        self.update(key, holder=self.instance)

    def update_if_ours(self, key: ShellKey, **changes: Any) -> None:
        """Change a shell unless another instance has taken it."""
        self.refresh()
        self._change(key, changes, if_ours=True)

    def trim_history(self, session: SessionKey) -> None:
        finished = [shell for shell in self.shells_of(session) if not shell.state.holds_slot]
        for shell in sorted(finished, key=lambda shell: shell.changed_at)[:-HISTORY_LENGTH]:
            self._attempt(self.remove, shell.key)

    def refresh(self) -> None:
        """Write what is overdue, and take in what other instances did."""
        self._attempt(self._save)
        self._attempt(self._load_if_changed)

    def _change(self, key: SessionKey | ShellKey, changes: dict[str, Any], if_ours: bool) -> None:
        if self._apply(key, changes, if_ours):
            # The newest value of a field wins, whichever way an older one was to be written.
            for name in changes:
                self._unsaved.get((key, not if_ours), {}).pop(name, None)
            self._unsaved.setdefault((key, if_ours), {}).update(changes)
            self._attempt(self._save)

    def _apply(self, key: SessionKey | ShellKey, changes: dict[str, Any], if_ours: bool) -> bool:
        if isinstance(key, SessionKey):
            if key not in self.sessions:
                return False
            self.sessions[key] = replace(self.sessions[key], **changes)
            return True
        if key not in self.shells or (if_ours and self.is_held_elsewhere(self.shells[key])):
            return False
        self.shells[key] = replace(self.shells[key], **changes)
        return True

    def _save(self) -> None:
        for (key, if_ours), changes in list(self._unsaved.items()):
            if changes:
                self._roster.update(key, changes, if_ours=if_ours)
                self._in_trouble = False
            del self._unsaved[key, if_ours]

    def _load_if_changed(self) -> None:
        others = {shell.holder for shell in self.shells.values()} - {self.instance}
        all_running = all(self._roster.is_running(other) for other in others if other)
        if self._roster.version() != self._version or not all_running:
            self._load()

    def _load(self) -> None:
        self._version = self._roster.version()
        snapshot = self._roster.read()
        self.sessions, self.shells = snapshot.sessions, snapshot.shells
        for (key, if_ours), changes in self._unsaved.items():
            self._apply(key, changes, if_ours)

    def _attempt(self, step: Callable[..., None], *arguments: object) -> None:
        try:
            step(*arguments)
        except RosterError as error:
            if not self._in_trouble:
                self._in_trouble = True
                self._on_trouble(error)
