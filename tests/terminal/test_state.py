"""An emulator's state, exported and imported."""

import json
import pickle
from pathlib import Path
from random import Random

import pytest

from agentcore_tui.terminal import Bell, Emulator, InputModes, Notification, Pen, Prompt
from agentcore_tui.terminal.history.page import Page
from tests.terminal.helpers import all_lines, numbered, pens, replies, shown, terminal
from tests.terminal.test_properties import any_output, any_size, small_tables, state

__all__ = ["small_tables"]

# Later versions must import it, so it is never made again. A new format gets a file of its own.
FORMAT_1 = Path(__file__).with_name("state_format_1.bin")

SETTINGS = [
    *(f"\x1b[?{n}{end}" for n in (1, 5, 6, 7, 25, 66, 1000, 1006, 1007, 1049) for end in "hlsr"),
    *("\x1b[>5u", "\x1b[=2;2u", "\x1b[<u", "\x1b[>4;2m", "\x1b[3 q", "\x1b[22t", "\x1b[23t"),
    *("\x1b]0;other\x07", "\x1b]7;file://h/a%2541\x07", "\x1b*0\x1bN\x1b7", "\x1b+A\x1bo"),
    *("\x1b]133;B;agentcore-tui-2\x07", "\x1b]133;C;agentcore-tui-2\x07", "\x1b]99;d=0;a\x07"),
    *("\x1b]99;;b\x07", "\ta\t\tb", "\r\n\t", "\x1b[3J", "\x1b[2b"),
]


def copy_of(emulator, **options):
    copy = Emulator(9, 9, scrollback=0)
    copy.import_state(emulator.export_state(**options))
    return copy


def seen(emulator):
    everything = (emulator.first_line, 0), (emulator.end_line, 0)
    text = emulator.text_between(*everything, keeps_tabs=True)
    return state(emulator), text, emulator.prompt, emulator.working_directory


def changed(exported, **fields):
    header, _, body = exported.partition(b"\n")
    return json.dumps(json.loads(header) | fields).encode() + b"\n" + body


def any_steps(random):
    """Calls on an emulator. Its output is cut anywhere, even inside a character."""
    output = b"".join(any_output(random, 5) + random.choice(SETTINGS).encode() for _ in range(30))
    cuts = sorted(random.sample(range(len(output)), 12))
    for start, end in zip([0, *cuts], [*cuts, None], strict=True):
        yield "feed", output[start:end]
        if random.random() < 0.4:
            resize = "resize", *any_size(random)
            others = ("mark_gap", "lost"), ("begin_repaint",), ("end_repaint",), ("resynchronise",)
            yield random.choice([resize, resize, resize, *others])


def check_carries_on(seed):
    random = Random(seed)
    steps = list(any_steps(random))
    first = Emulator(*any_size(random))
    cut = random.randrange(len(steps))
    for name, *arguments in steps[:cut]:
        getattr(first, name)(*arguments)
    first.take_events()
    second = copy_of(first)
    assert second.export_state() == first.export_state(), seed
    assert seen(second) == seen(first), seed
    for name, *arguments in steps[cut:]:
        for emulator in first, second:
            getattr(emulator, name)(*arguments)
        assert seen(second) == seen(first), seed


def test_an_emulator_carries_on_in_the_middle_of_anything():
    for seed in range(150):
        check_carries_on(seed)


def test_the_first_format_can_still_be_imported():
    emulator = Emulator(9, 9)
    emulator.import_state(FORMAT_1.read_bytes())
    assert (emulator.title, emulator.working_directory) == ("new", "/a%25b")
    assert emulator.modes == InputModes(
        application_cursor=True,
        bracketed_paste=True,
        mouse_tracking=1002,
        mouse_encoding=1006,
        kitty_flags=5,
        alternate_screen=True,
    )
    emulator.feed(b"2my\t\x0eq\x0f\x1b[6n\x1b[<u\x1b[?u")
    assert shown(emulator) == f"|{'x' * 20}|y    ─"
    assert pens(emulator, emulator.top_line + 2)[0] == Pen(2, 4)
    assert replies(emulator) == b"\x1b[2;7R\x1b[?3u"
    emulator.feed(b"\x1b[?1049l\x1b[23t")
    assert (emulator.title, emulator.modes.kitty_flags) == ("old", 1)
    assert emulator.prompt == Prompt(1, 0, is_waiting=True, is_untouched=True)
    assert pens(emulator, 0)[2:5] == [Pen(1, bold=True), Pen(), Pen(link="https://a.io")]
    assert emulator.text_between((0, 0), (4, 20), keeps_tabs=True) == (
        f"red link\na\tb e\u0301\n{'w' * 19}日本\nlost"
    )
    emulator.feed(b"\x1b[A\x1b[2K")
    assert "lost" in emulator.transcript()


def test_the_sequences_alone_draw_the_screen_on_any_terminal():
    first = terminal("\x1b[31mone long line\x1b[m\r\na\tb\r\n" + numbered(0, 5) + "$ ")
    second = terminal()
    second.feed(first.export_state().partition(b"\n")[2])
    assert seen(second) == seen(first)


def test_a_tab_that_narrowing_cut_in_two_is_whole_again_after_widening():
    first = terminal("ab\tc\r\n")
    first.resize(5, 4)
    second = copy_of(first)
    second.resize(10, 4)
    assert second.text_between((0, 0), (0, 10), keeps_tabs=True) == "ab\tc"


def test_rows_that_narrowing_put_over_the_limit_go_just_as_gradually():
    first = terminal(numbered(1000, 1020), scrollback=10)
    first.resize(2, 4)
    second = copy_of(first)
    assert second.top_line - second.first_line > 10
    for _ in range(20):
        assert seen(second) == seen(first)
        for emulator in first, second:
            emulator.feed(b"\r\n")


def test_output_under_a_repaint_is_still_guarded():
    first = terminal("\x1b[31mout\x1b[m$ ")
    first.begin_repaint()
    second = copy_of(first)
    second.feed(b"\r\x1b[K$ ")
    assert (shown(second), pens(second, 0)[0]) == ("out|$", Pen(1))


def test_a_notification_in_parts_is_finished():
    second = copy_of(terminal("\x1b]99;d=0;Build \x07"))
    second.feed(b"\x1b]99;;done\x07")
    assert second.take_events() == [Notification("Build done")]


def test_the_importer_keeps_its_readers_its_events_and_its_settings():
    importer = terminal("\x07", scrollback=50)
    importer.kitty_supported = False
    importer.set_default_colors((1, 1, 1), (255, 255, 255))
    reader = importer.reader()
    exported = terminal("new\x1b[>1u\x1b[6n\x07", scrollback=2).export_state()
    importer.import_state(changed(exported, length=None) + b"\x07\x1b[c")
    assert (reader.line_text(0), importer.take_events()) == ("new", [Bell()])
    importer.feed(b"\x1b[?u\x1b[?996n" + numbered(0, 100).encode())
    assert replies(importer) == b"\x1b[?0u\x1b[?997;2n"
    assert importer.top_line - importer.first_line == 50


def test_the_screen_alone_is_exported_without_opening_the_scrollback(monkeypatch):
    first = terminal(numbered(0, 500) + "\x1b[31m$ \x1b]133;B;agentcore-tui-2\x07")
    first.resize(2, 4, lazily=True)
    monkeypatch.delattr(Page, "open")
    second = copy_of(first, scrollback=False)
    assert all_lines(second) == range(first.top_line, first.end_line)
    assert (second.display, second.cursor) == (first.display, first.cursor)
    assert second.prompt == first.prompt


def test_exporting_during_a_reflow_does_not_renumber_the_exporter():
    first = terminal(numbered(1000, 1100))
    first.resize(2, 4, lazily=True)
    second = copy_of(first)
    assert (first.is_reflowing, first.first_line) == (True, 0)
    first.finish_reflow()
    assert seen(second) == seen(first)


def test_unknown_fields_are_ignored_and_missing_ones_take_defaults():
    emulator = terminal("old")
    emulator.import_state(b'{"format":1,"novelty":[{}]}\nnew')
    assert (shown(emulator), emulator.columns, emulator.cursor[:2]) == ("new", 80, (3, 0))


@pytest.mark.parametrize(
    "damage",
    [
        *(b"", b"\xff\n", b"[]\n", b"{}\n", b'{"format":1}', b'{"format":1,"length":9}\ncut'),
        pytest.param(b"[" * 100_000 + b"\n", id="deep"),
        pytest.param(pickle.dumps({}), id="pickle"),
        *({"format": 2}, {"columns": 1}, {"columns": "9"}, {"rows": 10**12}, {"rows": True}),
        *({"cursor": [4, 0]}, {"cursor": [0]}, {"main_left_at": None}, {"main_saved_at": [-1, 0]}),
        *({"scrollback_limit": -1}, {"gap_markers": [["\x1b", 0]]}, {"gap_markers": [3]}),
        *({"last_character": "\n"}, {"last_character": "\u0301"}),
        *({"line_under_repaint": [0, -1, ""]}, {"line_under_repaint": [0, 1, "\ud800"]}),
    ],
    ids=repr,
)
def test_bad_bytes_are_refused_and_change_nothing(damage):
    emulator = terminal("mine\x1b[")
    before = emulator.export_state()
    if isinstance(damage, dict):
        damage = changed(terminal("other").export_state(), **damage)
    with pytest.raises(ValueError, match=r"terminal's state|surrogates"):
        emulator.import_state(damage)
    assert emulator.export_state() == before
