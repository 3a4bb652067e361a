"""Breaking lines into rows again for another width."""

from collections.abc import Iterator, Sequence

from agentcore_tui.terminal.cells.rows import DEFAULT_STYLE, SPACER, Position, Row

_BLOCK_ROWS = 4096


def fold(cells: str, styles: str, columns: int) -> list[Row]:
    """Break one line into rows. A row stops one cell short rather than split a wide character."""
    rows: list[Row] = []
    start = 0
    while len(cells) - start > columns:
        end = start + columns
        if cells[end] == SPACER:
            end -= 1
        rows.append((cells[start:end], styles[start:end], True))
        start = end
    rows.append((cells[start:], styles[start:], False))
    return rows


def reflow(rows: Sequence[Row], columns: int) -> list[Row]:
    reflowed: list[Row] = []
    for line in _lines(rows):
        reflowed += _refold(line, columns)
    return reflowed


def reflow_with_cursor(
    rows: Sequence[Row], columns: int, cursor: Position
) -> tuple[list[Row], Position]:
    """Fold rows to a new width, and return them with the cursor's new (row, column).

    The column is `columns` when a wrap is due.
    """
    reflowed: list[Row] = []
    y, x = cursor
    for line in _lines(rows):
        if 0 <= y < len(line):
            offset = sum(len(cells) for cells, _, _ in line[:y]) + x
            folded = _refold(line, columns, minimum_length=offset)
            index = 0
            while index < len(folded) - 1 and offset >= len(folded[index][0]):
                offset -= len(folded[index][0])
                index += 1
            cursor = (len(reflowed) + index, offset)
            reflowed += folded
        else:
            reflowed += _refold(line, columns)
        y -= len(line)
    return reflowed, cursor


def start_of_line(wraps: bytes, ends_below: int) -> int:
    """Return the first row that has exactly `ends_below` line ends at or below it.

    `wraps` has a 0 for each row that ends a line.
    """
    for end in range(len(wraps), 0, -_BLOCK_ROWS):
        start = max(end - _BLOCK_ROWS, 0)
        if (ends := wraps.count(0, start, end)) > ends_below:
            return start + len(wraps[start:end].rsplit(b"\0", ends_below + 1)[0]) + 1
        ends_below -= ends
    return 0


def _lines(rows: Sequence[Row]) -> Iterator[Sequence[Row]]:
    start = 0
    for end, (_, _, wrapped) in enumerate(rows, 1):
        if not wrapped or end == len(rows):
            yield rows[start:end]
            start = end


def _refold(line: Sequence[Row], columns: int, minimum_length: int = 0) -> Sequence[Row]:
    cells, styles, continues = line[-1]
    if len(line) > 1:
        cells = "".join([row[0] for row in line])
        styles = "".join([row[1].ljust(len(row[0]), DEFAULT_STYLE) for row in line])
    elif len(cells) <= columns >= minimum_length:
        return line
    # Trailing blanks are padding: they keep their colour where they fit but earn no row.
    length = max(len(cells if continues else cells.rstrip(" ")), minimum_length)
    rows = fold(cells[:length].ljust(length), styles[:length], columns)
    last_start = length - len(rows[-1][0])
    last = slice(last_start, last_start + columns)
    rows[-1] = (cells.ljust(length)[last], styles[last], continues)
    return rows
