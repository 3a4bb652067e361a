"""A VM's folder in the one form that also names it in the session's next VM."""

from pathlib import PurePosixPath

from agentcore_tui.shell import AttachedShell


def from_home(text: str, home: str | None = None) -> PurePosixPath:
    """Write a path with `~` if it is relative, or is in `home`."""
    path = PurePosixPath(text)
    if home and home != "/" and path.is_relative_to(home):
        return "~" / path.relative_to(home)
    return path if text.startswith("~") else "~" / path


def folder_of_shell(shell: AttachedShell) -> str | None:
    """Return where a shell last said that it was."""
    folder, home = shell.emulator.working_directory, shell.emulator.activity.home
    return str(from_home(folder, home)) if folder and home is not None else None
