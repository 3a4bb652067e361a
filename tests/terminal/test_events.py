"""Queries, titles, notifications and the clipboard."""

import pytest

from agentcore_tui.terminal import Bell, ClipboardWrite, Emulator, Notification, Reply
from agentcore_tui.version import VERSION
from tests.terminal.helpers import replies, terminal


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("\x1b[c", "\x1b[?62;22c"),
        ("\x1b[>c", "\x1b[>1;277;0c"),
        ("\x1b[>0q", f"\x1bP>|agentcore-tui({VERSION})\x1b\\"),
        ("\x1b[5n", "\x1b[0n"),
        ("\r\nab\x1b[6n", "\x1b[2;3R"),
        ("0123456789\x1b[6n", "\x1b[1;10R"),
        ("\x1b[2;4r\x1b[?6h\n\x1b[?6n", "\x1b[?2;1R"),
        ("\x1b[?2026$p", "\x1b[?2026;2$y"),
        ("\x1b[?1002h\x1b[?1002$p\x1b[?1000$p", "\x1b[?1002;1$y\x1b[?1000;2$y"),
        ("\x1b[?69$p", "\x1b[?69;0$y"),
        ("\x1b[4h\x1b[4$p", "\x1b[4;1$y"),
        ("\x1b[>5u\x1b[?u", "\x1b[?5u"),
        ("\x1b[>4;2m\x1b[?4m", "\x1b[>4;2m"),
        ("\x1b[18t", "\x1b[8;4;10t"),
        ("\x1b]11;?\x07", "\x1b]11;rgb:0000/0000/0000\x07"),
        ("\x1b[1;38;2;1;2;3m\x1bP$qm\x1b\\", "\x1bP1$r0;1;38;2;1;2;3m\x1b\\"),
        ("\x1b[2;3r\x1bP$qr\x1b\\", "\x1bP1$r2;3r\x1b\\"),
        ("\x1bP$q;rm -rf\r\x1b\\", "\x1bP0$r\x1b\\"),
        ("\x1bP+q726d\x1b\\", ""),
        ("\x1b]2;rm -rf\x07\x1b[21t\x1b[20t", ""),
        ("\x1b]52;c;?\x07\x1b]5522;type=read;Lg==\x1b\\", ""),
    ],
)
def test_replies(query, answer):
    assert replies(terminal(query)) == answer.encode()


def test_an_echoed_reply_starts_no_loop():
    emulator = terminal("\x1b[c\x1b[>c\x1b[=c\x1b[>q\x1b[5n\x1b[6n\x1b[?1$p\x1b[?u\x1b]10;?\x07")
    emulator.feed(replies(emulator))
    assert emulator.take_events() == []


def test_default_colours_are_reported():
    emulator = terminal()
    emulator.set_default_colors((1, 2, 3), (255, 254, 253))
    emulator.feed(b"\x1b]10;?;?\x1b\\")
    assert replies(emulator) == b"\x1b]10;rgb:0101/0202/0303\x1b\\\x1b]11;rgb:ffff/fefe/fdfd\x1b\\"


@pytest.mark.parametrize(
    ("output", "events"),
    [
        ("\x07\x1b[5n\x07", [Bell(), Reply(b"\x1b[0n"), Bell()]),
        ("\x1b]0;title\x07", []),
        ("\x1b]9;3 tests failed\x07", [Notification("3 tests failed")]),
        ("\x1b]9;4;1;50\x07\x1b]9;9;/srv\x07\x1b]9;12\x07", []),
        ("\x1b]777;notify;Agent;needs\nyou; now\x1b\\", [Notification("Agent: needs you; now")]),
        ("\x1b]777;precmd\x07", []),
        ("\x1b]52;c;aMOpbGxv\x07", [ClipboardWrite("héllo")]),
        ("\x1b]52;;aG\r\nk\x07", [ClipboardWrite("hi")]),
        ("\x1b]52;c;not base64!\x07\x1b]52;c;é\x07\x1b]52;c;\x07", []),
    ],
)
def test_events(output, events):
    emulator = terminal(output)
    assert emulator.take_events() == events
    assert emulator.take_events() == []


def test_titles_are_plain_and_short():
    assert terminal("\x1b]2;a\r\n\u202eb;c\x1b\\").title == "ab;c"
    assert terminal(f"\x1b]0;{'x' * 5000}\x07").title == "x" * 256


def test_titles_are_saved_and_restored():
    assert terminal("\x1b]2;shell\x07\x1b[22;0t\x1b]2;vim\x07\x1b[23;0t\x1b[23t").title == "shell"


def test_working_directory():
    assert terminal("\x1b]7;file://box/srv/a%20b%1b\x07").working_directory == "/srv/a b"


@pytest.mark.parametrize(
    ("pieces", "texts"),
    [
        ([";Hello"], ["Hello"]),
        (
            ["i=1:d=0;Cla", "i=1:d=0;ude", "i=1:d=0:p=icon;xx", "i=1:p=body:e=1;RG9uZQ=="],
            ["Claude: Done"],
        ),
        (["i=1:p=?;", "i=1:p=close;", "d=0;never finished"], []),
    ],
)
def test_kittys_notifications(pieces, texts):
    emulator = Emulator(20, 3)
    emulator.feed("".join(f"\x1b]99;{piece}\x1b\\" for piece in pieces).encode())
    assert [event.text for event in emulator.take_events()] == texts
