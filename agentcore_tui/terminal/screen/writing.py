"""Putting text on the grid."""

from itertools import repeat

from pyte.modes import DECAWM, IRM

from agentcore_tui.terminal.cells.pen import BACKGROUND
from agentcore_tui.terminal.cells.rows import (
    BLANK_ROW,
    DEFAULT_STYLE,
    NEWLINE,
    SPACER,
    Row,
    crop,
    delete_cells,
    insert_blanks,
    overwrite,
)
from agentcore_tui.terminal.cells.widths import MARK, MARKS, extend_cluster, measure
from agentcore_tui.terminal.history.page import PAGE_ROWS
from agentcore_tui.terminal.history.reflow import fold
from agentcore_tui.terminal.screen.charsets import DEFAULT_CHARSETS, Charsets
from agentcore_tui.terminal.screen.editing import EditingGrid


class WritingGrid(EditingGrid):
    charsets: Charsets
    # The cells written since the last control function, for REP.
    last_written = ""

    def draw(self, data: str) -> None:
        """Write any text that has no control characters."""
        if self.charsets is not DEFAULT_CHARSETS:
            data = self.charsets.translate(data)
            if self.charsets.single_shift is not None:
                self.use_charsets(self.charsets._replace(single_shift=None))
        self.write_measured(measure(data))

    def write_measured(self, measured: str) -> None:
        style = self.code_table.pens[self.pen]
        for index, piece in enumerate(MARKS.split(measured)):
            if index % 2:
                self._add_marks(piece)
            elif piece:
                self.write(piece, style * len(piece))

    def write(self, cells: str, styles: str) -> None:
        self.last_written = cells
        cursor = self.cursor
        x = cursor.x
        end = x + len(cells)
        if end > self.columns or IRM in self.mode:
            self._write_row_by_row(cells, styles)
            return
        y = cursor.y
        old_cells, old_styles, wrapped = row = self.rows[y]
        if len(old_cells) == x == len(old_styles):
            self.rows[y] = (old_cells + cells, old_styles + styles, wrapped)
        elif not x and len(old_cells) <= end:
            self.rows[y] = (cells, styles, wrapped)
        elif len(old_cells) <= x:
            old_styles = old_styles.ljust(x, DEFAULT_STYLE)
            self.rows[y] = (old_cells.ljust(x) + cells, old_styles + styles, wrapped)
        else:
            self.rows[y] = overwrite(row, x, cells, styles)
        cursor.x = end

    def write_line(self, cells: str, styles: str) -> None:
        """`write` and `next_line`, quicker where output is scrolling by."""
        rows, cursor = self.rows, self.cursor
        top, bottom = self.margins
        is_scrolling = cursor.y == bottom and rows[bottom] is BLANK_ROW and not cursor.x
        if is_scrolling and len(cells) <= self.columns and not self.pen and IRM not in self.mode:
            rows.insert(bottom, (cells, styles, False))
            lost = rows.pop(top)
            if not (top or self.alternate):
                self.scrollback.recent.append(lost)
        else:
            self.write(cells, styles)
            self.next_line()

    def draw_lines(self, text: str) -> None:
        """Write `text`, which starts and ends with CR LF and has no other control characters."""
        self.next_line()
        start = len(NEWLINE)
        # Blank lines above the bottom margin only move the cursor.
        blank = (len(text) - len(text.lstrip(NEWLINE))) // len(NEWLINE) - 1
        skipped = max(min(blank, self.margins.bottom - self.cursor.y), 0)
        self.cursor.y += skipped
        start += skipped * len(NEWLINE)
        while start < len(text) and not self._can_append_lines():
            end = text.index(NEWLINE, start)
            if end > start:
                self.draw(text[start:end])
            self.next_line()
            start = end + len(NEWLINE)
        if start < len(text):
            self._append_lines(text[start : -len(NEWLINE)])

    def repeat_last_character(self, count: int = 0) -> None:
        if self.last_written:
            cell = self.last_written[-2 if self.last_written[-1] == SPACER else -1 :]
            cells = cell * min(count or 1, self.columns * self.lines // len(cell))
            self.write(cells, self.code_table.pens[self.pen] * len(cells))

    def use_charsets(self, charsets: Charsets) -> None:
        # The parser tests for the default by identity.
        self.charsets = DEFAULT_CHARSETS if charsets == DEFAULT_CHARSETS else charsets

    def designate_charset(self, slot: int, name: str) -> None:
        self.use_charsets(self.charsets.designate(slot, name))

    def lock_shift(self, slot: int) -> None:
        self.use_charsets(self.charsets._replace(active=slot))

    def single_shift(self, slot: int) -> None:
        self.use_charsets(self.charsets._replace(single_shift=slot))

    def shift_in(self) -> None:
        if self.charsets.active:
            self.lock_shift(0)

    def shift_out(self) -> None:
        self.lock_shift(1)

    def _can_append_rows(self) -> bool:
        return self.cursor.y == self.margins.bottom and self.rows[self.cursor.y] is BLANK_ROW

    def _can_append_lines(self) -> bool:
        return (
            self._can_append_rows()
            and not self.pen & BACKGROUND
            and self.charsets is DEFAULT_CHARSETS
            and DECAWM in self.mode
        )

    def _append_lines(self, text: str) -> None:
        if not text.isascii():
            text = measure(text)
            if MARK in text:
                text = self._form_clusters(text)
        lines = text.split(NEWLINE)
        style = self.code_table.pens[self.pen] if self.pen else ""
        widest = max(map(len, lines))
        rows: list[Row]
        if style or widest > self.columns:
            rows = []
            for line in lines:
                if len(line) > self.columns:
                    rows += fold(line, style * len(line), self.columns)
                else:
                    rows.append((line, style * len(line), False))
        elif len(lines) > PAGE_ROWS + self.lines and self._keeps_lost_rows and text.isascii():
            self._flood(lines, widest)
            return
        else:
            rows = list(zip(lines, repeat(""), repeat(False)))
        self._append_rows([*rows, BLANK_ROW])

    @property
    def _keeps_lost_rows(self) -> bool:
        return not (self.margins.top or self.alternate)

    def _flood(self, lines: list[str], widest: int) -> None:
        """Append plain lines, making rows only of those that end up on the screen."""
        bottom = self.margins.bottom
        passing = len(lines) - bottom
        self.keep_in_scrollback(self.rows[:bottom])
        self.scrollback.add_plain(lines[:passing], widest)
        self.rows[:bottom] = zip(lines[passing:], repeat(""), repeat(False))

    def _append_rows(self, rows: list[Row]) -> None:
        """Put `rows` in place of the one at the bottom margin, scrolling to make room."""
        top, bottom = self.margins
        self.rows[bottom : bottom + 1] = rows
        lost = slice(top, top + len(rows) - 1)
        if not top:
            self.keep_in_scrollback(self.rows[lost])
        del self.rows[lost]

    def _form_clusters(self, measured: str) -> str:
        pieces = MARKS.split(measured)
        codes = self.code_table.clusters
        for index in range(1, len(pieces), 2):
            before = pieces[index - 1]
            if before and before[-1] != "\n":
                base = -2 if before[-1] == SPACER else -1
                cluster, width = extend_cluster(before[base], pieces[index])
                pieces[index - 1] = before[:base]
                pieces[index] = codes[cluster] + SPACER * (width - 1)
            else:
                pieces[index] = ""
        return "".join(pieces)

    def _write_row_by_row(self, cells: str, styles: str) -> None:
        cursor, columns = self.cursor, self.columns
        start = 0
        while start < len(cells):
            end = start + columns - cursor.x
            if cells[end : end + 1] == SPACER:
                end -= 1
            if end > start:
                self._put(cells[start:end], styles[start:end])
                start = end
            elif DECAWM in self.mode:
                self._wrap()
                if self._can_append_rows():
                    rows = fold(cells[start:], styles[start:], columns)
                    self._append_rows(rows)
                    cursor.x = len(rows[-1][0])
                    return
            else:
                # Without wrapping, each character in turn lands against the right edge.
                end = start + (2 if cells[start + 1 : start + 2] == SPACER else 1)
                cursor.x = columns - (end - start)
                self._put(cells[start:end], styles[start:end])
                # Only the last wide character and the last of all can leave a trace.
                last_wide = cells.rfind(SPACER, end) - 1
                start = last_wide if last_wide >= end else max(end, len(cells) - 1)

    def _put(self, cells: str, styles: str) -> None:
        cursor = self.cursor
        row = self.rows[cursor.y]
        if IRM in self.mode:
            row = insert_blanks(row, cursor.x, len(cells), DEFAULT_STYLE, self.columns)
        self.rows[cursor.y] = overwrite(row, cursor.x, cells, styles)
        cursor.x += len(cells)

    def _wrap(self) -> None:
        x, y = self.cursor.x, self.cursor.y
        cells, styles, _ = crop(self.rows[y], x)
        self.rows[y] = (cells.ljust(x), styles, True)
        # As in tmux, wrapping does not smear the text's background over the rest of the new row.
        pen, self.pen = self.pen, 0
        self.next_line()
        self.pen = pen

    def _add_marks(self, marks: str) -> None:
        """Join characters of no width to the cell before the cursor."""
        cursor = self.cursor
        if not cursor.x:
            return
        cells, styles, wrapped = self.rows[cursor.y]
        cells = cells.ljust(cursor.x)
        x = cursor.x - (2 if cells[cursor.x - 1] == SPACER else 1)
        old_width = 2 if cells[x + 1 : x + 2] == SPACER else 1
        cluster, width = extend_cluster(self.code_table.cluster(cells[x]), marks)
        code = self.code_table.clusters[cluster]
        if width == old_width:
            self.rows[cursor.y] = (f"{cells[:x]}{code}{cells[x + 1 :]}", styles, wrapped)
            if self.last_written:
                self.last_written = code + SPACER * (width - 1)
            return
        # An emoji variation selector made it wide, so it may no longer fit on this row.
        if IRM in self.mode:
            self.rows[cursor.y] = delete_cells(
                self.rows[cursor.y], x, 1, DEFAULT_STYLE, self.columns
            )
        cursor.x = x
        self.write(code + SPACER, (styles[x : x + 1] or DEFAULT_STYLE) * width)
