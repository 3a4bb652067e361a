"""Turning a token into something that can be run again without parsing it."""

import re
from collections.abc import Callable, Mapping
from functools import partial

import pyte

from agentcore_tui.terminal import modes
from agentcore_tui.terminal.cells import pen, sgr
from agentcore_tui.terminal.cells.rows import NEWLINE
from agentcore_tui.terminal.parser import osc, queries
from agentcore_tui.terminal.parser.tokeniser import (
    BEL,
    EMBEDDED_CONTROL,
    ESC,
    MAX_SEQUENCE_LENGTH,
    MAX_STRING_LENGTH,
    STRING_TERMINATOR,
    STYLES,
)
from agentcore_tui.terminal.screen.screen import Screen

MAX_PARAMETER = 65535
MAX_PARAMETERS = 32

# The bits of the pen to keep, the bits to set, and whether ASCII is designated as G0.
StyleChange = tuple[int, int, bool]
Action = Callable[[], None] | StyleChange
Handler = Callable[..., None]


def _methods(names: Mapping[str, str]) -> dict[str, Handler]:
    return {code: getattr(Screen, name) for code, name in names.items()}


_CONTROLS = _methods(pyte.Stream.basic) | {NEWLINE: Screen.next_line, "\t": Screen.write_tab}

_ESCAPES: dict[str, Handler] = _methods(pyte.Stream.escape) | {
    "#8": Screen.alignment_display,
    "=": partial(Screen.change_private_mode, number=modes.APPLICATION_KEYPAD, on=True),
    ">": partial(Screen.change_private_mode, number=modes.APPLICATION_KEYPAD, on=False),
    "E": Screen.next_line,
    "N": partial(Screen.single_shift, slot=2),
    "O": partial(Screen.single_shift, slot=3),
    "Z": queries.primary_attributes,
    "c": Screen.full_reset,
    "n": partial(Screen.lock_shift, slot=2),
    "o": partial(Screen.lock_shift, slot=3),
}
_CHARSET_SLOTS = "()*+"

# By private marker, intermediates and final character. pyte has HPA under an apostrophe, and
# pens are changed by `sgr`.
_SEQUENCES: dict[str, Handler] = _methods(
    {final: name for final, name in pyte.Stream.csi.items() if final not in "'m"}
) | {
    " @": Screen.scroll_left,
    " A": Screen.scroll_right,
    " q": Screen.set_cursor_shape,
    "!p": Screen.soft_reset,
    "$p": queries.ansi_mode,
    "'}": Screen.insert_columns,
    "'~": Screen.delete_columns,
    "<u": Screen.pop_kitty_flags,
    "=c": queries.tertiary_attributes,
    "=u": Screen.change_kitty_flags,
    ">c": queries.secondary_attributes,
    ">m": Screen.set_key_modifier_option,
    ">n": Screen.disable_key_modifier_option,
    ">q": queries.version,
    ">u": Screen.push_kitty_flags,
    "?$p": queries.private_mode,
    "?J": Screen.erase_in_display,
    "?K": Screen.erase_in_line,
    "?h": Screen.set_private_modes,
    "?l": Screen.reset_private_modes,
    "?m": queries.key_modifier_option,
    "?n": queries.private_device_status,
    "?r": Screen.restore_private_modes,
    "?s": Screen.save_private_modes,
    "?u": queries.kitty_flags,
    "I": Screen.tab,
    "S": Screen.scroll_up,
    "T": Screen.scroll_down,
    "Z": Screen.tab_back,
    "^": Screen.scroll_down,
    "`": Screen.cursor_to_column,
    "b": Screen.repeat_last_character,
    "c": queries.primary_attributes,
    "e": Screen.line_position_forward,
    "n": queries.device_status,
    "s": Screen.save_cursor,
    "t": queries.window_operation,
    "u": Screen.restore_cursor,
}

# Surplus parameters are ignored. A function that is not listed takes one.
_PARAMETER_COUNTS = {
    **dict.fromkeys(("!p", "s", "u"), 0),
    **dict.fromkeys(("H", "f", "r", "t", "=u", ">m"), 2),
    **dict.fromkeys(("h", "l", "?h", "?l", "?r", "?s"), MAX_PARAMETERS),
}

_LAYERS = {
    "\x1b[38": (~pen.FOREGROUND, pen.FOREGROUND_SHIFT),
    "\x1b[48": (~pen.BACKGROUND, pen.BACKGROUND_SHIFT),
}
_KINDS = {"2": pen.DIRECT_COLOR}
_REDS, _GREENS = ({str(level): level << shift for level in range(256)} for shift in (16, 8))
_BLUES = {f"{level}m": level for level in range(256)}

_SEQUENCE = re.compile(r"\x1b\[([<-?]?)([0-9;:]*)([ -/]*[@-~])")
_STRING_START = re.compile(rf"\x1b({EMBEDDED_CONTROL.pattern}*+)([]PX^_])")


def ignore() -> None:
    pass


def direct_color(token: str) -> StyleChange | None:
    """Parse a token that only sets an RGB colour, or return None for any other.

    This is a fast path: such tokens seldom repeat, so caching them does not help.
    """
    try:
        layer, kind, red, green, blue = token.split(";")
        keep, shift = _LAYERS[layer]
        color = _KINDS[kind] | _REDS[red] | _GREENS[green] | _BLUES[blue]
    except (ValueError, KeyError):
        return None
    return keep, color << shift, False


def compile_token(screen: Screen, token: str) -> Action:
    if token[0] != ESC:
        if token in _CONTROLS:
            return partial(_CONTROLS[token], screen)
        return partial(screen.draw_lines, token) if token.startswith(NEWLINE) else ignore
    if len(token) <= MAX_SEQUENCE_LENGTH:
        if sequence := _SEQUENCE.fullmatch(token):
            return _compile_sequence(screen, *sequence.groups())
        if STYLES.fullmatch(token):
            return _compile_styles(token)
    if start := _STRING_START.match(token):
        return _compile_string(screen, start[2], token, start.end())
    if len(token) > MAX_SEQUENCE_LENGTH:
        return ignore
    if controls := EMBEDDED_CONTROL.findall(token):
        tokens = [*controls, EMBEDDED_CONTROL.sub("", token)]
        return partial(_run_all, screen, [compile_token(screen, each) for each in tokens])
    return _compile_escape(screen, token[1:])


def _compile_sequence(screen: Screen, marker: str, parameters: str, ending: str) -> Action:
    name = marker + ending
    if name == "m":
        return (*sgr.parse(parameters), False)
    handler = _SEQUENCES.get(name)
    if handler is None or ":" in parameters:
        return ignore
    fields = parameters.split(";") if parameters else []
    if name == "T" and len(fields) > 1:
        return ignore  # xterm's highlight mouse tracking, not a scroll.
    del fields[_PARAMETER_COUNTS.get(name, 1) :]
    return partial(handler, screen, *[min(int(field or 0), MAX_PARAMETER) for field in fields])


def _compile_styles(token: str) -> StyleChange:
    keep, add, selects_ascii = -1, 0, False
    for sequence in token.split(ESC)[1:]:
        if sequence == "(B":
            selects_ascii = True
        else:
            next_keep, next_add = sgr.parse(sequence[1:-1])
            keep, add = keep & next_keep, add & next_keep | next_add
    return keep, add, selects_ascii


def _compile_string(screen: Screen, introducer: str, token: str, start: int) -> Action:
    terminator = BEL if introducer == "]" and token.endswith(BEL) else STRING_TERMINATOR
    if not token.endswith(terminator) or len(token) > MAX_STRING_LENGTH:
        return ignore
    payload = token[start : -len(terminator)]
    if introducer == "]":
        return partial(osc.run, screen, payload, terminator)
    return partial(queries.device_control, screen, payload) if introducer == "P" else ignore


def _compile_escape(screen: Screen, name: str) -> Action:
    if name in _ESCAPES:
        return partial(_ESCAPES[name], screen)
    if len(name) > 1 and name[0] in _CHARSET_SLOTS and name[-1] >= "0":
        return partial(screen.designate_charset, _CHARSET_SLOTS.index(name[0]), name[1:])
    return ignore


def _run_all(screen: Screen, actions: list[Action]) -> None:
    for action in actions:
        if isinstance(action, tuple):
            keep, add, selects_ascii = action
            screen.pen = screen.pen & keep | add
            if selects_ascii:
                screen.designate_charset(0, "B")
        else:
            action()
