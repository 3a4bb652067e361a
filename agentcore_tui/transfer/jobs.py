"""The copies and forwards that a window runs in the background."""

from __future__ import annotations

import asyncio
import shlex
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from agentcore_tui.background import spawn
from agentcore_tui.model import Level, Notice, SessionKey, UserError
from agentcore_tui.text import counted
from agentcore_tui.workspace.workspace import Workspace

if TYPE_CHECKING:  # None of these is needed for the first paint.
    from agentcore_tui.transfer.files.copying import CopyRequest
    from agentcore_tui.transfer.files.report import Report
    from agentcore_tui.transfer.files.typed_paths import VmBrowser
    from agentcore_tui.transfer.forwarding import Forwarding
    from agentcore_tui.transfer.ports import Ports

_MOST_PROBLEMS_TOLD = 3
_CLOSING_SECONDS = 6.0


@dataclass(eq=False)
class CopyJob:
    session: SessionKey
    request: CopyRequest
    report: Report
    task: asyncio.Task[None] | None = None

    @property
    def name(self) -> str:
        first, *others = self.request.sources
        return counted(len(others) + 1, "path") if others else PurePosixPath(first).name or first

    def cancel(self) -> None:
        if self.task and not self.task.cancelling():  # Twice would cut its tidying up short.
            self.task.cancel()


@dataclass(frozen=True)
class Uploaded:
    session: SessionKey
    paths: list[PurePosixPath]
    at: float

    @property
    def words(self) -> str:
        return shlex.join(map(str, self.paths))


class Jobs:
    def __init__(self, workspace: Workspace, upload_hint: str) -> None:
        self._workspace = workspace
        self._notify = workspace.frontend.notify
        self._upload_hint = upload_hint
        self._tasks: set[asyncio.Task[None]] = set()
        self._forwarding_tasks: dict[SessionKey, asyncio.Task[None]] = {}
        self.copies: list[CopyJob] = []
        self.forwardings: dict[SessionKey, Forwarding] = {}
        self.uploaded: Uploaded | None = None
        """The latest upload."""
        self.failed_download: CopyRequest | None = None
        """The latest one, for the user to correct. Only the VM could tell that it was mistyped."""

    def copy(self, browser: VmBrowser, request: CopyRequest) -> None:
        """In the session and from the folder in which `browser` looks."""
        from agentcore_tui.transfer.files.report import Report

        job = CopyJob(browser.session, request, Report())
        self.copies.append(job)
        self.failed_download = None
        job.task = self._start(self._copy(job, browser), lambda: self.copies.remove(job))

    def forward(self, session: SessionKey, ports: Ports) -> Ports:
        from agentcore_tui.transfer.forwarding import Forwarding

        forwarding = self.forwardings.get(session) or Forwarding(self._workspace, session)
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
        """They belong to the window, and end with it."""
        for job in self.copies:
            job.cancel()
        for session, forwarding in list(self.forwardings.items()):
            self._notify(Notice(f"Stopped forwarding {forwarding}."))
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
            self._workspace.changed.send()

        self._tasks.add(task := spawn(work))
        task.add_done_callback(finish)
        return task

    async def _copy(self, job: CopyJob, browser: VmBrowser) -> None:
        from agentcore_tui.transfer.files.copying import copy
        from agentcore_tui.transfer.files.vm_side import vm_side

        report = job.report
        try:
            await browser.closed()  # It may have the last free slot.
            async with vm_side(self._workspace, job.session, browser.folder) as vm:
                await copy(vm, job.request, report)
        except UserError as error:
            self.failed_download = None if job.request.is_upload else job.request
            self._notify(Notice(f"{job.name} was not copied. {error} {report.so_far}", Level.ERROR))
        except asyncio.CancelledError:
            self._notify(Notice(f"Cancelled copying {job.name}. {report.so_far}", Level.WARNING))
            raise
        else:
            self._tell_of(job)

    def _tell_of(self, job: CopyJob) -> None:
        report, is_upload = job.report, job.request.is_upload
        if problems := report.problems:
            self.failed_download = None if is_upload else job.request
            more = len(problems) - _MOST_PROBLEMS_TOLD
            said = [*problems[:_MOST_PROBLEMS_TOLD], *[f"{more:,} more failed too."] * (more > 0)]
            self._notify(Notice(f"{' '.join(said)} Copied: {report.summary}.", Level.ERROR))
            return
        place = report.targets[0] if len(report.targets) == 1 else report.targets[0].parent
        said = [f"Downloaded {place} ({report.summary})."]
        if is_upload:
            self.uploaded = Uploaded(job.session, report.targets, self._workspace.clock.now())
            said = [f"Uploaded {job.name}.", self._upload_hint]
        self._notify(Notice(" ".join(said + report.remarks)))

    async def _forward(self, session: SessionKey, forwarding: Forwarding) -> None:
        try:
            await forwarding.run()
        except UserError as error:
            self._notify(Notice(f"Not forwarding {forwarding}. {error}", Level.ERROR))
        finally:
            forwarding.close()
            if self.forwardings.get(session) is forwarding:
                del self.forwardings[session], self._forwarding_tasks[session]
