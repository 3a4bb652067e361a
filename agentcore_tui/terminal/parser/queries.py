"""Answers to the questions that programs ask. None repeats text that a program supplied."""

from pyte.modes import DECOM

from agentcore_tui.terminal.cells import sgr
from agentcore_tui.terminal.cells.pen import unpack
from agentcore_tui.terminal.screen.screen import Screen
from agentcore_tui.version import VERSION

_REPORT_SIZE, _SAVE_TITLE, _RESTORE_TITLE = 18, 22, 23
_ICON_NAME_ONLY = 1
_REPORT_THEME = 996
_MODE_STATES = {None: 0, True: 1, False: 2}


def primary_attributes(screen: Screen, request: int = 0) -> None:
    if not request:
        screen.events.reply("\x1b[?62;22c")  # A VT220 with colour.


def secondary_attributes(screen: Screen, request: int = 0) -> None:
    if not request:
        # vim reads the version as xterm's patch number, and uses SGR mouse reports from 277.
        screen.events.reply("\x1b[>1;277;0c")


def tertiary_attributes(screen: Screen, request: int = 0) -> None:
    if not request:
        screen.events.reply("\x1bP!|00000000\x1b\\")


def version(screen: Screen, request: int = 0) -> None:
    if not request:
        screen.events.reply(f"\x1bP>|agentcore-tui({VERSION})\x1b\\")


def device_status(screen: Screen, request: int = 0) -> None:
    if request == 5:
        screen.events.reply("\x1b[0n")
    elif request == 6:
        screen.events.reply(f"\x1b[{_cursor_position(screen)}R")


def private_device_status(screen: Screen, request: int = 0) -> None:
    if request == 6:
        screen.events.reply(f"\x1b[?{_cursor_position(screen)}R")
    elif request == _REPORT_THEME:
        screen.events.reply(screen.colors.theme_report)


def _cursor_position(screen: Screen) -> str:
    origin = screen.margins.top if DECOM in screen.mode else 0
    return f"{max(screen.cursor.y - origin, 0) + 1};{screen.column + 1}"


def ansi_mode(screen: Screen, number: int = 0) -> None:
    screen.events.reply(f"\x1b[{number};{_MODE_STATES[screen.ansi_mode(number)]}$y")


def private_mode(screen: Screen, number: int = 0) -> None:
    screen.events.reply(f"\x1b[?{number};{_MODE_STATES[screen.private_mode(number)]}$y")


def kitty_flags(screen: Screen, flags: int | None = None) -> None:
    # With a number it is our own reply echoed back, and answering that would never end.
    if flags is None:
        in_force = screen.shown.kitty_flags.current if screen.kitty_supported else 0
        screen.events.reply(f"\x1b[?{in_force}u")


def key_modifier_option(screen: Screen, resource: int = 0) -> None:
    if resource == 4:
        screen.events.reply(f"\x1b[>4;{screen.modify_other_keys}m")


def window_operation(screen: Screen, operation: int = 0, argument: int = 0) -> None:
    if operation == _REPORT_SIZE:
        screen.events.reply(f"\x1b[8;{screen.lines};{screen.columns}t")
    elif operation == _SAVE_TITLE and argument != _ICON_NAME_ONLY:
        screen.save_title()
    elif operation == _RESTORE_TITLE and argument != _ICON_NAME_ONLY:
        screen.restore_title()


def device_control(screen: Screen, payload: str) -> None:
    """DECRQSS. Other device control strings are ignored.

    That includes XTGETTCAP: vim sends more for each refusal, and if it quits meanwhile, the
    answers land on the shell's command line.
    """
    if payload.startswith("$q"):
        setting = {
            "m": f"{sgr.describe(unpack(screen.pen))}m",
            "r": f"{screen.margins.top + 1};{screen.margins.bottom + 1}r",
            " q": f"{screen.cursor_shape} q",
        }.get(payload[2:])
        screen.events.reply(f"\x1bP1$r{setting}\x1b\\" if setting else "\x1bP0$r\x1b\\")
