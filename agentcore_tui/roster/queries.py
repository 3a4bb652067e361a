"""What can be asked of the roster. The answers come from memory."""

from collections.abc import Collection, Iterator, Mapping

from agentcore_tui.clock import Clock
from agentcore_tui.errors import NameTakenError, NotFoundError
from agentcore_tui.model import Arn, SessionKey, SessionRecord, ShellKey, ShellRecord
from agentcore_tui.roster import namesakes
from agentcore_tui.roster.slots import Slots
from agentcore_tui.roster.store import Store


class Queries:
    """The part of `Roster` that changes nothing."""

    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock

    @property
    def sessions(self) -> Mapping[SessionKey, SessionRecord]:
        return self._store.records.sessions

    @property
    def targets(self) -> Collection[Arn]:
        return self._store.records.by_target.keys()

    @property
    def latest_session(self) -> SessionKey | None:
        """Return the latest session that was not stopped."""
        sessions = (session for session in self.sessions.values() if not session.stopped)
        latest = max(sessions, key=lambda session: session.used_at, default=None)
        return latest.key if latest else None

    def sessions_of(self, arn: Arn) -> list[SessionRecord]:
        return list(self._store.records.by_target.get(arn, {}).values())

    def shell(self, key: ShellKey) -> ShellRecord | None:
        return self._store.records.shell(key)

    def require_shell(self, key: ShellKey) -> ShellRecord:
        if shell := self.shell(key):
            return shell
        raise NotFoundError("That shell is no longer in the roster.")

    def shells_of(self, session: SessionKey) -> list[ShellRecord]:
        """List a session's shells, oldest first."""
        return list(self._store.records.shells.get(session, {}).values())

    def all_shells(self) -> Iterator[ShellRecord]:
        """The user's, without helpers."""
        for shells in self._store.records.shells.values():
            yield from (shell for shell in shells.values() if not shell.purpose)

    def slots(self, key: SessionKey) -> Slots:
        if key not in self.sessions:
            raise NotFoundError("That session is no longer in the roster.")
        return Slots(self.sessions[key], self.shells_of(key), self._clock.now())

    def all_slots(self) -> list[Slots]:
        """List every session's slots, most recently used first."""
        return sorted(map(self.slots, self.sessions), key=lambda slots: -slots.session.used_at)

    def is_kept(self, key: SessionKey) -> bool:
        session = self.sessions.get(key)
        return session is not None and session.is_kept

    def require_free_name(self, name: str, within: SessionKey | None = None) -> None:
        """Raise if a living session has this name, or a living shell `within` one."""
        name = namesakes.cleaned(name)
        if within is None and self._living_sessions_called(name):
            raise NameTakenError(
                f"A session is called '{name}' already. Stop it, or choose another."
            )
        if within and any(shell.label == name for shell in self.slots(within).alive):
            raise NameTakenError(
                f"A shell of that session is called '{name}' already. Choose another."
            )

    def _living_sessions_called(self, name: str) -> list[SessionKey]:
        called = (session.key for session in self.sessions.values() if session.label == name)
        return [key for key in called if self.slots(key).may_be_running]
