"""`cp`'s progress bar."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

from agentcore_tui.background import spawn
from agentcore_tui.cli.console import Console
from agentcore_tui.cli.output import is_terminal
from agentcore_tui.model import Notice
from agentcore_tui.text import counted, printable
from agentcore_tui.transfer.files.report import Report
from agentcore_tui.workspace.workspace import Workspace

_REFRESH_SECONDS = 0.1


class _AboveTheBar(Console):
    def __init__(self, print_above: Callable[[str], None]) -> None:
        self._print_above = print_above

    def notify(self, notice: Notice) -> None:
        self._print_above(printable(notice.text))


@contextlib.asynccontextmanager
async def showing_progress(report: Report, workspace: Workspace) -> AsyncIterator[None]:
    if not is_terminal("stderr"):
        yield
        return
    from rich import console, progress

    terminal = console.Console(stderr=True, markup=False, highlight=False, emoji=False)
    bar = progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.DownloadColumn(binary_units=True),
        progress.TransferSpeedColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=terminal,
        auto_refresh=False,
    )
    task = bar.add_task("Listing", total=None)

    def update() -> None:
        if report.total_bytes is not None:
            files = f"{report.done_files:,} of {counted(report.total_files, 'file')}"
            total = max(report.total_bytes, report.done_bytes)
            bar.update(task, description=files, total=total, completed=report.done_bytes)
        bar.refresh()

    async def follow() -> None:
        while True:
            update()
            await asyncio.sleep(_REFRESH_SECONDS)

    with bar, workspace.frontend.on_top(_AboveTheBar(terminal.print)):
        following = spawn(follow())
        try:
            yield
        finally:
            following.cancel()
            update()
            bar.update(task, visible=bool(report.total_files))
