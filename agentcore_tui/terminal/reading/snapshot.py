"""Text and styles as escape sequences that a terminal of any size can replay."""

from agentcore_tui.terminal.cells import sgr
from agentcore_tui.terminal.cells.pen import Pen
from agentcore_tui.terminal.cells.rows import DEFAULT_STYLE
from agentcore_tui.terminal.reading.document import Document, Paragraph

_DEFAULT_PEN = Pen()


def snapshot(document: Document) -> bytes:
    """It leaves the cursor where it was, so that later output carries on from there."""
    paragraphs = document.everything()
    text = "\r\n".join(
        _encode(document, paragraph, is_last=paragraph is paragraphs[-1])
        for paragraph in paragraphs
    )
    return (text + _to_cursor(document, paragraphs[-1])).encode() if paragraphs else b""


def _to_cursor(document: Document, last: Paragraph) -> str:
    """The way from the end of the text."""
    column, down = document.cursor_column, document.cursor_line - last.first_line
    down -= len(last.rows) - 1
    if column is None:
        return "\r\n"
    if not down and column == len(last.rows[-1][0][0]):
        return ""
    up = f"\x1b[{-down}A" if down < 0 else ""
    return "\r\n" * down + up + f"\x1b[{column + 1}G"


def _encode(document: Document, paragraph: Paragraph, is_last: bool) -> str:
    pieces: list[str] = []
    pen = _DEFAULT_PEN
    for (cells, styles, wrapped), code_table in paragraph.rows:
        width = len(cells)
        # The last line keeps its spaces, so that the cursor ends where a prompt left it.
        if not wrapped and not is_last:
            width = max(len(cells.rstrip(" ")), len(styles.rstrip(DEFAULT_STYLE)))
        for text, next_pen in document.runs(
            (cells[:width], styles[:width], False), code_table, width
        ):
            pieces += _change(pen, next_pen), text
            pen = next_pen
    return "".join(pieces) + _change(pen, _DEFAULT_PEN)


def _change(old: Pen, new: Pen) -> str:
    look = f"\x1b[{sgr.describe(new)}m" if old[:-1] != new[:-1] else ""
    link = f"\x1b]8;;{new.link or ''}\x1b\\" if old.link != new.link else ""
    return look + link
