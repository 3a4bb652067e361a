"""Telling the user of what happens by itself, whether or not a window is open."""

import asyncio
import subprocess
from pathlib import Path

from agentcore_tui.background import off_loop, spawn
from agentcore_tui.clock import Clock
from agentcore_tui.model import Level, Notice, SessionKey
from agentcore_tui.roster.news import News
from agentcore_tui.signals import Signal
from agentcore_tui.text import printable
from agentcore_tui.workspace.caller import Caller
from agentcore_tui.workspace.frontend import Frontend
from agentcore_tui.workspace.session_gateways import SessionGateways
from agentcore_tui.workspace.viewers import Viewer, Viewers

_NOTIFY_COMMAND_SECONDS = 30


class Audience(Frontend):
    """Passes notices on: all to every window, and those of its own session to an `attach`."""

    def __init__(
        self, folder: Path, viewers: Viewers, gateways: SessionGateways, clock: Clock
    ) -> None:
        self.news = News(folder)
        self.alerted: Signal[[Notice, SessionKey]] = Signal()
        self._viewers = viewers
        self._gateways = gateways
        self._clock = clock
        self._telling: dict[str, asyncio.Task[None]] = {}

    def notify(self, notice: Notice) -> None:
        """Tell the windows. With none open, a warning waits for the next one."""
        for window in self._viewers.windows:
            window.frontend.notify(notice)
        if not self._viewers.windows and notice.level > Level.INFO:
            self.news.add(notice.text, self._clock.now())

    def remark(self, notice: Notice) -> None:
        """Tell every window and `attach` that is open now."""
        for viewer in self._viewers.all:
            viewer.frontend.notify(notice)

    def alert(
        self,
        session: SessionKey,
        notice: Notice,
        *,
        words: str | None = None,
        rings: bool = False,
        is_marked: bool = False,
    ) -> None:
        """Tell what must not be missed. A program's own `words` stay off the disk.

        `is_marked`: windows show it on the shell's tab, and need not say it as well.
        """
        self.alerted.send(notice, session)
        listeners = [each for each in self._viewers.all if each.is_window or _has(each, session)]
        for viewer in listeners:
            if not (is_marked and viewer.is_window):
                viewer.frontend.notify(notice)
            if rings:
                viewer.frontend.ring()
        if not listeners:
            self.news.add(notice.text, self._clock.now())
        gateway = self._gateways.find(session)
        if gateway and not any(_has(viewer, session) for viewer in listeners):
            text = f"{notice.text} {words}" if words else notice.text
            self.run_notify_command(gateway.caller, text)

    def run_notify_command(self, caller: Caller, text: str) -> None:
        async def run() -> None:
            if problem := await off_loop(_run_notify_command, caller, text):
                self.notify(Notice(problem, Level.WARNING))

        if caller.config.notify_command and text not in self._telling:  # Each window may ask.
            self._telling[text] = task = spawn(run())
            task.add_done_callback(lambda _: self._telling.pop(text))

    @property
    def is_telling(self) -> bool:
        return bool(self._telling)


def _has(viewer: Viewer, session: SessionKey) -> bool:
    return session in viewer.sessions


def _run_notify_command(caller: Caller, text: str) -> str | None:
    """Return what to tell the user if it did not work. It blocks."""
    program, *arguments = caller.config.notify_command
    nowhere = subprocess.DEVNULL
    try:
        subprocess.run(
            [caller.environment.expand(program), *arguments, printable(text)],
            stdin=nowhere,
            stdout=nowhere,
            stderr=nowhere,
            start_new_session=True,
            timeout=_NOTIFY_COMMAND_SECONDS,
            check=True,
            **caller.environment.child_options,
        )
    except (OSError, subprocess.SubprocessError) as error:
        why = getattr(error, "strerror", None) or "it failed or took too long"
        return f"notify_command did not work: {why}."
    return None
