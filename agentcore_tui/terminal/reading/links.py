"""The web links in recent output."""

import re
from collections.abc import Iterator

from agentcore_tui.terminal.cells.rows import Position
from agentcore_tui.terminal.reading.document import Document, Paragraph

_URL_PUNCTUATION = r"\-.~:/?#\[\]@!$&'()*+,;=%|"
# Letters of any script but those that are written without spaces, where a URL would never end.
_URL_CHARACTER = rf"(?:[^\W\u0e00-\u0eff\u2e80-\ud7ff\uf900-\uffff]|[{_URL_PUNCTUATION}])"
_SCHEME = re.compile("https?://", re.IGNORECASE | re.ASCII)
_URL = re.compile(rf"(?ai:https?)://{_URL_CHARACTER}*+")
_HAS_HOST = re.compile(r"https?://[\w\[]", re.IGNORECASE)

# What may stand between a program's text and the edges of the screen.
_FRAME = " │┃║|"
_MARGIN = re.compile(f"[{_FRAME}]*+")
_MAX_RIGHT_MARGIN = 4
_MIN_WRAPPING_WIDTH = 40
_CONTINUATION = re.compile(rf"[{_FRAME}]*+({_URL_CHARACTER}++)")
_UNLIKE_PROSE = re.compile(r"[=&%/_]|[a-zA-Z]\d|\d[a-zA-Z]")
_PROMPT_OR_RULE = re.compile(r"\W*|.*[$#]")

_TRAILING_PUNCTUATION = ".,;:!?'*|(["
_OPENERS = {")": "(", "]": "["}


def find_urls(text: str) -> Iterator[tuple[int, str]]:
    """Each URL in one line of text, with its offset."""
    for match in _URL.finditer(text):
        if _HAS_HOST.match(url := _trim(match[0])):
            yield match.start(), url


def recent_links(document: Document, columns: int, recent_lines: int) -> list[str]:
    start = max(document.end_line - recent_lines, document.first_line)
    start = document.paragraph_start(min(start, document.top_line))
    paragraphs = list(document.paragraphs(start))
    hyperlinks = {
        line: list(document.hyperlinks(row, code_table))
        for paragraph in paragraphs
        for line, (row, code_table) in enumerate(paragraph.rows, paragraph.first_line)
    }
    found = [((line, x), target) for line, links in hyperlinks.items() for x, _, target in links]
    for (line, column), url in _written_urls(paragraphs, columns):
        # The text of an OSC 8 link is often its target cut short.
        if not any(first <= column < end for first, end, _ in hyperlinks[line]):
            found.append(((line, column), url))
    newest_first = (url for _, url in sorted(found, reverse=True) if _HAS_HOST.match(url))
    return list(dict.fromkeys(newest_first))


def _written_urls(paragraphs: list[Paragraph], columns: int) -> Iterator[tuple[Position, str]]:
    """Yield the URLs in the text, joining any that the program broke at the right edge."""
    index = offset = 0
    while index < len(paragraphs):
        paragraph = paragraphs[index]
        match = _URL.search(paragraph.text, offset) if offset or "://" in paragraph.text else None
        if not match:
            index, offset = index + 1, 0
            continue
        pieces, offset, width = [match[0]], match.end(), 0
        while index + 1 < len(paragraphs) and _MARGIN.fullmatch(paragraphs[index].text, offset):
            following = _continuation(pieces[-1], paragraphs[index + 1].text)
            if not following:
                break
            # Two lines cut at one length show where the edge was before the window was resized.
            if following.end() == offset >= _MIN_WRAPPING_WIDTH:
                width = offset
            if offset != width and not _is_at_right_edge(paragraphs[index], offset, columns):
                break
            pieces.append(following[1])
            index, offset = index + 1, following.end()
        url = _trim("".join(piece.rstrip("|") for piece in pieces))
        yield paragraph.span(*match.span())[0], url


def _continuation(previous_piece: str, text: str) -> re.Match[str] | None:
    """The start of `text`, if it looks like more of a URL and not like what follows one."""
    match = _CONTINUATION.match(text)
    if not match or _PROMPT_OR_RULE.fullmatch(match[1]):
        return None
    if _SCHEME.match(match[1]) and not previous_piece.endswith("="):
        return None
    return match if _MARGIN.fullmatch(text, match.end()) or _UNLIKE_PROSE.search(match[1]) else None


def _is_at_right_edge(paragraph: Paragraph, end: int, columns: int) -> bool:
    _, (line, column) = paragraph.span(end - 1, end)
    # A line that the terminal had to wrap was not broken to fit by its program.
    return line == paragraph.first_line and column >= columns - _MAX_RIGHT_MARGIN


def _trim(url: str) -> str:
    """Drop the sentence's punctuation, and closing brackets that were opened outside."""
    url = url.partition("](")[0]
    surplus = {closer: url.count(closer) - url.count(opener) for closer, opener in _OPENERS.items()}
    end = len(url)
    while end:
        last = url[end - 1]
        if surplus.get(last, 0) > 0:
            surplus[last] -= 1
        elif last not in _TRAILING_PUNCTUATION:
            break
        end -= 1
    return url[:end]
