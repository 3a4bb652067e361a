"""An emulator's whole state as bytes, for another process that runs the same code.

It is a pickle, so it must come only from the user's own processes, and is never stored.
"""

import io
import pickle

from agentcore_tui.terminal.cells.rows import BLANK_ROW
from agentcore_tui.terminal.parser.parser import Parser
from agentcore_tui.terminal.screen.charsets import DEFAULT_CHARSETS
from agentcore_tui.terminal.screen.safeguard import Safeguard
from agentcore_tui.terminal.screen.screen import Screen

# These describe the user's terminal and settings, and not what the program has done.
_OWN = "kitty_supported", "colors"


def _known_by_identity(screen: Screen) -> tuple[object, ...]:
    return screen, BLANK_ROW, DEFAULT_CHARSETS


def dump(screen: Screen, parser: Parser, safeguard: Safeguard) -> bytes:
    numbers = {id(each): number for number, each in enumerate(_known_by_identity(screen))}

    class Pickler(pickle.Pickler):
        def persistent_id(self, obj: object) -> int | None:
            return numbers.get(id(obj))

    # pyte's own buffer is unused.
    state = {name: value for name, value in vars(screen).items() if name not in (*_OWN, "buffer")}
    file = io.BytesIO()
    Pickler(file).dump((state, parser.unfinished, vars(safeguard)))
    return file.getvalue()


def load(data: bytes, screen: Screen, parser: Parser, safeguard: Safeguard) -> None:
    """In place, so that the screen's readers carry on."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, pid: int) -> object:
            return _known_by_identity(screen)[pid]

    limit = screen.scrollback.limit
    state, parser.unfinished, guarded = Unpickler(io.BytesIO(data)).load()
    vars(screen).update(state)
    vars(safeguard).update(guarded)
    screen.scrollback.raise_limit(limit)
