"""The quick ways through common output give what the general ways do."""

import itertools

from rich.cells import get_character_cell_size

from agentcore_tui.terminal.cells.rows import SPACER
from agentcore_tui.terminal.cells.widths import MARK, measure
from agentcore_tui.terminal.parser import tokeniser


def test_every_character_is_measured_as_rich_does():
    forms = {0: MARK + "{}", 1: "{}", 2: "{}" + SPACER}
    characters = [chr(code) for code in range(0xA0, 0x10000)]
    expected = [forms[get_character_cell_size(each)].format(each) for each in characters]
    for between in "", " ", "a":
        assert measure(between.join(characters)) == between.join(expected)


def test_plain_lines_are_split_as_any_other_output():
    pieces = "a", "日", "\r\n", "\r", "\n", "\t", "\x7f", "\udcff", "\x1b[m"
    taken = 0
    for text in map("".join, itertools.product(pieces, repeat=5)):
        if parts := tokeniser._split_plain_lines(text):
            assert parts == tokeniser._TOKEN.split(text)
            taken += 1
    assert taken > 100
