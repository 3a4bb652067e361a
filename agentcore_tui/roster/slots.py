"""A session's shells as the service's slots, as far as this machine knows them."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property

from agentcore_tui.model import Doubt, HelperPurpose, Kind, SessionRecord, ShellRecord, ShellState
from agentcore_tui.protocol.limits import ATTACHED_SHELLS, KEPT_SHELLS
from agentcore_tui.roster import deadlines

MAY_BE_RUNNING = "may be running"


class Standing(Enum):
    ATTACHED = "attached"
    """Connected, and a window or `attach` has it."""
    KEPT = "kept"
    """Connected, with no window on it. To the user it is detached."""
    DETACHED = "detached"
    PROBABLY_GONE = "probably gone"
    FINISHED = "finished"


@dataclass(frozen=True)
class Slots:
    """One session at one moment. `standing` is the only judge of how a shell stands."""

    session: SessionRecord
    shells: list[ShellRecord]
    now: float

    @cached_property
    def taken(self) -> list[ShellRecord]:
        """Everything that has a slot: the user's living shells, and helpers."""
        return [shell for shell in self.shells if shell.state.holds_slot]

    @cached_property
    def living(self) -> list[ShellRecord]:
        return [shell for shell in self.taken if not shell.purpose]

    @cached_property
    def alive(self) -> list[ShellRecord]:
        """The living shells, or none if their VM has probably stopped."""
        return self.living if self.may_be_running else []

    @property
    def helpers(self) -> list[ShellRecord]:
        return [shell for shell in self.taken if shell.purpose]

    @cached_property
    def history(self) -> list[ShellRecord]:
        """The finished ones, latest first."""
        finished = [each for each in self.shells if not (each.state.holds_slot or each.purpose)]
        return sorted(finished, key=lambda shell: -shell.changed_at)

    @property
    def capacity(self) -> int:
        return KEPT_SHELLS[self.session.key.arn.kind]

    @property
    def held(self) -> list[ShellRecord]:
        """Connected, or on the way there."""
        return [shell for shell in self.living if shell.is_held]

    @property
    def places_left(self) -> int:
        """How many more can be attached."""
        return ATTACHED_SHELLS - sum(shell.is_held for shell in self.taken)

    @property
    def detached(self) -> list[ShellRecord]:
        return [shell for shell in self.living if not shell.is_held]

    @property
    def any_attached(self) -> bool:
        return any(shell.state is ShellState.ATTACHED for shell in self.taken)

    @property
    def any_shell_attached(self) -> bool:
        return any(shell.state is ShellState.ATTACHED for shell in self.living)

    @property
    def is_watched(self) -> bool:
        """A window has one of its shells, or ssh or a forward is connected to it."""
        lasting = HelperPurpose.SSH, HelperPurpose.FORWARD
        is_reached = any(each.is_held and each.purpose in lasting for each in self.helpers)
        return is_reached or any(not shell.in_background for shell in self.held)

    @property
    def is_worth_keeping(self) -> bool:
        """Whether it has a shell, work or a time that the user gave, and was not let go."""
        session = self.session
        has_work = any(
            each.purpose is HelperPurpose.JOBS
            or (each.is_held and each.purpose is not HelperPurpose.WATCH)
            for each in self.helpers
        )
        has_reason = bool(self.living) or has_work or (session.keep_until or 0) > self.now
        return has_reason and not (session.keep_off or session.stopped)

    @property
    def is_orphan(self) -> bool:
        """A server that was keeping it has ended, and it is not too late to carry on."""
        was_kept = self.session.pulsed_at is not None and not self.session.is_kept
        return was_kept and self.is_worth_keeping and not self.vm_may_be_gone

    @property
    def vm_may_be_gone(self) -> bool:
        """Whether it has probably stopped, or was being stopped when last heard from."""
        return bool(self.why_stopped) or deadlines.stop_is_in_doubt(self.session)

    @property
    def is_being_stopped(self) -> bool:
        return deadlines.is_being_stopped(self.session, self.now)

    @property
    def is_shared(self) -> bool:
        return any(shell.doubt is Doubt.OTHER_CLIENT for shell in self.living)

    @cached_property
    def why_stopped(self) -> str | None:
        return deadlines.why_stopped(
            self.session, self.now, attached=self.any_attached, shared=self.is_shared
        )

    @property
    def vm_state(self) -> str:
        if self.why_stopped:
            return "stopped" if self.session.stopped else "probably stopped"
        if self.any_attached or self.session.is_kept:
            return "running"
        return "never started" if self.never_started else MAY_BE_RUNNING

    @property
    def never_started(self) -> bool:
        return bool(self.history) and not self.living and self.session.active_at is None

    @property
    def may_be_running(self) -> bool:
        return self.vm_state in ("running", MAY_BE_RUNNING)

    @property
    def outlook(self) -> str:
        is_kept = self.session.is_kept and not self.why_stopped
        stays_awake = self.any_attached or is_kept
        return deadlines.outlook(
            self.session, self.now, attached=stays_awake, shared=self.is_shared
        )

    @property
    def is_full(self) -> bool:
        return len(self.taken) >= self.capacity and not self.why_stopped

    @property
    def eviction_candidates(self) -> list[ShellRecord]:
        """List who may be evicted, likelier first: "oldest" is first detached or first made."""
        detached = [shell for shell in self.taken if not shell.is_held]
        if self.session.key.arn.kind is Kind.RUNTIME or not detached or self.why_stopped:
            return []
        first_detached = min(detached, key=lambda shell: shell.changed_at)
        first_made = min(detached, key=lambda shell: shell.created_at)
        return list(dict.fromkeys([first_detached, first_made]))

    def standing(self, shell: ShellRecord) -> Standing:
        if not shell.state.holds_slot:
            return Standing.FINISHED
        if shell.is_held and shell.in_background:
            return Standing.KEPT
        if shell.is_held:
            return Standing.ATTACHED
        return Standing.PROBABLY_GONE if self.why_stopped else Standing.DETACHED
