"""Markdown as rows of styled text. HTML stays text, and a link is shown and never made live."""

import re
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from textual.content import Content

from agentcore_tui.ui.content import NOTHING, joined, plain

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_FENCE = re.compile(r" {0,3}(`{3,}(?!.*`)|~{3,})")
_INLINE_STYLES = {"strong": "bold", "em": "italic", "s": "strike", "link": "underline"}
_NARROWEST = 8
_LINES_A_PIECE = 50
_COLUMN_GAP = plain("  ")


def paragraphs(text: str) -> Iterator[str]:
    """Cut text where its parts can be laid out apart, so that a new word redoes only the last."""
    lines: list[str] = []
    fence = ""
    for line in text.split("\n"):
        if lines and not (fence or lines[-1].strip()) and line[:1].strip():
            yield "\n".join(lines).rstrip()
            lines = []
        if mark := _FENCE.match(line):
            closes = mark[1].startswith(fence) and not line[mark.end() :].strip()
            fence = ("" if closes else fence) if fence else mark[1]
        if lines or line.strip():
            lines.append(line)
    if lines:
        yield "\n".join(lines).rstrip()


def pieces(paragraph: str) -> list[str]:
    """Cut a long fenced block into several that are each fenced. Anything else stays whole."""
    opening, *lines = paragraph.split("\n")
    if len(lines) <= _LINES_A_PIECE or not (mark := _FENCE.match(opening)):
        return [paragraph]
    closing = next((at for at, line in enumerate(lines) if mark[1] in line), len(lines))
    starts = [*range(0, max(closing, 1), _LINES_A_PIECE)]
    spans = zip(starts, [*starts[1:], None], strict=True)
    return ["\n".join([opening, *lines[start:end], ""]) for start, end in spans]


def code_in(text: str) -> str | None:
    """Return the code, if the text is one fenced block."""
    tokens = _PARSER.parse(text)
    return tokens[0].content.removesuffix("\n") if [it.type for it in tokens] == ["fence"] else None


def rows_of(text: str, width: int) -> list[Content]:
    try:
        rows = _blocks(SyntaxTreeNode(_PARSER.parse(text)).children, width)
    except RecursionError:  # The parser sets no limit to the depth of emphasis.
        rows = []
    # The definition of a link has no rows of its own, and must not vanish.
    return rows or verbatim(text, width)


def verbatim(text: str, width: int, style: str = "") -> list[Content]:
    """Return rows that keep every space."""
    lines = (plain(line.expandtabs(4), style) for line in text.replace("\r", "").split("\n"))
    return [row for line in lines for row in line.fold(max(width, 2)) or [NOTHING]]


def wrapped(text: str, width: int, style: str = "") -> list[Content]:
    return _wrap([plain(line, style) for line in text.split("\n")], width)


def hanging(first: Content, rows: list[Content]) -> list[Content]:
    """Put `first` before the first row, and as much space before the others."""
    space = plain(" " * first.cell_length)
    return [(space if index else first) + row for index, row in enumerate(rows or [NOTHING])]


def _wrap(lines: Sequence[Content], width: int) -> list[Content]:
    return [row.rstrip() for line in lines for row in line.wrap(max(width, _NARROWEST))]


def _blocks(nodes: Sequence[SyntaxTreeNode], width: int) -> list[Content]:
    return [row for node in nodes for row in _block(node, width)]


def _block(node: SyntaxTreeNode, width: int) -> list[Content]:
    match node.type:
        case "paragraph":
            return _wrap(_inline(node).split("\n"), width)
        case "heading":
            return _wrap(_inline(node).stylize("$accent bold").split("\n"), width)
        case "fence" | "code_block":
            return hanging(
                plain("  "), verbatim(node.content.removesuffix("\n"), width - 2, "$success")
            )
        case "bullet_list" | "ordered_list":
            return [row for item in node.children for row in _item(item, width)]
        case "blockquote":
            return [plain("┃ ", "$rule") + row for row in _blocks(node.children, width - 2)]
        case "table":
            return _table(node, width)
        case "hr":
            return [plain("─" * width, "$rule")]
    return _blocks(node.children, width)


def _item(item: SyntaxTreeNode, width: int) -> list[Content]:
    marker = plain(f"{item.info}. " if item.info else "• ", "$muted")
    return hanging(marker, _blocks(item.children, width - marker.cell_length))


def _table(node: SyntaxTreeNode, width: int) -> list[Content]:
    """Lay it out in columns, or as a list of records where they would not fit."""
    lines = [line for part in node.children for line in part.children]
    headings, *body = ([_inline(cell) for cell in line.children] for line in lines)
    headings = [heading.stylize("bold") for heading in headings]
    widths = [max(it.cell_length for it in column) for column in zip(headings, *body, strict=False)]
    if sum(widths) + _COLUMN_GAP.cell_length * (len(widths) - 1) <= width or not body:
        rule = [plain("─" * size, "$rule") for size in widths]
        return [_in_columns(cells, widths) for cells in (headings, rule, *body)]
    records = ([h + ": " + it for h, it in zip(headings, cells, strict=False)] for cells in body)
    return [row for it in records for row in hanging(plain("• ", "$muted"), _wrap(it, width - 2))]


def _in_columns(cells: list[Content], widths: list[int]) -> Content:
    padded = (it.pad_right(size - it.cell_length) for it, size in zip(cells, widths, strict=False))
    return joined(_COLUMN_GAP, padded)


def _inline(node: SyntaxTreeNode) -> Content:
    match node.type:
        case "text":
            return plain(node.content)
        case "code_inline":
            return plain(node.content, "$success")
        case "softbreak" | "hardbreak":
            return Content("\n")
    content = NOTHING.join([*map(_inline, node.children)])
    if style := _INLINE_STYLES.get(node.type):
        content = content.stylize(style)
    address = str(node.attrs.get("href") or node.attrs.get("src") or "")
    is_hidden = address and address != content.plain
    return content + plain(f" ({address})", "$muted") if is_hidden else content
