"""Resizing, searching and saving, with more scrollback than is dealt with at once."""

import asyncio
import threading

import pytest

from agentcore_tui.config import Config
from agentcore_tui.shell.reflowing import GradualReflow
from agentcore_tui.terminal import Emulator, InputModes, Lines, Pen
from agentcore_tui.ui import desktop
from agentcore_tui.ui.actions import reading
from agentcore_tui.ui.new_file import NewFile
from agentcore_tui.ui.widgets.terminal.copier import Copier
from tests.support.desk import transcript
from tests.support.terminal import ESCAPE, PREFIX
from tests.support.waiting import until

LINES = [f"line {number:05} " + "." * 70 + " end" for number in range(20_000)]
OUTPUT = "".join(f"{line}\r\n" for line in LINES).encode()


@pytest.fixture
async def desk(new_desk):
    desk = new_desk(size=(100, 24), config=Config(keep=False, scrollback=50_000))
    (await desk.open()).output(b"\r\x1b[K" + OUTPUT)
    await desk.shows("line 19999")
    return desk


@pytest.fixture
def finish(monkeypatch):
    """The older lines are folded only once this is set."""
    allowed, fold = asyncio.Event(), GradualReflow._fold_the_rest

    async def fold_when_allowed(self):
        await allowed.wait()
        await fold(self)

    monkeypatch.setattr(GradualReflow, "_fold_the_rest", fold_when_allowed)
    return allowed


async def narrow(desk):
    await desk.resize(50, 24)
    await until(lambda: desk.tab.emulator.is_reflowing)


@pytest.mark.parametrize(("away", "back"), [("", ""), (f"{PREFIX}2", f"{PREFIX}1"), ("/", ESCAPE)])
async def test_a_reader_far_back_keeps_their_place_through_a_resize(desk, finish, away, back):
    emulator = desk.tab.emulator
    await desk.new_shell()
    await desk.menu(f"1{PREFIX}fline 00100\r")
    await until(lambda: "line 00100 ...." in desk.text and not desk.dialogs)
    viewport = desk.app.main.terminal.viewport
    top = viewport.reader.line_text(viewport.top)[:10]
    await narrow(desk)
    await desk.type(away)
    finish.set()
    await until(lambda: not emulator.is_reflowing)
    await desk.type(back)
    await until(
        lambda: desk.lines[3][:10] == top and desk.lines[4].endswith(". end"), lambda: desk.text
    )


async def test_a_search_during_a_reflow_waits_for_it(desk, finish):
    await narrow(desk)
    await desk.menu("fline 00007")
    await desk.shows("searching…")
    finish.set()
    await desk.shows("line 00007 ....", "match 1 of 1")


async def test_another_resize_drops_a_search_that_waits(desk, finish):
    await narrow(desk)
    await desk.menu("fline 00007")
    await desk.shows("searching…")
    await desk.resize(60, 24)
    await desk.no_longer_shows("searching…")
    finish.set()


async def test_a_long_save_goes_on_in_the_background(desk, finish, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_SAVE_PATIENCE_SECONDS", 0)
    await narrow(desk)
    await desk.menu(f"S{tmp_path}/out\r")
    await until(lambda: any("Saved to" in message for message in desk.messages))
    assert (tmp_path / "out").read_text().splitlines()[: len(LINES)] == LINES
    finish.set()


@pytest.fixture
def stalled():
    """Pieces of text that stop halfway, until `go_on` is set."""

    def pieces(*_):
        yield from LINES
        pieces.is_halfway = True
        pieces.go_on.wait()
        yield "the end"

    pieces.is_halfway, pieces.go_on = False, threading.Event()
    yield pieces
    pieces.go_on.set()


async def test_a_save_has_no_name_until_it_is_whole(desk, tmp_path, monkeypatch, stalled):
    monkeypatch.setattr(reading, "_SAVE_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(Lines, "transcript_pieces", stalled)
    await desk.menu(f"S{tmp_path}/out\r")
    await until(lambda: stalled.is_halfway)
    assert not (tmp_path / "out").exists()
    stalled.go_on.set()
    await until((tmp_path / "out").exists)
    assert (tmp_path / "out").read_text().endswith("the end")


def test_quitting_during_a_save_leaves_nothing(tmp_path, stalled):
    async def save_and_quit():
        saving = asyncio.create_task(NewFile(folder / "out").write(stalled()))
        await until(lambda: stalled.is_halfway and not saving.done())

    (folder := tmp_path / "saved").mkdir()
    asyncio.run(save_and_quit())
    assert list(folder.iterdir()) == []


async def test_a_save_replaces_no_file_that_appeared_meanwhile(tmp_path):
    file = NewFile(tmp_path / "out")
    (tmp_path / "out").write_text("precious")
    with pytest.raises(FileExistsError):
        await file.write(LINES)
    assert (tmp_path / "out").read_text() == "precious"


def lazily_narrowed(scrollback):
    emulator = Emulator(100, 5, scrollback=scrollback)
    emulator.feed(OUTPUT)
    emulator.resize(50, 5, lazily=True)
    assert emulator.is_reflowing
    return emulator


def test_what_is_cleared_during_a_reflow_stays_cleared():
    emulator = lazily_narrowed(50_000)
    emulator.feed(b"\x1b[3J")
    emulator.finish_reflow()
    assert emulator.first_line == emulator.top_line


@pytest.mark.parametrize("more_lines", [500, 30_000])
def test_what_is_pushed_out_during_a_reflow_stays_out(more_lines):
    emulator = lazily_narrowed(5000)
    emulator.feed(b"more\r\n" * more_lines)
    before = emulator.transcript()
    emulator.finish_reflow()
    assert emulator.transcript() == before


def test_a_reflow_goes_on_in_the_process_that_takes_the_shell():
    taker = Emulator(80, 24)
    taker.import_state(lazily_narrowed(50_000).export_state())
    taker.finish_reflow()
    assert taker.line_text(taker.first_line + 1) == LINES[0][50:]


async def test_a_long_selection_is_copied_as_it_was_when_asked_for(desk):
    terminal = desk.app.main.terminal
    await desk.menu("v")
    first = desk.tab.emulator.search("line 00000")[0][0]
    terminal.viewport.selection = first, (first[0] + len(LINES) - 1, 100)
    await terminal.press_copy_key("y")
    assert not desk.app.frontend.last_copy
    desk.tab.emulator.feed(b"\x1b[2J\x1b[3J")
    await until(lambda: desk.app.frontend.last_copy)
    assert desk.app.frontend.last_copy.split("\n") == LINES


async def test_a_later_copy_replaces_one_that_is_still_being_gathered():
    copied = []
    copier = Copier(copied.append)
    copier.start(iter(LINES))
    copier.start(iter(["short"]))
    copier.start(iter(LINES[:1000]))
    copier.start(iter([""]))
    await until(lambda: len(copied) == 2)
    assert copied == ["short", "".join(LINES[:1000])]


@pytest.mark.parametrize("text", ["é日a" * 100_001, "ab\x1b\x9b\n" * 100_000], ids=["fit", "unfit"])
async def test_a_copy_prepared_in_slices_comes_to_the_same(text):
    assert await desktop.prepare_long_copy(text) == desktop.prepare_copy(text)


async def test_a_long_saved_screen_is_read_back_by_the_pump_ahead_of_new_output(new_desk):
    config = Config(keep=False, scrollback=50_000, save_screens=True)
    desk = new_desk(config=config)
    (await desk.open()).output(b"\r\x1b[K" + OUTPUT)
    await desk.shows("line 19999")
    await desk.quit()

    desk, at_first = new_desk(config=config), []
    await desk.ready()
    desk.workspace.shells.created.connect(lambda new: at_first.append(new.emulator.transcript()))
    await desk.type("R")
    await desk.runs("echo x$((6*7))", "x42")
    before, _, _ = transcript(desk.tab).partition("x42")
    assert (at_first, [line for line in before.split("\n") if line[:5] == "line "]) == ([""], LINES)


@pytest.mark.parametrize("cut", [0, 7, 10, 13])
def test_a_saved_screen_goes_behind_a_full_screen_program_whenever_that_is_taken_up(cut):
    saved, emulator = b"\x1b[44m12345678\x1b[m\r\n$ ", Emulator(5, 4)
    emulator.feed_main_screen(saved[:cut])
    emulator.restore_modes(InputModes(alternate_screen=True))
    for byte in saved[cut:]:
        emulator.feed_main_screen(bytes([byte]))
    assert emulator.alternate
    assert emulator.runs(emulator.top_line) == [(" " * 5, Pen())]
    emulator.feed(b"\x1b[?1049lls")
    assert emulator.transcript() == "12345678\n$ ls\n"
