"""The word under the pointer, and moving by words."""

import unicodedata
from collections.abc import Iterator
from itertools import islice, pairwise

from agentcore_tui.terminal.cells.clusters import JOINER
from agentcore_tui.terminal.cells.rows import SPACER, Position, Span
from agentcore_tui.terminal.reading.document import Document
from agentcore_tui.terminal.reading.links import find_urls

# What paths, addresses and options are made of, besides letters and digits.
_WORD_PUNCTUATION = frozenset("_-./~:@%+=?&#$\\" + JOINER)
_SENTENCE_PUNCTUATION = ".:?"
_BLANK, _LETTER, _OTHER = range(3)
# A motion gives up here, so that one key cannot hold up the app.
_FARTHEST_CELLS = 20_000


def word_at(document: Document, position: Position) -> Span:
    """The URL or word at `position`, or else just its cell."""
    line, column = position[0], max(position[1], 0)
    cell = (line, column), (line, column + 1)
    if not document.first_line <= line < document.end_line:
        return cell
    paragraph = next(document.paragraphs_around(line, line + 1))
    text, offset = paragraph.text, paragraph.offset((line, column))
    if offset is None:
        return cell
    for start, url in find_urls(text):
        if start <= offset < start + len(url):
            return paragraph.span(start, start + len(url))
    start, end = offset, offset + 1
    if _is_in_word(text[offset]):
        while start and _is_in_word(text[start - 1]):
            start -= 1
        while end < len(text) and _is_in_word(text[end]):
            end += 1
        if any(map(str.isalnum, text[start:end])):
            end = max(start + len(text[start:end].rstrip(_SENTENCE_PUNCTUATION)), offset + 1)
    return paragraph.span(start, end)


def _is_in_word(character: str) -> bool:
    return character in _WORD_PUNCTUATION or unicodedata.category(character)[0] in "LMN"


def next_word(document: Document, start: Position, *, to_end: bool, big: bool) -> Position:
    """Move as vi's `w` does, or `e` with `to_end`. A `big` word is all that lies between blanks."""
    cells = _cells(document, start, 1, big)
    return _edge(cells, start, wants_last=to_end)


def previous_word(document: Document, start: Position, *, big: bool) -> Position:
    return _edge(_cells(document, start, -1, big), start, wants_last=True)


def _edge(cells: Iterator[tuple[Position, int]], start: Position, *, wants_last: bool) -> Position:
    """The first or the last cell of the next word, in the order that the cells come."""
    for one, other in pairwise(islice(cells, _FARTHEST_CELLS)):
        position, kind = one if wants_last else other
        if one[1] != other[1] and kind != _BLANK and position != start:
            return position
    return start


def _cells(
    document: Document, start: Position, step: int, big: bool
) -> Iterator[tuple[Position, int]]:
    stop = document.end_line if step > 0 else document.first_line - 1
    for line in range(start[0], stop, step):
        (cells, _, wrapped), code_table = document.row(line)
        for column, cell in list(enumerate(cells if wrapped else cells + " "))[::step]:
            is_behind = line == start[0] and (column - min(start[1], len(cells))) * step < 0
            if cell != SPACER and not is_behind:
                first = code_table.cluster(cell)[0]
                is_letter = big or first.isalnum() or first == "_"
                yield (line, column), _BLANK if first == " " else _LETTER if is_letter else _OTHER
    yield start, _BLANK
