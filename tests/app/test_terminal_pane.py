"""What the pane shows, and scrolling, searching and copying in it, on a real PTY."""

import base64
import os
import stat

import pytest

from agentcore_tui.terminal import Bell
from tests.support.terminal import ESCAPE, PREFIX, UP
from tests.support.waiting import until


@pytest.fixture
async def app(launch, service, network, tmp_path):
    for program in ("xclip", "pbcopy", "browser"):
        (tmp_path / program).write_text(f'#!/bin/sh\n(echo "$@"; cat) > {tmp_path}/{program}.out\n')
        (tmp_path / program).chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "DISPLAY": ":9", "BROWSER": "browser"}
    app = launch("open", service.arn("support_agent"), env=env, cwd=tmp_path)
    await app.shows("~ $")
    return app


def pen_at(app, text):
    _, y = app.find(text)
    return next(pen for run, pen in app.emulator.runs(app.emulator.top_line + y) if text in run)


async def copied(app, text):
    await until(lambda: app.clipboard[-1:] == [text], lambda: repr(app.clipboard))


async def test_styles_reach_the_outer_terminal_unchanged(app):
    await app.runs(
        r"printf '\e[31mA%s\e[1;38;5;200;48;2;1;2;3mB%s\e[0;3;4;9mC%s\e[m\n' 1 2 3", "A1B2C3"
    )
    assert pen_at(app, "A1").foreground == 1
    assert pen_at(app, "B2")[:3] == (200, (1, 2, 3), True)
    assert (pen_at(app, "C3").italic, pen_at(app, "C3").underline, pen_at(app, "C3").strike) == (
        True,
    ) * 3


async def test_wide_text_keeps_rows_aligned(app):
    await app.runs("clear; printf '漢👍🏽é❤️\\e[20G|%s\\n' end", "|end")
    assert app.find("|end")[0] == 28 + 19


async def test_no_remote_sequence_reaches_the_outer_terminal(app):
    hostile = r"\e]52;c;?\a\e]2;T\a\ePtmux;x\e\\\e_Ga=q\e\\\e]1337;File=x\a\e[8;9;9t\e]8;;file:///x\aL\e]8;;\a"
    start = len(app.received)
    await app.runs(f"printf '{hostile}%s' x$((6*7))", "Lx42")
    for sequence in (
        b"\x1b]52",
        b"\x1b]2",
        b"\x1bP",
        b"\x1b_",
        b"\x1b]1337",
        b"\x1b[8;9;9t",
        b"\x1b]8",
    ):
        assert sequence not in app.received[start:]


async def test_a_frame_that_never_ends_is_shown_all_the_same(app):
    await app.runs(r"printf '\e[?2026hhalf%s' 1; read", "half1")


async def test_queries_are_answered_from_a_hidden_tab(app, tmp_path):
    gate, answer = tmp_path / "gate", tmp_path / "answer"
    ask = rf"printf '\e[6n'; read -rsdR; echo ${{REPLY#?}} > {answer}"
    app.type(f"clear; until [ -e {gate} ]; do sleep .02; done; {ask}\r{PREFIX}c")
    await app.shows("2 ~")
    gate.touch()
    await until(lambda: answer.exists() and answer.read_text() == "[1;1\n")


async def test_new_output_never_moves_a_scrolled_view(app, tmp_path):
    gate = tmp_path / "gate"
    await app.runs(f"seq -f n%g 200; until [ -e {gate} ]; do sleep .02; done; seq 50", "n200")
    for _ in range(10):
        app.mouse(64, 50, 10)
    await app.shows("30 lines up", "n150")
    place = app.find("n150")
    gate.touch()
    await app.shows("80 lines up")
    assert app.find("n150") == place
    await app.runs("echo x$((6*7))", "│x42")


async def test_the_mouse_copies_exact_text_to_both_clipboards(app, tmp_path):
    long = "w" * 100
    await app.runs(f"clear; echo start {long} 漢字; echo /a/path.txt second", "│/a/path.txt second")
    await app.no_longer_shows("echo")
    (x, top), (_, bottom) = app.find("start"), app.find("second")
    app.mouse(0, x, top)
    app.mouse(32, 99, bottom)
    app.mouse(0, 99, bottom, released=True)
    await copied(app, f"start {long} 漢字\n/a/path.txt second")
    await until(lambda: pen_at(app, "start").background)
    await until(lambda: any("漢字" in path.read_text() for path in tmp_path.glob("*.out")))
    for _ in range(2):
        app.click_at(*app.find("path.txt"))
    await copied(app, "/a/path.txt")


async def test_copying_by_keyboard(app):
    await app.runs("seq -f n%g 100", "n100")
    await app.shows("n100")
    await until(lambda: app.emulator.cursor.x == 32)
    app.type(f"{PREFIX}v{UP}{UP}0vj$y")
    await copied(app, "n99\nn100")
    await app.runs("echo x$((6*7))", "│x42")


async def test_search_jumps_to_the_latest_match_and_steps(app):
    await app.runs(
        "for n in a b c; do echo need''le-$n; seq 100; done; echo fin''ished", "finished"
    )
    app.type(f"{PREFIX}fneedle\r")
    await app.shows("needle-c", "match 3 of 3")
    await until(lambda: pen_at(app, "needle").background)
    app.type("n")
    await app.shows("needle-b", "match 2 of 3")
    app.type("N")
    await app.shows("needle-c")
    app.type("/absent\r")
    await app.shows("No match for 'absent'")
    app.type(ESCAPE + ESCAPE)
    await app.shows("finished")


async def test_a_wrapped_link_is_picked_whole(app, tmp_path):
    url = "https://login.example/authorize?state=" + "a" * 460
    await app.runs(f"clear; echo file:///etc/passwd {url}; echo fin''ished", "finished")
    app.type(f"{PREFIX}u")
    await app.shows("1/1")
    assert not (tmp_path / "browser.out").exists()
    app.type("\rc")
    await copied(app, url)
    app.type(f"{PREFIX}u\ro")
    opened = tmp_path / "browser.out"
    await until(lambda: opened.exists() and opened.read_text().strip() == url)


async def test_only_the_focused_tab_may_write_the_clipboard(app, tmp_path):
    gate = tmp_path / "gate"

    def write(text):
        return rf"printf '\e]52;c;{base64.b64encode(text.encode()).decode()}\a'"

    await app.runs(write("first"), "put 5 characters on your clipboard")
    app.type(f"until [ -e {gate} ]; do sleep .02; done; {write('second')}; printf '\\a'\r{PREFIX}c")
    await app.shows("2 ~")
    gate.touch()
    await app.shows("needs you")
    app.type(PREFIX + "a")
    await app.shows("Ignored a clipboard write")
    assert app.clipboard == ["first"]
    assert Bell() in app.events


async def test_control_characters_stay_off_both_clipboards(app, tmp_path):
    planted = base64.b64encode(b"a\x1b[201~\x1d\tb\n").decode()
    await app.runs(rf"printf '\e]52;c;{planted}\a'", "put 9 characters on your clipboard")
    assert app.clipboard == ["a[201~\tb\n"]
    await until(lambda: any("a[201~\tb\n" in path.read_text() for path in tmp_path.glob("*.out")))


@pytest.mark.parametrize(
    ("env", "advice"),
    [
        ({}, "allow OSC 52"),
        ({"TMUX": "set"}, "set-clipboard on"),
        ({"DISPLAY": ":9"}, "install xclip"),
    ],
)
async def test_a_copy_that_nothing_confirmed_is_not_claimed(
    launch, service, network, tmp_path, env, advice
):
    for program in ("xclip", "xsel", "pbcopy"):
        (tmp_path / program).write_text("#!/bin/sh\nexit 1\n")
        (tmp_path / program).chmod(0o755)
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    app = launch("open", service.arn("support_agent"), env=env | path)
    await app.runs("echo word$((12345))", "word12345")
    for _ in range(2):
        app.click_at(*app.find("word12345"))
    await app.says("Sent 9 characters", advice)
    assert (app.clipboard, "Copied" in app.text) == (["word12345"], False)


async def test_saving_the_scrollback_never_replaces_a_file(app, tmp_path):
    await app.runs("seq -f n%g 300", "n300")
    (tmp_path / "kept").write_text("precious")
    app.type(f"{PREFIX}Skept\r")
    await app.says("File exists")
    app.type(".txt\r")
    await app.says("Saved to")
    saved = tmp_path / "kept.txt"
    assert "".join(f"n{number}\n" for number in range(1, 301)) in saved.read_text()
    assert (stat.S_IMODE(saved.stat().st_mode), (tmp_path / "kept").read_text()) == (
        0o600,
        "precious",
    )


@pytest.mark.parametrize("shift", ["", "x"])
async def test_a_dialog_keeps_wide_characters_over_the_sidebar_s_edge(app, shift):
    name = f"{shift}構築サーバーのとても長い名前"
    app.type(f"{PREFIX}r{name}\r{PREFIX}x")
    await app.shows(f"End {name}?")
