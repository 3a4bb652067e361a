"""Naming a key, in whichever of the legacy, modifyOtherKeys and kitty encodings it came."""

import re
import sys
from collections.abc import Container
from dataclasses import dataclass, field, replace

from agentcore_tui.errors import UserError
from agentcore_tui.text import printable
from agentcore_tui.tty.positions import on_us_layout


@dataclass(frozen=True)
class Key:
    name: str
    """Such as `a`, `N`, `enter` or `ctrl+]`; empty for one that has no use here."""
    released: bool = False
    position: str = field(default="", compare=False)
    """The name by position, if the terminal has reported that."""

    @property
    def text(self) -> str:
        return self.name if len(self.name) == 1 else ""

    @property
    def by_position(self) -> "Key":
        """The key as a command: `с` on a Russian layout is `c`."""
        return replace(self, name=self.position or on_us_layout(self.name)) if self.text else self


_BY_CODE = {
    **dict.fromkeys((8, 127), "backspace"),
    9: "tab",
    27: "escape",
    # Enter typed before the terminal is raw arrives as a line feed.
    **dict.fromkeys((13, 10, 57414), "enter"),
}
_BY_LETTER = {
    "A": "up",
    "B": "down",
    "C": "right",
    "D": "left",
    "H": "home",
    "F": "end",
    "P": "f1",
    "Q": "f2",
    "R": "f3",
    "S": "f4",
    "M": "enter",
    "Z": "shift+tab",
}
_BY_NUMBER = {
    1: "home",
    3: "delete",
    4: "end",
    5: "pageup",
    6: "pagedown",
    7: "home",
    8: "end",
    **{
        number: f"f{index}"
        for index, number in enumerate((11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24), 1)
    },
}
_KITTY_FUNCTION_KEYS = range(57344, 63744)
_SHIFT, _ALT, _CTRL, _OTHER_MODIFIERS = 1, 2, 4, 0b111000
_RELEASE = 3

_SEQUENCE = re.compile(r"\x1b(?:\[|O)(?P<fields>[\d:;]*)(?P<final>[A-Zu~])")


def encode_key(name: str, *, application_cursor: bool) -> bytes | None:
    """What a plain xterm sends for a key such as `enter`, `up`, `ctrl+c` or `alt+x`."""
    if name.startswith("alt+"):
        rest = encode_key(name.removeprefix("alt+"), application_cursor=application_cursor)
        return rest and b"\x1b" + rest
    if control := re.fullmatch(r"ctrl\+([a-z\\\[\]^_@]|space)", name):
        return bytes([ord(control[1].replace("space", "@")) & 0x1F])
    simple = {"enter": "\r", "tab": "\t", "escape": "\x1b", "backspace": "\x7f", "space": " "}
    if name in simple or len(name) == 1:
        return simple.get(name, name).encode(errors="replace")
    for letter, known in _BY_LETTER.items():
        if known == name:
            is_ss3 = letter in "PQRS" or (application_cursor and letter != "Z")
            return f"\x1b{'O' if is_ss3 else '['}{letter}".encode()
    return next((b"\x1b[%d~" % code for code, known in _BY_NUMBER.items() if known == name), None)


def name_key(raw: bytes) -> Key:
    """Name one keystroke."""
    text = raw.decode(errors="replace")
    if len(text) == 1:
        code = ord(text)
        if code < 32 and code not in _BY_CODE:
            return Key("ctrl+space" if code == 0 else f"ctrl+{chr(code + 64).lower()}")
        return Key(_BY_CODE.get(code, text))
    match = _SEQUENCE.fullmatch(text)
    if not match:
        is_alt = text.startswith("\x1b") and (len(text) == 2 or _SEQUENCE.fullmatch(text, 1))
        name = name_key(raw[1:]).name if is_alt else ""
        return Key(name and re.sub(r"^(ctrl\+)?", r"\1alt+", name, count=1))
    fields = [
        [int(number or 0) for number in part.split(":")]
        for part in (match["fields"] + ";;").split(";")
    ]
    codes, (modifiers, *event), last = fields[:3]
    modifiers = max(modifiers - 1, 0)
    if match["final"] == "u":
        name = _name_character(codes, modifiers)
    elif match["final"] != "~":
        name = _with_modifiers(_BY_LETTER.get(match["final"], ""), modifiers)
    elif codes[0] == 27:
        name = _name_character(last, modifiers)
    else:
        name = _with_modifiers(_BY_NUMBER.get(codes[0], ""), modifiers)
    position = ""
    if len(name) == 1 and any(codes[2:3]) and match["final"] == "u":
        position = on_us_layout(name, chr(codes[2]), is_shifted=bool(modifiers & _SHIFT))
    return Key(name, event == [_RELEASE], position)


def _name_character(codes: list[int], modifiers: int) -> str:
    code, shifted, position = (*codes, 0, 0)[:3]
    if code in _BY_CODE:
        return _with_modifiers(_BY_CODE[code], modifiers)
    if code < 32 or code in _KITTY_FUNCTION_KEYS or max(codes) > sys.maxunicode:
        return ""
    if modifiers & (_CTRL | _ALT | _OTHER_MODIFIERS):
        name = chr(position) if position else on_us_layout(chr(code))
        return _with_modifiers("space" if code == 32 else name, modifiers)
    if modifiers & _SHIFT:
        return chr(shifted) if shifted else chr(code).upper()
    return chr(code)


def _with_modifiers(name: str, modifiers: int) -> str:
    if not name or modifiers & _OTHER_MODIFIERS:
        return ""
    held = ((_CTRL, "ctrl+"), (_ALT, "alt+"), (_SHIFT, "shift+"))
    return "".join(prefix for bit, prefix in held if modifiers & bit) + name


def first_keystroke(raw: bytes, prefix: Container[str] = ()) -> tuple[bytes, bytes]:
    """Split a `Keys` token into its first keystroke and the rest.

    Esc with a `prefix` key right behind it is those two keys, and not one with Alt.
    """
    if raw.startswith(b"\x1b"):
        return (raw[:1], raw[1:]) if name_key(raw[1:]).name in prefix else (raw, b"")
    first = raw[:4].decode(errors="surrogateescape")[0].encode(errors="surrogateescape")
    return first, raw[len(first) :]


def key_label(name: str) -> str:
    """How a key is written for the user: `Ctrl+]`, `F12`, `Space`, `d`."""
    special = {" ": "Space", "escape": "Esc", "pageup": "PgUp", "pagedown": "PgDn"}
    return special.get(name) or (name if len(name) == 1 else name.title())


_OTHER_NAMES = {
    "esc": "escape",
    "return": "enter",
    "del": "delete",
    "pgup": "pageup",
    "pgdn": "pagedown",
}


def parse_key_name(given: str) -> str:
    """Return the name that `encode_key` takes for a key as people write it, such as `C-c`."""
    name = given if len(given) == 1 else "".join(given.lower().split())
    name = re.sub(r"^(control|ctrl|c)[+-](?=.)|^\^(?=.)", "ctrl+", name)
    name = re.sub(r"^(alt|meta|m)[+-](?=.)", "alt+", _OTHER_NAMES.get(name, name))
    if encode_key(name, application_cursor=False) is None:
        raise UserError(
            f"'{printable(given)}' is not a key. Use one such as enter, escape, tab, backspace, "
            "up, pagedown, f5, ctrl+c or alt+b."
        )
    return name
