"""Finding text, and the word under the pointer."""

import re
import unicodedata

from agentcore_tui.terminal.cells.rows import Position
from agentcore_tui.terminal.cells.widths import JOINER
from agentcore_tui.terminal.reading.document import Document
from agentcore_tui.terminal.reading.links import find_urls

Span = tuple[Position, Position]

# What paths, addresses and options are made of, besides letters and digits.
_WORD_PUNCTUATION = frozenset("_-./~:@%+=?&#$\\" + JOINER)
_SENTENCE_PUNCTUATION = ".:?"


def search(document: Document, text: str) -> list[Span]:
    """Case matters only if `text` has a capital letter."""
    if not text:
        return []
    pattern = re.compile(re.escape(text), re.IGNORECASE if text == text.lower() else 0)
    spans: list[Span] = []
    for paragraph in document.paragraphs(document.first_line):
        for match in pattern.finditer(paragraph.text):
            span = paragraph.span(*match.span())
            # One cluster can hold several matches.
            if not spans or span != spans[-1]:
                spans.append(span)
    return spans


def word_at(document: Document, position: Position) -> Span:
    """The URL or word at `position`, or else just its cell."""
    line, column = position[0], max(position[1], 0)
    cell = (line, column), (line, column + 1)
    if not document.first_line <= line < document.end_line:
        return cell
    paragraph = next(document.paragraphs(document.paragraph_start(line)))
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
