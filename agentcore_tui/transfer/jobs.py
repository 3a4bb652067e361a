"""The work on files and ports that goes on in the server, whoever began it."""

from __future__ import annotations

import asyncio
import contextlib
import secrets
import shlex
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextvars import Context
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from agentcore_tui.background import cancel_once, spawn
from agentcore_tui.environment import Environment
from agentcore_tui.errors import UserError
from agentcore_tui.model import Level, Notice, SessionKey
from agentcore_tui.text import counted
from agentcore_tui.transfer.carry.carrying import Carrying
from agentcore_tui.transfer.carry.offers import Offers
from agentcore_tui.transfer.new_vm.preparations import Preparations
from agentcore_tui.transfer.trees.watches import Watches
from agentcore_tui.workspace.core import Core
from agentcore_tui.workspace.workspace import Workspace

if TYPE_CHECKING:  # None of these is needed for the first paint.
    from agentcore_tui.transfer.copying import CopyRequest
    from agentcore_tui.transfer.files.report import CopyReport
    from agentcore_tui.transfer.forwarding import Forwarding
    from agentcore_tui.transfer.ports import Ports
    from agentcore_tui.transfer.typed_paths import VmBrowser

_MOST_PROBLEMS_TOLD = 3
_CLOSING_SECONDS = 6.0


@dataclass(eq=False)
class CopyJob:
    session: SessionKey
    request: CopyRequest
    report: CopyReport
    task: asyncio.Task[None] | None = None

    @property
    def name(self) -> str:
        first, *others = self.request.sources
        return counted(len(others) + 1, "path") if others else PurePosixPath(first).name or first

    def cancel(self) -> None:
        if self.task:
            cancel_once(self.task)


@dataclass(frozen=True)
class Uploaded:
    session: SessionKey
    paths: list[PurePosixPath]
    at: float
    is_typed: bool = False

    @property
    def words(self) -> str:
        return shlex.join(map(str, self.paths))


class Jobs:
    """A copy or a forward uses the login of its window, and reports there while that lasts."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._tasks: set[asyncio.Task[None]] = set()
        self._forwarding_tasks: dict[SessionKey, asyncio.Task[None]] = {}
        self._of_commands: list[Forwarding] = []
        self.copies: list[CopyJob] = []
        self.forwardings: dict[SessionKey, Forwarding] = {}
        self.watches = Watches(core)
        self.carrying = core.belongings = Carrying(core)
        self.offers = Offers(core, self.carrying)
        self.preparations = Preparations(core, self.carrying)
        self.uploaded: Uploaded | None = None
        """The latest upload."""
        self.failed_download: CopyRequest | None = None
        """The latest one, for the user to correct. Only the VM could tell that it was mistyped."""

    @property
    def is_busy(self) -> bool:
        return bool(self._tasks or self.watches.all or self.carrying.is_busy or self.is_midway)

    @property
    def is_midway(self) -> bool:
        """Whether something is under way that another server could not go on with."""
        return bool(self.copies or self.preparations.is_busy)

    @property
    def all_forwardings(self) -> list[Forwarding]:
        return [*self.forwardings.values(), *self._of_commands]

    async def until_put_back(self, session: SessionKey, notify: Callable[[Notice], None]) -> None:
        """Wait while a new VM is yet to get its carried folders, which would replace new work."""
        preparation = self.preparations.under_way(session)
        if preparation and self.carrying.has_copies(session):
            notify(Notice("Waiting for the set-up, and for the carried folders to be put back."))
            await preparation.is_over.wait()

    @contextlib.asynccontextmanager
    async def working_in(
        self, session: SessionKey, notify: Callable[[Notice], None]
    ) -> AsyncIterator[None]:
        """Go around work that may change a VM's files, so that carrying loses none of it."""
        await self.until_put_back(session, notify)
        try:
            yield
        finally:
            self.carrying.hurry(session)

    @contextlib.contextmanager
    def counting(self, forwarding: Forwarding) -> Iterator[None]:
        """Count a command's own forwarding in the server's status."""
        self._of_commands.append(forwarding)
        try:
            yield
        finally:
            self._of_commands.remove(forwarding)

    def copy(self, browser: VmBrowser, request: CopyRequest, upload_hint: str) -> None:
        """Copy in the session, and from the folder, in which `browser` looks."""
        from agentcore_tui.transfer.files.report import CopyReport

        job = CopyJob(browser.session, request, CopyReport())
        self.copies.append(job)
        self.failed_download = None
        job.task = self._start(
            self._copy(job, browser, upload_hint), lambda: self.copies.remove(job)
        )

    def upload_image(
        self, workspace: Workspace, session: SessionKey, png: bytes, use: Callable[[Uploaded], bool]
    ) -> None:
        """Upload a PNG from memory. `use` is then to type its path, and says whether it did."""
        from agentcore_tui.transfer.copying import CopyRequest
        from agentcore_tui.transfer.files.report import CopyReport

        job = CopyJob(session, CopyRequest(["the image"], "", is_upload=True), CopyReport())
        self.copies.append(job)
        job.task = self._start(
            self._upload_image(job, workspace, png, use), lambda: self.copies.remove(job)
        )

    def forward(self, workspace: Workspace, session: SessionKey, ports: Ports) -> Ports:
        from agentcore_tui.transfer.forwarding import Forwarding

        forwarding = self.forwardings.get(session) or Forwarding(workspace, session)
        ports = forwarding.add(ports)
        if session not in self.forwardings:
            self.forwardings[session] = forwarding
            self._forwarding_tasks[session] = self._start(self._forward(session, forwarding))
        return ports

    def stop_forwarding(self, session: SessionKey, ports: Ports) -> None:
        if (forwarding := self.forwardings.get(session)) and ports in forwarding.ports:
            forwarding.remove(ports)
            if not forwarding.ports:
                del self.forwardings[session]
                self._forwarding_tasks.pop(session).cancel()

    async def close(self) -> None:
        await asyncio.gather(self.watches.close(), self.preparations.close(), self.carrying.close())
        for job in self.copies:
            job.cancel()
        for session, forwarding in list(self.forwardings.items()):
            for ports in forwarding.ports:
                self.stop_forwarding(session, ports)
        if self._tasks:
            for task in (await asyncio.wait(self._tasks, timeout=_CLOSING_SECONDS))[1]:
                task.cancel()

    def _start(
        self, work: Coroutine[Any, Any, None], afterwards: Callable[[], None] = lambda: None
    ) -> asyncio.Task[None]:
        def finish(task: asyncio.Task[None]) -> None:
            self._tasks.remove(task)
            afterwards()
            self._core.changed.send()

        self._tasks.add(task := spawn(work))
        task.add_done_callback(finish, context=Context())  # It may outlive the window.
        return task

    async def _copy(self, job: CopyJob, browser: VmBrowser, upload_hint: str) -> None:
        from agentcore_tui.transfer.copying import copy, vm_side

        report, workspace = job.report, browser.workspace
        notify = workspace.frontend.notify
        try:
            await browser.closed()  # It may have the last free slot.
            async with (
                self.working_in(job.session, notify),
                vm_side(workspace, job.session, browser.folder) as vm,
            ):
                await copy(vm, job.request, report, workspace.caller.environment)
        except UserError as error:
            self.failed_download = None if job.request.is_upload else job.request
            notify(Notice(f"{job.name} was not copied. {error} {report.so_far}", Level.ERROR))
        except asyncio.CancelledError:
            notify(Notice(f"Cancelled copying {job.name}. {report.so_far}", Level.WARNING))
            raise
        else:
            notify(self._conclude(job, workspace.caller.environment, upload_hint))

    async def _upload_image(
        self, job: CopyJob, workspace: Workspace, png: bytes, use: Callable[[Uploaded], bool]
    ) -> None:
        from agentcore_tui.transfer.copying import vm_side
        from agentcore_tui.transfer.from_memory import upload_bytes

        notify, name = workspace.frontend.notify, f"clipboard-{secrets.token_hex(4)}.png"
        try:
            async with vm_side(workspace, job.session) as vm:
                path = await upload_bytes(vm, png, name, job.report)
                uploaded = Uploaded(job.session, [path], self._core.clock.now())
                self.uploaded = replace(uploaded, is_typed=use(uploaded))
                if not self.uploaded.is_typed:
                    notify(Notice(f"Uploaded the image to {vm.name(path)}."))
        except UserError as error:
            notify(Notice(f"The image was not uploaded. {error}", Level.ERROR))
        except asyncio.CancelledError:
            notify(Notice("Cancelled uploading the image.", Level.WARNING))
            raise

    def _conclude(self, job: CopyJob, environment: Environment, upload_hint: str) -> Notice:
        from agentcore_tui.transfer.files.disk_side import LocalSide

        report, is_upload = job.report, job.request.is_upload
        if problems := report.problems:
            self.failed_download = None if is_upload else job.request
            more = len(problems) - _MOST_PROBLEMS_TOLD
            said = problems[:_MOST_PROBLEMS_TOLD]
            if more > 0:
                said.append(f"{more:,} more failed too.")
            return Notice(f"{' '.join(said)} Copied: {report.summary}.", Level.ERROR)
        place = report.targets[0] if len(report.targets) == 1 else report.targets[0].parent
        said = [f"Downloaded {LocalSide(environment).name(place)} ({report.summary})."]
        if is_upload:
            self.uploaded = Uploaded(job.session, report.targets, self._core.clock.now())
            said = [f"Uploaded {job.name}.", upload_hint]
        return Notice(" ".join(said + report.remarks))

    async def _forward(self, session: SessionKey, forwarding: Forwarding) -> None:
        try:
            await forwarding.run()
        except UserError as error:
            forwarding.workspace.frontend.notify(
                Notice(f"Not forwarding {forwarding}. {error}", Level.ERROR)
            )
        finally:
            forwarding.close()
            if self.forwardings.get(session) is forwarding:
                del self.forwardings[session], self._forwarding_tasks[session]
