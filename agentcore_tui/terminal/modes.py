"""The modes that decide what a terminal sends for keys, the mouse and a paste."""

import json
import re
from dataclasses import asdict, dataclass, fields

APPLICATION_CURSOR = 1
COLUMNS_132 = 3
REVERSE_VIDEO = 5
ORIGIN = 6
AUTOWRAP = 7
CURSOR_VISIBLE = 25
ALLOW_COLUMNS_132 = 40
REVERSE_WRAP = 45
ALTERNATE_SCREEN = 47
APPLICATION_KEYPAD = 66
FOCUS_REPORTS = 1004
ALTERNATE_SCROLL = 1007
EXTENDED_REVERSE_WRAP = 1045
ALTERNATE_SCREEN_CLEARED_ON_EXIT = 1047
SAVE_CURSOR = 1048
ALTERNATE_SCREEN_WITH_CURSOR = 1049
BRACKETED_PASTE = 2004
SYNCHRONIZED_OUTPUT = 2026
THEME_REPORTS = 2031

MOUSE_PRESSES, MOUSE_CLICKS, MOUSE_DRAGS, MOUSE_MOTION = MOUSE_TRACKING = (9, 1000, 1002, 1003)
MOUSE_UTF8, MOUSE_SGR, MOUSE_URXVT = MOUSE_ENCODINGS = (1005, 1006, 1015)

ALL_KITTY_FLAGS = 0b11111
CURSOR_SHAPES = range(7)
MODIFY_OTHER_KEYS_LEVELS = range(4)

_VALID_NUMBERS = {
    "mouse_tracking": (0, *MOUSE_TRACKING),
    "mouse_encoding": (0, *MOUSE_ENCODINGS),
    "kitty_flags": range(ALL_KITTY_FLAGS + 1),
    "modify_other_keys": MODIFY_OTHER_KEYS_LEVELS,
    "cursor_shape": CURSOR_SHAPES,
}


@dataclass(frozen=True, slots=True)
class InputModes:
    application_cursor: bool = False
    application_keypad: bool = False
    bracketed_paste: bool = False
    focus_reports: bool = False
    mouse_tracking: int = 0
    mouse_encoding: int = 0
    alternate_scroll: bool = True
    kitty_flags: int = 0
    modify_other_keys: int = 0
    alternate_screen: bool = False
    cursor_visible: bool = True
    cursor_shape: int = 0
    theme_reports: bool = False

    def to_json(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> "InputModes":
        """Parse saved modes. Whatever is missing, unknown or damaged takes its default."""
        try:
            stored = json.loads(text)
        except ValueError:
            return cls()
        if not isinstance(stored, dict):
            return cls()
        return cls(
            **{
                field.name: stored[field.name]
                for field in fields(cls)
                if type(stored.get(field.name)) is type(field.default)
                and stored[field.name] in _VALID_NUMBERS.get(field.name, (False, True))
            }
        )


def set_modes_sequence(modes: InputModes) -> bytes:
    """Return the sequences that take a terminal from its default modes to `modes`."""
    steps = (
        # First, because each screen has kitty flags of its own.
        (modes.alternate_screen, f"[?{ALTERNATE_SCREEN_WITH_CURSOR}h"),
        (modes.application_cursor, f"[?{APPLICATION_CURSOR}h"),
        (modes.application_keypad, "="),
        (modes.bracketed_paste, f"[?{BRACKETED_PASTE}h"),
        (modes.focus_reports, f"[?{FOCUS_REPORTS}h"),
        (modes.theme_reports, f"[?{THEME_REPORTS}h"),
        (modes.mouse_tracking, f"[?{modes.mouse_tracking}h"),
        (modes.mouse_encoding, f"[?{modes.mouse_encoding}h"),
        (not modes.alternate_scroll, f"[?{ALTERNATE_SCROLL}l"),
        (modes.kitty_flags, f"[>{modes.kitty_flags}u"),
        (modes.modify_other_keys, f"[>4;{modes.modify_other_keys}m"),
        (not modes.cursor_visible, f"[?{CURSOR_VISIBLE}l"),
        (modes.cursor_shape, f"[{modes.cursor_shape} q"),
    )
    return "".join(f"\x1b{sequence}" for wanted, sequence in steps if wanted).encode()


_MODES_TO_TURN_OFF = (
    SYNCHRONIZED_OUTPUT,
    APPLICATION_CURSOR,
    REVERSE_VIDEO,
    REVERSE_WRAP,
    *MOUSE_TRACKING,
    *MOUSE_ENCODINGS,
    1016,  # Mouse positions in pixels.
    FOCUS_REPORTS,
    BRACKETED_PASTE,
    THEME_REPORTS,
    2048,  # Reports of a change of size.
)
_POP_ALL_KITTY_FLAGS = "\x1b[<99u"

_KEYBOARD_CHANGE = re.compile(
    rb"\x1b\[(?:(?P<kitty>[>=][\d;]*u)|(?P<other_keys>>4;0*[1-9]m)"
    rb"|\?(?:\d*;)*%d(?:;\d*)*(?P<scroll>[hl]))" % ALTERNATE_SCROLL
)


def _reset_sequence(*, kitty: bool, other_keys: bool, scroll: str) -> bytes:
    """Build the reset. `scroll` is `h` or `l` for mode 1007, or empty to leave that alone."""
    pop_kitty_flags = _POP_ALL_KITTY_FLAGS if kitty else ""
    steps = (
        "\x18",  # CAN ends a sequence that was cut short.
        *(f"\x1b[?{mode}l" for mode in _MODES_TO_TURN_OFF),
        pop_kitty_flags,
        # Not 1049, which moves the cursor even when the main screen is already showing.
        f"\x1b[?{ALTERNATE_SCREEN}l",
        pop_kitty_flags,
        "\x1b[>4m" if other_keys else "",
        "\x1b>\x1b[4l\x1b[20l",
        # Resetting the margins homes the cursor. Only a soft reset ends origin mode without that.
        "\x1b7\x1b[?69l\x1b[r\x1b8\x1b[!p",
        scroll and f"\x1b[?{ALTERNATE_SCROLL}{scroll}",
        f"\x1b[?{AUTOWRAP}h\x1b[?{CURSOR_VISIBLE}h\x1b[0 q",
        "\x1b(B\x1b)B\x0f\x1b[0m\x1b]8;;\x1b\\",
    )
    return "".join(steps).encode()


RESET_MODES = _reset_sequence(kitty=True, other_keys=True, scroll="h")


class ModeWatch:
    """Follows what a real terminal is sent, to reset only the keyboard modes that were set.

    A terminal without them may print their resets, and mode 1007 has no common default.
    """

    def __init__(self) -> None:
        self._kitty = self._other_keys = False
        self._scroll_undo = ""

    def note(self, output: bytes) -> None:
        """Record the modes that `output` sets. It must not end inside a control sequence."""
        for change in _KEYBOARD_CHANGE.finditer(output):
            self._kitty |= bool(change["kitty"])
            self._other_keys |= bool(change["other_keys"])
            if scroll := (change["scroll"] or b"").decode():
                is_undone = scroll == self._scroll_undo
                self._scroll_undo = "" if is_undone else "l" if scroll == "h" else "h"

    @property
    def scroll_sequence(self) -> bytes:
        """Return what restores mode 1007 after a reset. `InputModes` cannot tell on from unset."""
        return f"\x1b[?{ALTERNATE_SCROLL}h".encode() if self._scroll_undo == "l" else b""

    def reset_sequence(self, *, alternate_screen: bool) -> bytes:
        """Return `RESET_MODES` without the modes never set, leaving the `alternate_screen` too."""
        # Each screen has kitty flags of its own.
        leave = _POP_ALL_KITTY_FLAGS * self._kitty + f"\x1b[?{ALTERNATE_SCREEN_WITH_CURSOR}l"
        return leave.encode() * alternate_screen + _reset_sequence(
            kitty=self._kitty, other_keys=self._other_keys, scroll=self._scroll_undo
        )
