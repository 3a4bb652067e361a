from random import Random

import pytest

from agentcore_tui.outer.keys import Key, name_key
from agentcore_tui.outer.modes import OuterModes
from agentcore_tui.outer.tokens import (
    LARGEST_PASTE_BYTES,
    Focus,
    Keys,
    Mouse,
    OversizedPaste,
    Paste,
    Report,
    Tokenizer,
)
from agentcore_tui.outer.traits import Traits
from agentcore_tui.terminal import Emulator, InputModes


def tokens(*chunks):
    tokenizer = Tokenizer()
    return [token for chunk in chunks for token in tokenizer.feed(chunk)] + tokenizer.give_up()


@pytest.mark.parametrize("seed", range(50))
def test_no_byte_is_changed_however_input_is_split(seed):
    random = Random(seed)
    data = bytes(random.choices(b"\x1b\x1b[[O]1;:<?0uMa~\r\x1d\xff\xc3", k=200))
    cut = random.randrange(200)
    assert b"".join(token.raw for token in tokens(data[:cut], data[cut:])) == data


def test_reports_are_told_from_keys_at_every_split():
    parts = [b"\x1b[<0;5;7M", b"\x1b[I", b"\x1b]11;rgb:ff/ff/ff\x1b\\", b"\x1b[?1u", b"\x1b[1;5A"]
    data = b"".join(parts) + b"\x1b[200~a\x1d\x1b[A\x1b[201~"
    expected = [
        Mouse(parts[0], 0, 4, 6, released=False),
        Focus(parts[1], gained=True),
        Report(parts[2]),
        Report(parts[3]),
        Keys(parts[4]),
        Paste(b"a\x1d\x1b[A"),
    ]
    for cut in range(len(data)):
        assert tokens(data[:cut], data[cut:]) == expected


@pytest.mark.parametrize("extra", [0, 1, 500_000])
def test_the_paste_limit(extra):
    size = LARGEST_PASTE_BYTES + extra
    data = b"\x1b[200~" + b"x" * size + b"\x1b[201~z"
    first, after = tokens(*(data[at : at + 65_536] for at in range(0, len(data), 65_536)))
    assert first == (OversizedPaste(size) if extra else Paste(b"x" * size))
    assert after == Keys(b"z")


@pytest.mark.parametrize(
    ("raw", "key"),
    [
        (b"\x1d", Key("ctrl+]")),
        (b"\x1b[93;5u", Key("ctrl+]")),
        (b"\x1b[93;133u", Key("ctrl+]")),
        (b"\x1b[1098::93;5u", Key("ctrl+]")),
        (b"\x1b[27;5;93~", Key("ctrl+]")),
        (b"\x1b[93;5:3u", Key("ctrl+]", released=True)),
        (b"\x1b[24~", Key("f12")),
        (b"\x1b[24;1:1~", Key("f12")),
        (b"\x1b[24;2~", Key("shift+f12")),
        (b"\x1b[110;2u", Key("N")),
        (b"\x1b[47:63;2u", Key("?")),
        (b"\x1bOA", Key("up")),
        (b"\x1b[27u", Key("escape")),
        (b"\x1b[57442;5u", Key("")),
        (b"\x1b[99999999999u", Key("")),
        ("漢".encode(), Key("漢")),
    ],
)
def test_naming_keys(raw, key):
    assert name_key(raw) == key


def test_modes_are_set_and_put_back():
    terminal, wanted = Emulator(80, 24), OuterModes(True, True, 5, 2, 1003, 4)
    terminal.feed(wanted.changes_from(OuterModes()).encode())
    assert terminal.modes == InputModes(
        True, True, False, False, 1003, 1006, kitty_flags=5, modify_other_keys=2, cursor_shape=4
    )
    terminal.feed(OuterModes().changes_from(wanted).encode())
    assert terminal.modes == InputModes()


def test_learning_from_the_terminal():
    traits = Traits().learning(b"\x1b]11;rgb:ffff/f0f0/e\a").learning(b"\x1b[?62c")
    assert (traits.background, traits.is_light, traits.kitty_keys) == ((255, 240, 238), True, False)
    assert Traits().learning(b"\x1b[?0u").learning(b"\x1b[?62c").kitty_keys
