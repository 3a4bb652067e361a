"""OSC 133, as `protocol.prompts` has bash print it. Other programs' marks are ignored."""

import re
from urllib.parse import unquote

from agentcore_tui.protocol.prompts import MARK
from agentcore_tui.terminal.cells.rows import Position
from agentcore_tui.terminal.reading.document import Document
from agentcore_tui.terminal.screen.landmarks import MOST_PROMPTS, Place
from agentcore_tui.terminal.screen.screen import PromptMarks, Screen
from agentcore_tui.text import printable

_LONGEST_TEXT = 4096
_MOST_COMMAND_ROWS = 100
_NUMBER = re.compile("[0-9]{1,12}")
# A theme may have drawn something at the right of the line.
_RIGHT_SIDE = re.compile(r" {8,}\S.{0,40}\Z")


def take_mark(screen: Screen, argument: str) -> None:
    kind, _, details = argument.partition(";")
    mark, *fields = details.split(";", 3)
    if mark != MARK:
        return
    prompts, commands, _ = screen.prompt_marks
    if kind == "A" and len(fields) == 3:
        _end_command(screen, _number(fields[0]), _number(fields[1]))
        home = printable(unquote(fields[2][:_LONGEST_TEXT]))
        screen.activity = screen.activity._replace(home=home)
    elif kind == "B":
        _end_command(screen, None, None)  # A gap has swallowed the mark that says how.
        screen.prompt_marks = PromptMarks(prompts + 1, commands, _cursor(screen))
        _note_prompt(screen)
    elif kind == "C":
        screen.prompt_marks = PromptMarks(prompts, commands + 1, None)
    elif kind == "E" and screen.activity.command is None:
        started_at = _number(details.rpartition(";")[2])
        screen.activity = screen.activity._replace(command=_typed(screen), started_at=started_at)
        here = _here(screen)
        screen.landmarks = screen.landmarks._replace(input_from=None, output_from=here)


def _note_prompt(screen: Screen) -> None:
    if not (here := _here(screen)):
        return
    marks = screen.landmarks
    earlier, output = marks.prompts[-MOST_PROMPTS:], marks.last_output
    if output and marks.input_from and output[1][0] == here[0] and here < marks.input_from:
        output = output[0], (here[0], 0)  # Drawn again, it has wiped an unended last line.
    while earlier and earlier[-1] >= here[0]:  # It was drawn again, or drawn over.
        earlier = earlier[:-1]
    screen.landmarks = marks._replace(
        prompts=(*earlier, here[0]), input_from=here, last_output=output
    )


def _end_command(screen: Screen, status: int | None, now: int | None) -> None:
    activity = screen.activity
    if activity.command is None:
        return
    started_at = activity.started_at
    screen.activity = activity._replace(
        command=None,
        started_at=None,
        ended=activity.ended + 1,
        last_command=activity.command,
        last_status=status,
        last_seconds=max(now - started_at, 0) if now and started_at else None,
    )
    start, end = screen.landmarks.output_from, _here(screen)
    output = (start, end) if start and end else None
    screen.landmarks = screen.landmarks._replace(output_from=None, last_output=output)


def _typed(screen: Screen) -> str:
    place = screen.landmarks.input_from
    if screen.alternate or not (start := place and screen.ruler.position_of(place)):
        return ""
    end = min(_cursor(screen), (start[0] + _MOST_COMMAND_ROWS, 0))
    text = "".join(Document(screen).text_by_row(start, end, keeps_tabs=False))
    first, *rest = text[:_LONGEST_TEXT].split("\n")
    lines = [_RIGHT_SIDE.sub("", first.strip()), *(line.removeprefix("> ") for line in rest)]
    return "\n".join(lines).strip()


def _here(screen: Screen) -> Place | None:
    return None if screen.alternate else screen.anchor_at(_cursor(screen))


def _cursor(screen: Screen) -> Position:
    return screen.scrollback.end + screen.cursor.y, screen.cursor.x


def _number(text: str) -> int | None:
    return int(text) if _NUMBER.fullmatch(text) else None
