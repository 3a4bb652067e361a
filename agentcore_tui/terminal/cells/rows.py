"""A row of cells, held as two strings so that editing is slicing.

`cells` has one character for each column. A wide character is followed by `SPACER`, and a
grapheme cluster is one character that a `CodeTable` explains. `styles` has one character for each
cell, which the same code table turns into a pen. Both may stop early: the cells beyond are blank
and the styles beyond are the default. `wrapped` says that the text carries on in the next row.

A row is a plain tuple because the parser makes one for every write.
"""

Row = tuple[str, str, bool]
Position = tuple[int, int]
Span = tuple[Position, Position]

NEWLINE = "\r\n"
"""What ends a row in a program's output."""
SPACER = "\0"
DEFAULT_STYLE = "\0"
TAB_STYLES = "\x08\x07\x06\x05\x04\x03\x02\x01"
"""Of the blanks that a tab skipped. They count down to its stop, so damage to one shows."""
BLANK_ROW: Row = ("", "", False)


def split_wide_character(cells: str, column: int) -> str:
    """Blank the wide character that straddles the left edge of `column`, if there is one."""
    if cells[column : column + 1] == SPACER:
        return f"{cells[: column - 1]}  {cells[column + 1 :]}"
    return cells


def overwrite(row: Row, column: int, cells: str, styles: str) -> Row:
    old_cells, old_styles, wrapped = row
    end = column + len(cells)
    if SPACER in old_cells:
        old_cells = split_wide_character(split_wide_character(old_cells, column), end)
    return (
        f"{old_cells[:column].ljust(column)}{cells}{old_cells[end:]}",
        f"{old_styles[:column].ljust(column, DEFAULT_STYLE)}{styles}{old_styles[end:]}",
        wrapped,
    )


def crop(row: Row, columns: int) -> Row:
    cells, styles, wrapped = row
    if len(cells) <= columns:
        return row
    return split_wide_character(cells, columns)[:columns], styles[:columns], wrapped


def insert_blanks(row: Row, column: int, count: int, style: str, columns: int) -> Row:
    cells, styles, wrapped = row
    cells = split_wide_character(cells, column).ljust(column)
    styles = styles.ljust(column, DEFAULT_STYLE)
    widened = (
        cells[:column] + " " * count + cells[column:],
        styles[:column] + style * count + styles[column:],
        wrapped,
    )
    return crop(widened, columns)


def delete_cells(row: Row, column: int, count: int, style: str, columns: int) -> Row:
    cells, styles, wrapped = row
    end = column + count
    cells = split_wide_character(split_wide_character(cells, column), end)
    narrowed = (cells[:column] + cells[end:], styles[:column] + styles[end:], wrapped)
    if style == DEFAULT_STYLE and not wrapped:
        return narrowed
    return overwrite(narrowed, columns - count, " " * count, style * count)


def is_blank(row: Row) -> bool:
    return not row[0].strip(" ")


def used_rows(rows: list[Row]) -> list[Row]:
    """`rows` without the blank ones at the end, and with its last line ended."""
    used = list(rows)
    while used and is_blank(used[-1]):
        used.pop()
    return [*used[:-1], (*used[-1][:2], False)] if used else []
