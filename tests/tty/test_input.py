from random import Random

import pytest

from agentcore_tui.terminal import Emulator, InputModes
from agentcore_tui.tty.keys import Key, name_key
from agentcore_tui.tty.modes import OuterModes
from agentcore_tui.tty.paste import LARGEST_PASTE_BYTES
from agentcore_tui.tty.tokens import (
    Focus,
    Keys,
    Mouse,
    OversizedPaste,
    Paste,
    Report,
    Tokenizer,
)
from agentcore_tui.tty.traits import Traits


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
    data = b"\x1b[200~" + b"x" * size + b"\x1b[201~"
    (paste,) = tokens(*(data[at : at + 65_536] for at in range(0, len(data), 65_536)))
    assert paste == (OversizedPaste(size) if extra else Paste(b"x" * size))


def timed(*pieces, gap):
    """The tokens for pieces that come `gap` seconds apart, as `TokenReader` times them."""
    tokenizer, found = Tokenizer(), []
    for piece in pieces:
        found += tokenizer.feed(piece)
        left = gap
        while tokenizer.patience and (left := left - tokenizer.patience) >= 0:
            found += tokenizer.give_up()
    return found + tokenizer.give_up()


NOT_TYPED = [
    *(b"\x1b[<65;70;20M", b"\x1b[97;70;20M", b"\x1b[Maf4", b"\x1b[Ma\xc3\x884", b"\x1b[Ma\xe84"),
    *(b"\x1b[I", b"\x1b[O", b"\x1b[?62;4c", b"\x1b[>1;10;0c", b"\x1b[12;40R", b"\x1b[0n"),
    *(b"\x1b[?997;1n", b"\x1b[8;24;80t", b"\x1b[4;2$y", b"\x1b[?2026;2$y", b"\x1b[>4;2m"),
    *(b"\x1b]4;1;rgb:c/0/0\x07", b"\x1b]52;c;aGk=\x1b\\", b"\x1b]ltitle\x1b\\"),
    *(b"\x1bP>|tmux 3.4\x1b\\", b"\x1bP1$r0m\x1b\\", b"\x1bP0+r\x1b\\", b"\x1b_Gi=1;OK\x1b\\"),
]


@pytest.mark.parametrize("raw", NOT_TYPED)
def test_what_the_terminal_says_is_no_key_even_in_slow_pieces(raw):
    (whole,) = tokens(raw)
    assert not isinstance(whole, Keys)
    assert timed(*(bytes([byte]) for byte in raw), b"k", gap=0.03) == [whole, Keys(b"k")]
    for cut in range(2, len(raw)):
        assert timed(raw[:cut], raw[cut:], gap=0.15) == [whole]


def test_a_bare_esc_is_quick_and_a_report_s_late_rest_is_still_no_key():
    assert timed(b"\x1b", b"b", gap=0.05) == [Keys(b"\x1b"), Keys(b"b")]
    escape, rest = timed(b"\x1b", b"[<65;70;20M", gap=0.3)
    assert (escape, type(rest)) == (Keys(b"\x1b"), Mouse)
    assert timed(b"\x1b", b"[200~\x1dq\x1b[201~", gap=0.3)[1:] == [Paste(b"\x1dq")]
    assert not any(isinstance(token, Keys) for token in timed(b"\x1b[<65;7", b"0;20M", gap=3))


@pytest.mark.parametrize(
    ("press", "release"),
    [
        (b"\x1b[<2;200;7M", b"\x1b[<2;200;7m"),
        (b"\x1b[34;200;7M", b"\x1b[35;200;7M"),
        (b"\x1b[M\"\xe8'", b"\x1b[M#\xe8'"),
        (b"\x1b[M\"\xc3\xa8'", b"\x1b[M#\xc3\xa8'"),
    ],
)
def test_a_click_is_the_same_in_every_encoding(press, release):
    assert tokens(press + release) == [
        Mouse(press, 2, 199, 6, released=False),
        Mouse(release, 2, 199, 6, released=True),
    ]


@pytest.mark.parametrize("key", ["b", "B", "\x7f", "\r", "é", "\x1b[D", "]", "P", "_", "X"])
def test_an_alt_key_is_one_key_and_takes_nothing_after_it(key):
    raw = f"\x1b{key}".encode()
    assert tokens(raw + b"deploy\r") == [Keys(raw), Keys(b"deploy"), Keys(b"\r")]
    assert name_key(raw).name.startswith("alt+")


def test_a_character_in_pieces_stays_whole():
    assert timed(b"a\xe6", b"\xbc", b"\xa2", gap=0.03) == [Keys(b"a"), Keys("漢".encode())]


@pytest.mark.parametrize(
    ("text", "arrives"),
    [
        (b"hello \x1b[201~\x1dXy", b"hello \x1dXy"),
        (b"a\x1b[201~\x1dXy\x1b[200~b", b"a\x1dXyb"),
        (b"a\x1b[20\x1b[201~1~\r", "a\ufffd\r".encode()),
    ],
)
def test_a_paste_cannot_end_itself(text, arrives):
    data = b"\x1b[200~" + text + b"\x1b[201~"
    for cut in range(1, len(data)):
        assert timed(data[:cut], data[cut:], gap=0.03) == [Paste(arrives)]


def test_what_is_right_behind_a_paste_goes_with_it():
    paste = b"\x1b[200~a\x1b[201~"
    assert tokens(paste + b"\x1dX\x1b[<0;1;1My") == [Paste(b"a", behind=b"\x1dXy")]
    assert timed(paste, b"\x1dXy\x1b[201~", gap=9) == [Paste(b"a"), Paste(b"\x1dXy")]
    assert timed(paste, b"\x1d", gap=0.1) == [Paste(b"a"), Keys(b"\x1d")]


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
