"""What covers, borders or pads a shell leaves no mark on it, nor it on them."""

import re
from functools import partial

from agentcore_tui.config import Config
from tests.support.programs import in_tmux, needs
from tests.support.terminal import COMMAND
from tests.support.waiting import until

WIDE = "一二三四五六七八九十"


async def test_a_window_that_does_not_set_the_size_keeps_the_prompt_in_view(new_desk):
    first = new_desk(size=(120, 32))
    await first.open()
    second = new_desk(size=(120, 32))
    await second.shows("~ $")
    await first.runs("clear; seq -f 'n%g.' 100; PS1='at the end '", "n100.")
    await second.shows("n100.", "at the end")
    await second.resize(120, 14)
    await second.no_longer_shows("n80.")
    await second.shows("n100.", "at the end")
    await second.resize(120, 32)
    await second.shows("n80.", "at the end")


async def test_a_theme_paints_the_columns_that_a_narrower_shell_leaves(new_desk):
    narrow = new_desk(size=(60, 20))
    await narrow.open()
    wide = new_desk(size=(90, 20), config=Config(keep=False, theme="light"))
    await wide.shows("~ $")
    await narrow.runs("echo x$((6*7))", "x42")
    await wide.shows("x42")
    screen = wide.tty.emulator
    runs = screen.runs(screen.top_line + wide.find("x42")[1])
    assert len({pen.background for _, pen in runs}) == 1
    assert sum(len(text) for text, _ in runs) == 90


async def test_an_edge_that_is_covered_splits_no_wide_character(new_desk):
    desk = new_desk(size=(80, 24))
    await desk.open()
    await desk.runs(f"clear; echo {WIDE}; echo .{WIDE}; echo x$((6*7))", "x42")
    await desk.menu("|")
    await desk.at_prompt(desk.tab)
    await desk.menu("s")
    await desk.shows("Preview of", f"┃{WIDE}", f"┃.{WIDE}")


async def test_the_palette_is_as_tall_as_its_list(desk):
    await desk.menu(" ")
    rows = [y for y, line in enumerate(desk.lines) if re.search("[╭╰]─", line)]
    top, bottom = rows
    assert top > 0
    assert re.search(r"│ \w", desk.lines[bottom - 1]), desk.text


async def test_a_session_from_another_window_shows_its_targets_endpoints(new_desk):
    await new_desk().open()
    later = new_desk()
    await later.shows("~ $")
    await later.shows("+ new session staging")


@needs("tmux")
async def test_text_that_tmux_draws_at_other_widths_stays_in_its_pane(service, network, tmp_path):
    def screen():
        return tmux("capture-pane", "-p")

    def is_whole():
        return all(re.search(rf"{word} +│row{n}$", screen(), re.M) for n, word in enumerate(words))

    tmux, words = partial(in_tmux, tmp_path), ("hearts", "thumbs", "hindi")
    (tmp_path / "odd").write_text("❤️❤️❤️ hearts\n👍🏽👍🏽 thumbs\nहिन्दी में किताब hindi\n")
    tmux("new", "-d", "-x80", "-y24", f"{COMMAND} open {service.arn('support_agent')}")
    try:
        await until(lambda: "~ $" in screen(), screen)
        tmux("send-keys", "F12", "|", "clear; seq -f row%g 0 2", "Enter")
        await until(lambda: "│row2" in screen(), screen)
        tmux("send-keys", "F12", "o", f"clear; cat {tmp_path}/odd", "Enter")
        await until(is_whole, screen)
        tmux("send-keys", "F12", "i")
        await until(lambda: "Esc" in screen(), screen)
        tmux("send-keys", "Escape")
        await until(lambda: "Esc" not in screen() and is_whole(), screen)
    finally:
        tmux("kill-server")
