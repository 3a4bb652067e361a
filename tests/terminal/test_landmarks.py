"""Prompts, commands and their output, as the marks of shell integration tell them."""

import pytest

from agentcore_tui.protocol.prompts import MARK
from agentcore_tui.terminal import Emulator
from agentcore_tui.workspace.held.captions import program_of


def mark(kind, *fields):
    return f"\x1b]133;{';'.join(map(str, [kind, MARK, *fields]))}\x07"


def ran(command, output, status=0):
    ending = mark("A", status, 160, "/home")
    return f"$ {mark('B')}{command}\r\n{mark('E', 100)}{output}{ending}".encode()


def prompts_of(emulator):
    line, found = emulator.end_line - 1, []
    while (line := emulator.prompt_beside(line, is_older=True)) is not None:
        found.insert(0, emulator.text_between(*emulator.paragraph_at(line)))
    return found


@pytest.mark.parametrize("lazily", [False, True])
def test_places_survive_reflowing_and_a_restart(lazily):
    emulator, output = Emulator(40, 10), ("x" * 55 + "\r\n") * 400
    commands = [f"make {'target ' * number}now" for number in (0, 9, 1)]
    for command in commands:
        emulator.feed(ran(command, output, 2))
    for size in (17, 5), (90, 30), (33, 8):
        emulator.resize(*size, lazily=lazily)
        emulator.feed(b"later\r\n\r\n")
        copy = Emulator(2, 1)
        copy.import_state(emulator.export_state())
        emulator.finish_reflow()
        for each in emulator, copy:
            assert prompts_of(each) == [f"$ {command}" for command in commands]
            assert each.text_between(*each.last_output()) == output.replace("\r", "")
            assert each.activity[2:6] == (3, commands[-1], 2, 60)


def test_what_has_left_the_scrollback_is_not_found():
    emulator = Emulator(20, 4, scrollback=5)
    emulator.feed(ran("first", "a\r\n") + ran("seq", "".join(f"{n}\r\n" for n in range(50))))
    assert prompts_of(emulator) == []
    assert emulator.text_between(*emulator.last_output()).split() == [*map(str, range(42, 50))]


def test_a_status_that_a_gap_swallowed_is_unknown():
    emulator = Emulator(20, 4)
    emulator.feed(f"$ {mark('B')}make\r\n{mark('E', 1)}$ {mark('B')}".encode())
    assert emulator.activity[:5] == (None, None, 1, "make", None)


@pytest.mark.parametrize(
    ("command", "program"),
    [
        ("cd app && CI=1 sudo -E ./bin/pytest -q | tee log", "pytest"),
        ("cd app", "cd"),
        ("(make; make install)", "make"),
        ("A=1", "A=1"),
    ],
)
def test_a_command_line_is_called_after_its_program(command, program):
    assert program_of(command) == program
