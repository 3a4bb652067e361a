"""Making each new VM ready before its first shell: who waits for that, and how it went."""

import contextlib
from collections.abc import Callable, Iterator

from agentcore_tui.background import TaskSet
from agentcore_tui.model import Level, Notice, SessionKey
from agentcore_tui.protocol.failures import FailureError
from agentcore_tui.roster import names
from agentcore_tui.set_up_steps import SetUpSteps
from agentcore_tui.signals import Signal
from agentcore_tui.transfer.carry.carrying import Carrying
from agentcore_tui.transfer.new_vm.preparation import Preparation, State
from agentcore_tui.workspace.core import Core
from agentcore_tui.workspace.gateway import Gateway
from agentcore_tui.workspace.helpers.helpers import why_stopped
from agentcore_tui.workspace.workspace import Workspace


class Preparations:
    def __init__(self, core: Core, carrying: Carrying) -> None:
        self._core = core
        self.carrying = carrying
        self._tasks = TaskSet()
        self._without_set_up: set[SessionKey] = set()
        self._used_already: set[SessionKey] = set()
        self._stepped: Signal[[SessionKey, str]] = Signal()
        self.latest: dict[SessionKey, Preparation] = {}
        core.shells.prepare = self._before_shell

    @property
    def is_busy(self) -> bool:
        return any(map(self.under_way, self.latest))

    def under_way(self, session: SessionKey) -> Preparation | None:
        found = self.latest.get(session)
        return found if found and not found.is_over.is_set() else None

    def finished(self, session: SessionKey) -> Preparation | None:
        return None if self.under_way(session) else self.latest.get(session)

    def may_have_started(self, session: SessionKey) -> bool:
        """Whether its helper may have started the VM, though no shell has tried to."""
        found = self.latest.get(session)
        return bool(found and (not found.unreachable or found.unreachable.failure.went_unanswered))

    def leave_out_set_up(self, session: SessionKey) -> None:
        """Have the shell that is about to connect do without it."""
        self._without_set_up.add(session)

    def expect_used_vm(self, session: SessionKey) -> None:
        """Have the next shell spare the files of a VM that something else has started."""
        self._used_already.add(session)

    @contextlib.contextmanager
    def followed(
        self, session: SessionKey, notify: Callable[[Notice], None]
    ) -> Iterator[Callable[[], Preparation | None]]:
        """Tell of each step. Gives a function that returns the preparation that has ended since."""
        earlier = self.finished(session)

        def tell(key: SessionKey, step: str) -> None:
            if key == session:
                notify(Notice(f"{step}…"))

        def ended_since() -> Preparation | None:
            latest = self.finished(session)
            return None if latest is earlier else latest

        with self._stepped.connected(tell):
            yield ended_since

    def begin(
        self, session: SessionKey, gateway: Gateway, steps: SetUpSteps, *, is_fresh: bool = True
    ) -> Preparation:
        if not (preparation := self.under_way(session)):
            preparation = self.latest[session] = Preparation(is_fresh=is_fresh)
            self.carrying.hold_back(session)
            self._tasks.start(self._run(session, gateway, steps, preparation))
        return preparation

    def take_up(
        self, session: SessionKey, state: State, problem: str | None, output: bytes
    ) -> None:
        """Remember a set-up that the last server ran."""
        self.latest[session] = Preparation(state, output=bytearray(output), problem=problem)
        self.latest[session].is_over.set()

    async def close(self) -> None:
        await self._tasks.end()

    async def _before_shell(self, session: SessionKey, gateway: Gateway, is_suspect: bool) -> None:
        """Return once the VM is ready. Raises FailureError if it cannot be reached."""
        slots, is_left_out = self._core.roster.slots(session), session in self._without_set_up
        self._without_set_up.discard(session)
        record, preparation = slots.session, self.under_way(session)
        is_used = session in self._used_already and not why_stopped(slots)
        may_be_new = is_used or is_suspect or record.active_at is None or why_stopped(slots)
        if may_be_new and not preparation:
            is_wanted = record.is_ours and not (is_left_out or is_used or slots.is_shared)
            steps = gateway.caller.config.set_up_for(session.arn) if is_wanted else SetUpSteps()
            if steps or self.carrying.carried_folders(session):
                preparation = self.begin(session, gateway, steps, is_fresh=not is_used)
        if preparation:
            await preparation.is_over.wait()
            if preparation.unreachable:
                raise FailureError(preparation.unreachable.failure)
        self._used_already.discard(session)  # Only now, since a try that fails is made again.

    async def _run(
        self, session: SessionKey, gateway: Gateway, steps: SetUpSteps, preparation: Preparation
    ) -> None:
        from agentcore_tui.transfer.new_vm.preparer import Preparer

        core = self._core

        def take_step(step: str) -> None:
            preparation.step = step
            self._stepped.send(session, step)
            core.changed.send()

        workspace = Workspace(core, gateway.caller, gateway)
        try:
            await Preparer(workspace, session, self.carrying, preparation, take_step).run(steps)
        finally:
            self.carrying.release(session)
            preparation.is_over.set()
            core.changed.send()
        if preparation.problem and session in core.roster.sessions:
            command = f"`agentcore-tui setup {names.session_argument(core.roster, session)}`"
            text = f"The set-up failed. {preparation.problem} {command} shows its output."
            core.audience.remark(Notice(text, Level.ERROR))
