"""All running VMs, and how many shells each may hold."""

import asyncio

from agentcore_tui.local import errors
from agentcore_tui.local.context import Context
from agentcore_tui.local.frames import CloseCode
from agentcore_tui.local.shell import Shell
from agentcore_tui.local.storage import Disks, leave_unmounted
from agentcore_tui.local.targets import Target
from agentcore_tui.local.vm import Vm, remove_folder

MOST_ATTACHED = 10
MOST_KEPT_BY_HARNESS = 20
MOST_KEPT_BY_RUNTIME = 10


class Fleet:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._vms: dict[tuple[Target, str], Vm] = {}
        self._cleanups: set[asyncio.Task[None]] = set()
        self._stopping_until: dict[tuple[Target, str], float] = {}
        self._ever_stopped: set[tuple[Target, str]] = set()
        self._disks = Disks()
        self._closed = False

    def find(self, target: Target, session_id: str) -> Vm | None:
        """The session's VM, if it runs. One that is starting or stopping refuses every call."""
        if vm := self._vms.get((target, session_id)):
            # A deadline may have passed a moment before its alarm rings.
            vm.review()
            if vm.booting:
                raise errors.conflict("The session is still starting.")
        now = self._context.clock.monotonic()
        self._stopping_until = {key: end for key, end in self._stopping_until.items() if end > now}
        if (target, session_id) in self._stopping_until:
            raise errors.conflict("The session is stopping.")
        return self._vms.get((target, session_id))

    def has_stopped(self, target: Target, session_id: str) -> bool:
        return self.find(target, session_id) is None and (target, session_id) in self._ever_stopped

    def with_session_id(self, session_id: str) -> list[Vm]:
        return [vm for vm in self._vms.values() if vm.session_id == session_id]

    async def find_or_start(self, target: Target, session_id: str, endpoint: str) -> Vm:
        if self._closed:
            raise errors.ServiceError(503, "ServiceUnavailableException", "Shutting down.")
        vm = self.find(target, session_id)
        if vm is None:
            vm = Vm(self._context, target, session_id, endpoint, self._retire)
            self._vms[target, session_id] = vm
            if self._context.settings.storage == "unmounted":
                leave_unmounted(vm.home)
            elif self._context.settings.storage != "none":
                self._disks.mount(target, session_id, vm.home)
            await vm.boot()
        return vm

    def admit(self, vm: Vm, shell_id: str) -> None:
        """Refuse a connection to `shell_id` if it would break a limit."""
        settings = self._context.settings
        shell = vm.shells.get(shell_id)
        if vm.target.kind == "runtime" and shell is None:
            across = settings.runtime_limit_across_sessions
            sharing = [other for other in self._vms.values() if other.target == vm.target]
            kept = sum(len(other.shells) for other in sharing if across or other is vm)
            if kept >= MOST_KEPT_BY_RUNTIME:
                raise errors.runtime_refused(_runtime_limit("runtime" if across else "session"))
        replaces = shell is not None and shell.holder is not None
        if len(vm.holders) < MOST_ATTACHED or (replaces and settings.replace_at_limit):
            return
        if vm.target.kind == "runtime":
            raise errors.runtime_refused(_runtime_limit("session"))
        raise errors.over_quota(f"The session already has {MOST_ATTACHED} attached shells.")

    def start_shell(self, vm: Vm, shell_id: str) -> Shell:
        if len(vm.shells) >= MOST_KEPT_BY_HARNESS:
            detached = [shell for shell in vm.shells.values() if shell.holder is None]
            if not self._context.settings.evict_first_made:
                detached.sort(key=lambda shell: shell.detached_at)
            detached[0].record("evicted")
            detached[0].end()
        return vm.start_shell(shell_id)

    def review(self) -> None:
        for vm in list(self._vms.values()):
            vm.review()

    async def stop(self, vms: list[Vm], cause: str) -> None:
        """Return once their processes are dead and their folders gone."""
        for vm in vms:
            vm.stop(cause)
        if self._cleanups:
            await asyncio.wait(self._cleanups)

    async def close(self) -> None:
        self._closed = True
        vms = list(self._vms.values())
        for vm in vms:
            for holder in vm.holders:
                holder.close(CloseCode.GOING_AWAY)
        await self.stop(vms, "shutdown")
        if self._disks.root:
            await asyncio.to_thread(remove_folder, self._disks.root)

    def _retire(self, vm: Vm) -> None:
        del self._vms[vm.target, vm.session_id]
        self._ever_stopped.add((vm.target, vm.session_id))
        self._stopping_until[vm.target, vm.session_id] = (
            self._context.clock.monotonic() + self._context.settings.stopping_seconds
        )
        cleanup = asyncio.create_task(vm.clean_up())
        self._cleanups.add(cleanup)
        cleanup.add_done_callback(self._cleanups.discard)


def _runtime_limit(scope: str) -> str:
    return f"Maximum concurrent shell sessions ({MOST_KEPT_BY_RUNTIME}) reached for this {scope}."
