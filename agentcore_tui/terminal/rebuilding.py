"""The escape sequences that turn a new screen into a copy of another of the same size."""

from collections.abc import Iterable, Iterator
from itertools import chain

from agentcore_tui.terminal import modes
from agentcore_tui.terminal.cells.rows import Position
from agentcore_tui.terminal.history.page import Sheet
from agentcore_tui.terminal.redrawing import Redrawing
from agentcore_tui.terminal.screen.charsets import DEFAULT_CHARSETS, Charsets
from agentcore_tui.terminal.screen.screen import ANSI_MODES, SWITCHES, Buffer, SavedCursor, Screen

_LOCKING_SHIFTS = "\x0f", "\x0e", "\x1bn", "\x1bo"
_SINGLE_SHIFTS = {None: "", 2: "\x1bN", 3: "\x1bO"}


def rebuilding(screen: Screen, scrollback: Iterable[Sheet]) -> Iterator[str]:
    """Modes come last, since most of them would change how the text is drawn."""
    redrawing = Redrawing(screen, screen.columns)
    yield from _saved_modes(screen)
    yield from _buffer(screen, screen.main_buffer, scrollback, redrawing)
    yield _private_mode(modes.ALTERNATE_SCREEN, True)
    yield from _buffer(screen, screen.alternate_buffer, (), redrawing)
    yield _private_mode(modes.ALTERNATE_SCREEN, screen.alternate)
    yield from _labels(screen)
    yield "\x1b[3g"
    yield from (f"\x1b[{x + 1}G\x1bH" for x in sorted(screen.tabstops) if x < screen.columns)
    yield from _modes(screen)
    top, bottom = screen.margins
    is_origin_mode = bool(screen.private_mode(modes.ORIGIN))
    yield f"\x1b[{top + 1};{bottom + 1}r" + _private_mode(modes.ORIGIN, is_origin_mode)
    origin = top if is_origin_mode else 0
    yield _move((max(screen.cursor.y - origin, 0), screen.column))
    yield redrawing.pen_change(0, screen.pen) + _charsets(screen.charsets)


def _saved_modes(screen: Screen) -> Iterator[str]:
    for number, on in sorted(screen.saved_modes.items()):
        yield f"{_private_mode(number, on)}\x1b[?{number}s{_private_mode(number, False)}"
    yield _private_mode(modes.AUTOWRAP, True)


def _buffer(
    screen: Screen, buffer: Buffer, above: Iterable[Sheet], redrawing: Redrawing
) -> Iterator[str]:
    if buffer.saved_cursor != SavedCursor():
        position, pen, charsets, is_origin_mode = buffer.saved_cursor
        yield _private_mode(modes.ORIGIN, is_origin_mode) + _move(position)
        yield f"{redrawing.pen_change(0, pen)}{_charsets(charsets)}\x1b7\x1b[m"
        yield _private_mode(modes.ORIGIN, False) + _charsets(DEFAULT_CHARSETS)
        yield " \r\x1b[K"  # Only a character ends a single shift.
    yield _move((0, 0))
    yield from redrawing.rows(chain(above, [(buffer.rows, screen.code_table)]))
    lowest, *pushed = buffer.kitty_flags.stack
    yield f"\x1b[={lowest}u" + "".join(f"\x1b[>{flags}u" for flags in pushed)


def _labels(screen: Screen) -> Iterator[str]:
    for title in screen.saved_titles:
        yield f"\x1b]2;{title}\x1b\\\x1b[22t"
    yield f"\x1b]2;{screen.title}\x1b\\"
    if screen.working_directory is not None:
        yield f"\x1b]7;file://{screen.working_directory.replace('%', '%25')}\x1b\\"


def _modes(screen: Screen) -> Iterator[str]:
    for number in sorted(SWITCHES):
        yield _private_mode(number, bool(screen.private_mode(number)))
    yield from (f"\x1b[{number}h" for number in ANSI_MODES if screen.ansi_mode(number))
    numbered = modes.InputModes(
        mouse_tracking=screen.mouse_tracking,
        mouse_encoding=screen.mouse_encoding,
        modify_other_keys=screen.modify_other_keys,
        cursor_shape=screen.cursor_shape,
    )
    yield modes.set_modes_sequence(numbered).decode()


def _charsets(charsets: Charsets) -> str:
    slots = zip("()*+", charsets.designated, strict=True)
    designations = "".join(f"\x1b{slot}{name}" for slot, name in slots)
    return designations + _LOCKING_SHIFTS[charsets.active] + _SINGLE_SHIFTS[charsets.single_shift]


def _private_mode(number: int, on: bool) -> str:
    return f"\x1b[?{number}{'h' if on else 'l'}"


def _move(position: Position) -> str:
    return f"\x1b[{position[0] + 1};{position[1] + 1}H"
