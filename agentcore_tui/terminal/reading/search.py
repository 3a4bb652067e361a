"""Finding text, in a stretch of lines at a time."""

import contextlib
import re
import warnings
from functools import lru_cache

from agentcore_tui.errors import UserError
from agentcore_tui.terminal.cells.rows import Span
from agentcore_tui.terminal.reading.document import Document
from agentcore_tui.time_limit import in_bounded_time


class PatternError(UserError):
    pass


def search(document: Document, text: str, start: int, end: int, *, is_regex: bool) -> list[Span]:
    """The matches that begin in those lines."""
    pattern = _compiled(text, is_regex)
    paragraphs = document.paragraphs_around(start, end)
    if is_regex:  # Only the matching counts against its time.
        paragraphs = iter(list(paragraphs))
    too_slow = PatternError("That takes too long. Use fewer repeats.")
    with in_bounded_time(too_slow) if is_regex else contextlib.nullcontext():
        found = [(each, hits) for each in paragraphs if (hits := [*pattern.finditer(each.text)])]
    spans = (
        paragraph.span(*match.span())
        for paragraph, matches in found
        for match in matches
        if match[0]
    )
    # One cluster can hold several matches.
    return list(dict.fromkeys(span for span in spans if start <= span[0][0] < end))


@lru_cache(maxsize=8)
def _compiled(text: str, is_regex: bool) -> re.Pattern[str]:
    """Compile a search. Case matters only if `text` has a capital letter."""
    source = text if is_regex else re.escape(text)
    letters = re.sub(r"\\.", "", source)
    try:
        with warnings.catch_warnings(action="ignore"):  # They would print over the screen.
            return re.compile(source, re.IGNORECASE if letters == letters.lower() else 0)
    except (re.error, ValueError, OverflowError, RecursionError) as error:
        raise PatternError(f"Bad regex: {getattr(error, 'msg', error)}.") from None
