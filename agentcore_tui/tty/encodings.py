"""Turning keys that were encoded for one program into what another expects."""

import re
import sys
from typing import NamedTuple, Protocol

_SHIFT, _ALT, _CTRL, _LOCKS = 1, 2, 4, 0b11000000
_PRESS, _RELEASE = 1, 3
_EVENTS, _ALL_KEYS = 2, 8
_TAB, _ENTER, _ESCAPE, _BACKSPACE = 9, 13, 27, 127
_KITTY_KEYS = range(57344, 63744)
_KITTY_KEYPAD = dict(zip(range(57399, 57416), "0123456789./*-+\r=", strict=True))
_APPLICATION_KEYPAD = dict(zip("pqrstuvwxynojmkMX", "0123456789./*-+\r=", strict=True))

# The keys besides letters with which a terminal makes a control character, by the usual one.
_CONTROL_ALIASES = dict(zip("2345678/?", "@[\\]^_\x7f_\x7f", strict=True))

_SEQUENCE = re.compile(r"\x1b[\[O]([\d:;]{0,60})([A-Za-z~])")


class KeyModes(Protocol):
    @property
    def application_cursor(self) -> bool: ...
    @property
    def application_keypad(self) -> bool: ...
    @property
    def kitty_flags(self) -> int: ...
    @property
    def modify_other_keys(self) -> int: ...


class _Stroke(NamedTuple):
    code: int
    """A character without its Shift, or the number in a function key's sequence."""
    final: str = "u"
    modifiers: int = 0
    event: int = _PRESS
    text: str = ""


def translate(raw: bytes, source: KeyModes, target: KeyModes) -> bytes:
    """Re-encode input from one set of key modes to another.

    `raw` is one sequence, or a run of text. A key that `target` has no code for is dropped.
    """
    if _how(source) == _how(target):
        return raw
    strokes = _read(raw.decode(errors="surrogateescape"))
    if strokes is None:
        return raw
    return "".join(_write(each, target) for each in strokes).encode(errors="surrogateescape")


def _how(modes: KeyModes) -> tuple[object, ...]:
    cursor, keypad = modes.application_cursor, modes.application_keypad
    return cursor, keypad, modes.kitty_flags, modes.modify_other_keys


def _read(text: str) -> list[_Stroke] | None:
    if sequence := _SEQUENCE.fullmatch(text):
        if text[1] == "O" and sequence[2] in _APPLICATION_KEYPAD:
            return [_plain(_APPLICATION_KEYPAD[sequence[2]])]
        return _read_sequence(sequence[1], sequence[2])
    if len(text) > 1 and text[0] == "\x1b":
        keys = _read(text[1:]) if len(text) == 2 or text[1] == "\x1b" else None
        return keys and [key._replace(modifiers=key.modifiers | _ALT) for key in keys]
    return list(map(_plain, text))


def _plain(character: str) -> _Stroke:
    code = ord(character)
    if code in (_TAB, _ENTER, _ESCAPE, _BACKSPACE):
        return _Stroke(code)
    if code < 32:
        return _Stroke(ord(chr(code + 64).lower()) if code else 32, modifiers=_CTRL)
    return _Stroke(ord(character.lower()[0]), "u", _SHIFT * character.isupper(), text=character)


def _read_sequence(parameters: str, final: str) -> list[_Stroke] | None:
    fields = [[int(n or 0) for n in field.split(":")] for field in f"{parameters};;".split(";")]
    codes, (modifiers, *event), last = fields[:3]
    modifiers, happened = max(modifiers - 1, 0) & ~_LOCKS, (*event, _PRESS)[0]
    if max(*codes, *last) > sys.maxunicode or any(0xD800 <= n < 0xE000 for n in codes + last):
        return None
    if final == "Z":
        return [_Stroke(_TAB, modifiers=_SHIFT)]
    if final == "~" and codes[0] == _ESCAPE:
        key = _plain(chr(last[0]))
        return [key._replace(modifiers=key.modifiers | modifiers)]
    if final != "u":
        return [_Stroke(codes[0] or 1, final, modifiers, happened)]
    code = ord(_KITTY_KEYPAD.get(codes[0], chr(codes[0])))
    if modifiers & _CTRL and any(codes[2:3]):
        code = codes[2]  # The key's letter in the Latin layout.
    text = _plain(chr(code)).text if code not in _KITTY_KEYS else ""
    if modifiers & _SHIFT:
        text = chr(codes[1]) if any(codes[1:2]) else text.upper()
    return [
        _Stroke(code, final, modifiers, happened, "".join(map(chr, filter(None, last))) or text)
    ]


def _write(key: _Stroke, modes: KeyModes) -> str:
    flags = modes.kitty_flags
    if key.event == _RELEASE and not flags & _EVENTS:
        return ""
    event = f":{key.event}" if flags & _EVENTS and key.event != _PRESS else ""
    modifiers = f";{key.modifiers + 1}{event}" if key.modifiers or event else ""
    if key.final == "R" and flags:  # F3, which would look like a report of the cursor.
        return f"\x1b[13{modifiers}~"
    if key.final not in "u~":
        is_ss3 = not (modifiers or flags) and (modes.application_cursor or key.final in "PQRS")
        return f"\x1bO{key.final}" if is_ss3 else f"\x1b[{modifiers and 1}{modifiers}{key.final}"
    is_text = bool(key.text) and not key.modifiers & ~_SHIFT
    is_bare = key.code in (_TAB, _ENTER, _BACKSPACE) and not key.modifiers
    if key.final == "~" or flags & _ALL_KEYS or (flags and not (is_text or is_bare)):
        return f"\x1b[{key.code}{modifiers}{key.final}"
    if key.event == _RELEASE or key.code in _KITTY_KEYS or key.modifiers & ~(_SHIFT | _ALT | _CTRL):
        return ""
    is_back_tab = (key.code, key.modifiers) == (_TAB, _SHIFT)
    if modes.modify_other_keys >= 2 and key.modifiers and not (is_text or is_back_tab):
        return f"\x1b[27{modifiers};{ord((key.text or chr(key.code))[0])}~"
    if is_back_tab:
        return "\x1b[Z"
    return "\x1b" + _legacy(key) if key.modifiers & _ALT else _legacy(key)


def _legacy(key: _Stroke) -> str:
    character = chr(key.code)
    control = _CONTROL_ALIASES.get(character, character)
    if key.modifiers & _CTRL and re.fullmatch(r"[a-z@\[\\\]^_ \x7f]", control):
        return control if control == "\x7f" else chr(ord(control) & 0x1F)
    return key.text or character
