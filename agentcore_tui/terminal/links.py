"""The web links in recent output."""

import re
from collections.abc import Iterator

from .document import Document, Paragraph

_URL_PUNCTUATION = r"\-.~:/?#\[\]@!$&'()*+,;=%|"
# Letters of any script but those that are written without spaces, where a URL would never end.
_URL_CHARACTER = rf"(?:[^\W\u0e00-\u0eff\u2e80-\ud7ff\uf900-\uffff]|[{_URL_PUNCTUATION}])"
_SCHEME = re.compile("https?://", re.IGNORECASE | re.ASCII)
_URL = re.compile(rf"(?ai:https?)://{_URL_CHARACTER}*+")
_HAS_HOST = re.compile(r"https?://[\w\[]", re.IGNORECASE)

# What may stand between a program's text and the edges of the screen.
_FRAME = " │┃║|"
_MAX_RIGHT_MARGIN = 4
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
    found = []
    for index, paragraph in enumerate(paragraphs):
        hyperlinks = [
            ((line, first), (line, end), target)
            for line, (row, legend) in enumerate(paragraph.rows, paragraph.first_line)
            for first, end, target in document.hyperlinks(row, legend)
        ]
        found += [(first, target) for first, _, target in hyperlinks]
        if "://" not in paragraph.text:
            continue
        for match in _URL.finditer(paragraph.text):
            position, _ = paragraph.span(*match.span())
            # The text of an OSC 8 link is often its target cut short.
            if not any(first <= position < end for first, end, _ in hyperlinks):
                found.append((position, _trim(_unwrap(paragraphs, index, match, columns))))
    newest_first = (url for _, url in sorted(found, reverse=True) if _HAS_HOST.match(url))
    return list(dict.fromkeys(newest_first))


def _unwrap(paragraphs: list[Paragraph], index: int, match: re.Match[str], columns: int) -> str:
    """Follow a URL that its program broke into lines at the right edge."""
    pieces = [match[0]]
    end = match.end()
    while index + 1 < len(paragraphs) and _is_at_right_edge(paragraphs[index], end, columns):
        index += 1
        text = paragraphs[index].text
        continuation = _CONTINUATION.match(text)
        if not continuation:
            break
        piece, end = continuation[1], continuation.end()
        if _SCHEME.match(piece) or _PROMPT_OR_RULE.fullmatch(piece):
            break
        if text[end:].strip(_FRAME) and not _UNLIKE_PROSE.search(piece):
            break
        pieces.append(piece)
    return "".join(piece.rstrip("|") for piece in pieces)


def _is_at_right_edge(paragraph: Paragraph, end: int, columns: int) -> bool:
    if paragraph.text[end:].strip(_FRAME):
        return False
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
