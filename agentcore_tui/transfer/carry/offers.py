"""Offering once to carry a session, when a window's shell works in a folder that would be lost."""

from pathlib import PurePosixPath

from agentcore_tui.model import SessionKey, SessionRecord
from agentcore_tui.shell import AttachedShell
from agentcore_tui.transfer.carry.carrying import Carrying
from agentcore_tui.transfer.vm_names import folder_of_shell
from agentcore_tui.workspace.core import Core
from agentcore_tui.workspace.held.captions import program_of

_OFFER_SECONDS = 120.0
_NO_PROJECT = "~", "/", "/tmp", "/home", "/opt", "/mnt"
_THE_SYSTEMS = "/bin", "/dev", "/etc", "/lib", "/proc", "/run", "/sys", "/usr", "/var/log"
_ONLY_LOOKING = "cd", "pushd", "ls", "pwd", "clear"


class Offers:
    def __init__(self, core: Core, carrying: Carrying) -> None:
        self._core = core
        self._carrying = carrying
        self._open: dict[SessionKey, tuple[str, float]] = {}
        core.monitor.ticked.connect(self._review)

    def folder_for(self, session: SessionKey) -> str | None:
        """Return the folder that is on offer just now."""
        folder, until = self._open.get(session, (None, 0))
        if not folder or self._core.clock.monotonic() >= until:
            return None
        # A set-up may carry a folder that was never made, and then the work is still at risk.
        carried = self._carrying.carried_folders(session)
        is_carried = any(map(PurePosixPath(folder).is_relative_to, carried))
        return None if is_carried or self._carrying.has_copies(session) else folder

    def _review(self) -> None:
        core = self._core
        for key in filter(None, (window.in_front for window in core.viewers.windows)):
            session, shell = core.roster.sessions.get(key.session), core.shells.find(key)
            if not (session and shell) or session.carry_offered:
                continue
            if folder := _at_risk(shell, session):
                self._open[key.session] = folder, core.clock.monotonic() + _OFFER_SECONDS
                core.roster.carry_was_offered(key.session)


def _at_risk(shell: AttachedShell, session: SessionRecord) -> str | None:
    activity, folder = shell.emulator.activity, folder_of_shell(shell)
    command = activity.command or activity.last_command
    if not (folder and command) or folder in _NO_PROJECT or program_of(command) in _ONLY_LOOKING:
        return None
    mounts = session.storage.mounts if session.storage else ()
    is_safe = any(map(PurePosixPath(folder).is_relative_to, (*_THE_SYSTEMS, *mounts)))
    return None if is_safe else folder
