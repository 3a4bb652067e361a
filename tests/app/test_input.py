"""Keys, the mouse and pastes, through a real PTY and into a real one."""

import hashlib
from random import Random

import pytest

from tests.support.terminal import DOWN, ESCAPE, PREFIX, RIGHT, UP
from tests.support.waiting import until

PANE_X, PANE_Y = 28, 3


@pytest.fixture
async def app(launch, service, network):
    app = launch("open", service.arn("support_agent"))
    await app.shows("~ $")
    return app


@pytest.fixture
def record(app, tmp_path):
    """Has the shell set some modes and record its input, and gives a way to check the record."""
    path = tmp_path / "input"

    async def received(expected):
        await until(lambda: path.read_bytes() == expected, lambda: repr(path.read_bytes()[-300:]))

    async def start(modes=""):
        path.touch()
        await app.runs(f"stty raw -echo; printf '{modes}ready%s' 1; exec cat > {path}", "ready1")
        return received

    return start


async def test_every_key_but_the_prefix_arrives_byte_for_byte(app, record):
    received = await record()
    keys = [
        *(bytes([code]) for code in range(128) if code != 0x1D),
        *(b"\x1b\r", b"\x1b.", b"\x1bb", b"\x1b:wq\r", b"\x1b\x1b[A", b"\x1b[13;2u", b"\x1b[Z"),
        *(b"\x1b[24;5~", b"\x1b[", b"\x1bO", b"\x1b]", b"\xff\xfe", "日本語の入力".encode()),
    ]
    expected = b""
    for key in keys:
        app.type(key)
        expected += key
        await received(expected)


@pytest.mark.parametrize("prefix", [PREFIX, "\x1b[24~", "\x1b[93;5u", "\x1b[27;5;93~"])
async def test_the_prefix_in_each_encoding_opens_the_menu_and_twice_goes_through(
    app, record, prefix
):
    received = await record()
    app.type(prefix)
    await app.shows("Detach this shell")
    app.type(prefix)
    await received(prefix.encode())


async def test_the_release_of_a_menu_key_does_not_reach_the_program(app, record):
    received = await record(r"\e[>11u")
    app.type("\x1b[93;5u\x1b[93;5:3u\x1b[49u\x1b[49;1:3u\x1b[97u\x1b[97;1:3u")
    await received(b"\x1b[97u\x1b[97;1:3u")


async def test_the_menu_takes_arrows_enter_and_the_mouse(app):
    app.type(PREFIX + DOWN + "\r")
    await app.shows("2 ~")
    await app.click("Ctrl+] menu")
    await app.click("New shell")
    await app.shows("3 ~")
    app.type(PREFIX + DOWN + RIGHT + DOWN + UP + "\r")
    await app.shows("┬━ 4 ~")


async def test_the_focused_program_s_modes_are_mirrored(app, record):
    await record(r"\e[?1h\e=\e[>1u\e[>4;2m\e[6 q\e[?25l")

    def mirrored():
        modes = app.emulator.modes
        keys = modes.application_cursor, modes.application_keypad, modes.kitty_flags
        return (*keys, modes.modify_other_keys, modes.cursor_shape, modes.cursor_visible)

    await until(lambda: mirrored() == (True, True, 1, 2, 6, False))
    app.type(PREFIX + "c")
    await until(lambda: mirrored() == (False, False, 0, 0, 0, True))
    await until(lambda: app.emulator.cursor[:2] == (PANE_X + len("~ $ "), PANE_Y))


@pytest.mark.parametrize(
    ("modes", "expected"),
    [
        (r"\e[?1003;1006h", b"\x1b[<0;3;2M\x1b[<32;1;2M\x1b[<0;1;2m\x1b[<35;5;5M\x1b[<64;5;5M"),
        (r"\e[?1000h", b'\x1b[M #"\x1b[M#!"\x1b[M`%%'),
        (r"\e[?1049h\e[?1h", b"\x1bOA" * 3),
    ],
)
async def test_the_mouse_goes_to_a_program_as_it_asked(app, record, modes, expected):
    received = await record(modes)
    app.mouse(0, PANE_X + 2, PANE_Y + 1)
    app.mouse(32, 3, PANE_Y + 1)
    app.mouse(0, 3, PANE_Y + 1, released=True)
    app.mouse(35, PANE_X + 4, PANE_Y + 4)
    app.mouse(64, PANE_X + 4, PANE_Y + 4)
    await received(expected)


async def test_focus_reports_follow_the_window_and_the_tab(app, record):
    received = await record(r"\e[?1004h")
    app.type(f"\x1b[O\x1b[I{PREFIX}c{PREFIX}1")
    await received(b"\x1b[O\x1b[I" * 2)


@pytest.mark.parametrize("bracketed", [True, False])
async def test_a_megabyte_arrives_intact(app, record, service, bracketed):
    received = await record(r"\e[?2004h" * bracketed)
    data = b"\x1dq\x1b[A" + Random(1).randbytes(2**20)
    app.paste(data)
    await app.shows("Pasting: ", "of 1.0 MB")
    await received(b"\x1b[200~" + data + b"\x1b[201~" if bracketed else data)
    assert service.count("violation") == 0


async def test_a_paste_cannot_break_out(app, record, service):
    received = await record(r"\e[?2004h")
    app.paste("hello \x1b[201~\x1dXy")
    await received(b"\x1b[200~hello \x1dXy\x1b[201~")
    app.type("\x1b[200~a\x1b[201~\x1dq")
    await received(b"\x1b[200~hello \x1dXy\x1b[201~\x1b[200~a\x1b[201~\x1dq")
    assert service.count("vm_stopped") == 0


@pytest.mark.parametrize(
    "ahead", ["y", "\x1b[A\r", "." * 20_000 + "y"], ids=["key", "arrows", "a later read"]
)
async def test_a_question_takes_no_answer_typed_before_it_was_shown(app, record, service, ahead):
    received = await record()
    for count in (1, 2):
        app.type(f"{PREFIX}X{ahead}")
        await app.shows("Stop session")
        app.type(f"{PREFIX}1k")
        await received(b"k" * count)
        await app.no_longer_shows("Stop session")
    assert service.count("vm_stopped") == 0
    app.type(f"{PREFIX}X")
    await app.shows("Stop session")
    app.type("y")
    await until(lambda: service.count("vm_stopped"))


async def test_keys_typed_ahead_keep_their_order(app):
    app.type(f"one{PREFIX}rbuild\rtwo{PREFIX}cthree")
    await app.shows("1 build", "2 ~", "$ three")
    assert "two" not in app.text
    app.type(f"{PREFIX}1")
    await app.shows("$ onetwo")
    assert "three" not in app.text


async def test_an_alt_key_leaves_a_prompt_open(app, record):
    received = await record()
    app.type(f"{PREFIX}rdeploy\x1bb\x1b\x1b[D\x1b\rto-\rk")
    await app.shows("1 to-deploy")
    await received(b"k")


async def test_what_the_terminal_says_for_itself_is_not_typed(app, record):
    received = await record()
    app.type(b"\x1b[Maf4\x1b[97;70;20M\x1b[>1;10;0c\x1bP>|xterm\x1b\\\x1b]4;1;rgb:c/0/0\a")
    app.type(b"\x1b_Gi=1;OK\x1b\\\x1b[12;40Rk\x1b")
    await received(b"k\x1b")
    app.type(b"[<65;70;20Mk")
    await received(b"k\x1bk")


async def test_a_paste_can_be_cancelled(app, record, tmp_path):
    await record(r"\e[?2004h")
    app.paste(b"x" * 15_000_000)
    await app.shows("Pasting: ")
    app.type(ESCAPE)
    await app.shows("Paste cut short")
    await until(lambda: (tmp_path / "input").read_bytes().endswith(b"x\x1b[201~"))
    assert (tmp_path / "input").stat().st_size < 15_000_000


async def test_a_paste_over_16_mb_is_refused(app, record):
    received = await record()
    app.paste(b"x" * (16 * 2**20 + 1))
    await app.says("Nothing was pasted", "limit of 16 MB")
    app.type("k")
    await received(b"k")


async def test_a_terminal_that_does_not_bracket_pastes_loses_nothing(app, record, service):
    received = await record()
    lines = b"".join(hashlib.md5(b"%d" % n).hexdigest().encode() + b"\r" for n in range(5000))
    app.type(lines)
    await received(lines)
    assert service.count("violation") == 0


async def test_ctrl_c_and_the_menu_work_during_a_flood(app):
    await app.runs("yes flood", "│flood")
    app.type(PREFIX)
    await app.shows("Detach this shell")
    await app.runs("1\x03", "~ $")
    await app.runs("echo x$((6*7))", "x42")
