"""`cp`'s progress bar."""

from rich import console, progress

from agentcore_tui.control.replies import CopyProgress
from agentcore_tui.text import counted, printable


class ProgressBar:
    """A copy's progress. It appears with the first report, so that it covers no question."""

    def __init__(self) -> None:
        self._terminal = console.Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}"),
            progress.BarColumn(),
            progress.DownloadColumn(binary_units=True),
            progress.TransferSpeedColumn(),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            console=self._terminal,
            auto_refresh=False,
        )
        self._task = self._bar.add_task("Listing", total=None)
        self._has_files = False

    def show(self, latest: CopyProgress) -> None:
        self._bar.start()
        self._has_files = bool(latest.total_files)
        if latest.total_bytes is not None:
            files = f"{latest.done_files:,} of {counted(latest.total_files, 'file')}"
            total, done = max(latest.total_bytes, latest.done_bytes), latest.done_bytes
            self._bar.update(self._task, description=files, total=total, completed=done)
        self._bar.refresh()

    def print_above(self, text: str) -> None:
        self._terminal.print(printable(text), soft_wrap=True)

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.update(self._task, visible=self._has_files)
            self._bar.stop()
