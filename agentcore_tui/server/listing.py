"""Describing shells with what only the server knows: terminal text, which stays off the disk."""

from typing import Any

from agentcore_tui.control import describing, replies
from agentcore_tui.model import ShellKey
from agentcore_tui.workspace.core import Core


def held_shells(core: Core) -> replies.HeldShellList:
    keys = (shell.key for shell in core.shells.all_held)
    return replies.HeldShellList([describe(core, key) for key in keys if core.roster.shell(key)])


def describe(core: Core, key: ShellKey) -> replies.ShellInfo:
    roster = core.roster
    info = describing.describe_shell(roster.slots(key.session), roster.require_shell(key))
    if not (shell := core.shells.find(key)):
        return info
    live: dict[str, Any] = {
        "command": (shell.emulator.activity.command or None) if shell.phase.is_active else None,
        "cwd": shell.emulator.working_directory,
        "last_status": shell.emulator.activity.last_status,
    }
    if core.shells.is_open(key):
        marks = core.shells.marks_of(shell)
        live |= {"attention": marks.attention, "question": marks.question and marks.question.text}
    return replies.ShellInfo(**info.as_dict() | live)
