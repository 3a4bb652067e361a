"""An emulator's whole state as bytes that other versions of the program can read.

They are a `Header`, a newline, the escape sequences that rebuild the screen, and last the bytes
that the parser was holding.
"""

import re
import sys

from agentcore_tui.terminal.cells.rows import SPACER
from agentcore_tui.terminal.cells.widths import MARK, extend_cluster, measure
from agentcore_tui.terminal.parser.parser import Parser
from agentcore_tui.terminal.rebuilding import rebuilding
from agentcore_tui.terminal.redrawing import Redrawing, feed_with_notes
from agentcore_tui.terminal.screen.activity import Activity
from agentcore_tui.terminal.screen.landmarks import Landmarks
from agentcore_tui.terminal.screen.safeguard import GuardedLine, Safeguard
from agentcore_tui.terminal.screen.screen import PromptMarks, Screen
from agentcore_tui.terminal.state_header import FORMAT, MOST_CELLS_ACROSS, Header

_CONTROL_OR_SURROGATE = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff]")


def dump(screen: Screen, parser: Parser, safeguard: Safeguard, *, scrollback: bool) -> bytes:
    """Export the state. Without `scrollback`, no row above the screen is even looked at."""
    history = screen.scrollback
    if scrollback and history.refolding:
        history = history.frozen()  # Finishing renumbers lines, which readers must be told of.
        history.finish_reflow()
    first_line = history.first if scrollback else history.end
    sheets = history.sheets(first_line) if scrollback else ()
    body = b"".join([*map(str.encode, rebuilding(screen, sheets)), parser.unfinished])
    main, alternate = screen.main_buffer, screen.alternate_buffer
    header = Header(
        format=FORMAT,
        length=len(body),
        columns=screen.columns,
        rows=screen.lines,
        scrollback_limit=history.limit,
        first_line=first_line,
        cursor=(screen.cursor.y, screen.cursor.x),
        main_left_at=main.cursor_when_left,
        alternate_left_at=alternate.cursor_when_left,
        main_saved_at=main.saved_cursor.position,
        alternate_saved_at=alternate.saved_cursor.position,
        tab_stops_off_screen=tuple(sorted(x for x in screen.tabstops if x >= screen.columns)),
        prompts=screen.prompt_marks.prompts,
        commands=screen.prompt_marks.commands,
        input_at=screen.prompt_marks.input_at,
        activity=screen.activity,
        landmarks=screen.landmarks,
        gap_markers=safeguard.markers,
        is_repainting=history.ignores_clearing,
        line_under_repaint=_written(safeguard.line, screen) if safeguard.line else None,
        last_character=screen.code_table.text(screen.last_written.rstrip(SPACER)[-1:]),
        unfinished_notification=screen.unfinished_notification,
        may_start_mid_character=parser.may_start_mid_character,
    )
    return b"\n".join((header.to_json(), body))


def load(state: bytes, screen: Screen, parser: Parser, safeguard: Safeguard) -> None:
    """Import a state in place, so that readers carry on. After a ValueError nothing has changed."""
    first_line, newline, body = state.partition(b"\n")
    header = Header.from_json(first_line)
    if not newline or header.length not in (None, len(body)):
        raise ValueError("A terminal's state is not of the length that it states")

    # There is no limit yet, since narrowing may have left more rows than the limit.
    new = Screen(header.columns, header.rows, sys.maxsize)
    new.scrollback.number_from(header.first_line)
    new_parser = Parser(new)
    feed_with_notes(body, new_parser, new)
    new.scrollback.set_limit(max(header.scrollback_limit, screen.scrollback.limit))
    _apply(header, new)
    line = header.line_under_repaint and _drawn(*header.line_under_repaint, new)
    markers = [(_checked(text), top_line) for text, top_line in header.gap_markers]

    # These belong to the user's terminal and to this process, and not to the remote program.
    new.kitty_supported, new.colors, new.events = (
        screen.kitty_supported,
        screen.colors,
        screen.events,
    )
    vars(screen).update(vars(new))
    parser.carry_on_from(new_parser)
    parser.may_start_mid_character = header.may_start_mid_character
    safeguard.guard(markers, line)


def _apply(header: Header, screen: Screen) -> None:
    if header.cursor:
        screen.cursor.y, screen.cursor.x = header.cursor
    for buffer, left_at, saved_at in (
        (screen.main_buffer, header.main_left_at, header.main_saved_at),
        (screen.alternate_buffer, header.alternate_left_at, header.alternate_saved_at),
    ):
        buffer.cursor_when_left = left_at
        if saved_at:
            buffer.saved_cursor = buffer.saved_cursor._replace(position=saved_at)
    screen.tabstops.update(header.tab_stops_off_screen)
    screen.prompt_marks = PromptMarks(header.prompts, header.commands, header.input_at)
    screen.activity, screen.landmarks = Activity(*header.activity), Landmarks(*header.landmarks)
    screen.scrollback.ignores_clearing = header.is_repainting
    screen.unfinished_notification = header.unfinished_notification
    screen.last_written = _cells_of(_checked(header.last_character), screen)


def _checked(text: str) -> str:
    """Refuse text that would put a control character in a row."""
    if _CONTROL_OR_SURROGATE.search(text):
        raise ValueError("A terminal's state has a control character in its text")
    return text


def _cells_of(character: str, screen: Screen) -> str:
    base, marks = measure(character[:1]), measure(character[1:])
    if MARK in base:
        raise ValueError("A terminal's state has a last character of no width")
    if not marks:
        return base
    cluster, width = extend_cluster(base[0], marks)
    return screen.code_table.clusters[cluster] + SPACER * (width - 1)


def _written(line: GuardedLine, screen: Screen) -> tuple[int, int, str]:
    output = Redrawing(screen, len(line.cells)).row(line.cells, line.styles, line.code_table)
    return line.number, len(line.cells), output


def _drawn(number: int, width: int, output: str, screen: Screen) -> GuardedLine:
    if not 0 <= width <= screen.columns * MOST_CELLS_ACROSS:
        raise ValueError("A terminal's state has a line of an impossible width")
    strip = Screen(max(width, 2), 1, 0)
    strip.hyperlinks = screen.hyperlinks
    feed_with_notes(output.encode(), Parser(strip), strip)
    cells, styles, _ = strip.rows[0]
    return GuardedLine(number, cells, styles, strip.code_table)
