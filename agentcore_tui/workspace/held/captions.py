"""What an unnamed shell is called: its running command, or else its folder."""

import re
from functools import lru_cache

from agentcore_tui.terminal import Emulator

_BETWEEN_COMMANDS = re.compile(r"&&|\|\||[;\n|]")
_BEFORE_PROGRAM = re.compile(r"\w+=.*|-.*|[!({]|sudo|time|env|exec|nohup|nice|command")
_PREPARATIONS = ("cd", "pushd", "export", "source", ".", "set", "clear")
_LONGEST_PATH = 20


def caption(emulator: Emulator, *, shows_outcome: bool) -> str | None:
    """Return None for a shell that does not report its commands.

    While it `shows_outcome`, it keeps the name of the command that the mark is about.
    """
    activity, folder = emulator.activity, emulator.working_directory
    if command := activity.command or (shows_outcome and activity.last_command):
        return program_of(command)
    return _short_path(folder, activity.home) if folder and activity.home is not None else None


@lru_cache(maxsize=256)
def program_of(command: str) -> str:
    """The name of the program that a command line is about: `make`, of `cd app && make -j4`."""
    programs = []
    for part in _BETWEEN_COMMANDS.split(command):
        words = (word for word in part.split() if not _BEFORE_PROGRAM.fullmatch(word))
        if program := next(words, "").strip("(){}'\"").rpartition("/")[2]:
            programs.append(program)
    main = (program for program in programs if program not in _PREPARATIONS)
    return next(main, programs[0] if programs else command.split()[0])


def _short_path(folder: str, home: str) -> str:
    home = home.rstrip("/")
    if home and f"{folder}/".startswith(f"{home}/"):
        folder = f"~{folder[len(home) :]}"
    is_short = len(folder) <= _LONGEST_PATH or folder.count("/") < 2
    return folder if is_short else f"…/{folder.rpartition('/')[2]}"
