"""Keys for one program, as another expects them."""

import itertools

import pytest

from agentcore_tui.terminal import InputModes
from agentcore_tui.tty.encodings import translate

MODES = (
    InputModes(),
    InputModes(application_cursor=True, modify_other_keys=2),
    InputModes(kitty_flags=1),
    InputModes(kitty_flags=0b1011),
)
# Each row is one key, in those modes.
KEYS = {
    "up": ("\x1b[A", "\x1bOA", "\x1b[A", "\x1b[A"),
    "ctrl+left": ("\x1b[1;5D",) * 4,
    "delete": ("\x1b[3~",) * 4,
    "a": ("a", "a", "a", "\x1b[97u"),
    "A": ("A", "A", "A", "\x1b[97;2u"),
    "enter": ("\r", "\r", "\r", "\x1b[13u"),
    "escape": ("\x1b", "\x1b", "\x1b[27u", "\x1b[27u"),
    "ctrl+c": ("\x03", "\x1b[27;5;99~", "\x1b[99;5u", "\x1b[99;5u"),
    "alt+b": ("\x1bb", "\x1b[27;3;98~", "\x1b[98;3u", "\x1b[98;3u"),
    "shift+tab": ("\x1b[Z", "\x1b[Z", "\x1b[9;2u", "\x1b[9;2u"),
}


@pytest.mark.parametrize("name", KEYS)
def test_a_key_goes_from_any_encoding_to_any_other(name):
    for (source, typed), (target, wanted) in itertools.product(
        zip(MODES, KEYS[name], strict=True), repeat=2
    ):
        assert translate(typed.encode(), source, target) == wanted.encode(), (source, target)


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("\x1b[13;2u", "\r"),
        ("\x1b[97;1:3u", ""),
        ("\x1b[97;1:2u", "a"),
        ("\x1b[57441;2u", ""),
        ("\x1b[49:33;2u", "!"),
        ("\x1b[57400u", "1"),
        ("\x1bOq", "1"),
        ("\x1b[1089::99;5u", "\x03"),
        ("\x1b[99;9u", ""),
        ("\x1b[47;5u", "\x1f"),
        ("\x1b[50;5u", "\0"),
        ("\x1b[9999999u", "\x1b[9999999u"),
        ("İß日本\udcff", "İß日本\udcff"),
    ],
)
def test_what_a_plain_program_gets(typed, plain):
    typed, plain = (text.encode(errors="surrogateescape") for text in (typed, plain))
    assert translate(typed, MODES[3], MODES[0]) == plain
