"""Operating system commands: titles, links, colour queries, notifications and the clipboard."""

import base64
import re
from urllib.parse import unquote

from agentcore_tui.terminal.cells.pen import ALL_BUT_LINK, LINK_SHIFT, Rgb
from agentcore_tui.terminal.events import ClipboardWrite, Notification
from agentcore_tui.terminal.parser.prompt_marks import take_mark
from agentcore_tui.terminal.screen.screen import Screen

MAX_TITLE_LENGTH = 256
MAX_NOTIFICATION_LENGTH = 512
MAX_PATH_LENGTH = 4096

# Controls, line separators, and the bidirectional overrides that can disguise text.
_UNSAFE_IN_A_LABEL = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_CONEMU_COMMAND = re.compile(r"(?:1[0-2]|[1-9])(?:;|\Z)")
_PALETTE_SIZE = 256
_PALETTE_INDEX = re.compile("[0-9]{1,3}")
_FILE_URL = re.compile("file://[^/]*(/.*)")


def run(screen: Screen, payload: str, terminator: str) -> None:
    number, _, argument = payload.partition(";")
    match number.lstrip("0") or number[:1]:
        case "0" | "2":
            screen.set_title(label(argument, MAX_TITLE_LENGTH))
        case "4":
            _report_palette(screen, argument, terminator)
        case "7":
            if url := _FILE_URL.match(argument[:MAX_PATH_LENGTH]):
                screen.working_directory = label(unquote(url[1]), MAX_PATH_LENGTH)
        case "8":
            link = screen.hyperlinks.number(argument.partition(";")[2])
            screen.pen = screen.pen & ALL_BUT_LINK | link << LINK_SHIFT
        case "9":
            if not _CONEMU_COMMAND.match(argument):
                _notify(screen, argument)
        case "10" | "11" | "12" as first:
            _report_colors(screen, int(first), argument, terminator)
        case "52":
            _write_clipboard(screen, argument.partition(";")[2])
        case "99":
            _notify_in_parts(screen, argument)
        case "133":
            take_mark(screen, argument)
        case "777":
            command, *title_and_body = argument.split(";", 2)
            if command == "notify":
                _notify(screen, ": ".join(filter(None, title_and_body)))


def label(text: str, max_length: int) -> str:
    """Remote text made fit to show outside the terminal's own rows."""
    return _UNSAFE_IN_A_LABEL.sub("", text[:max_length])


def _notify(screen: Screen, text: str) -> None:
    if text := label(text.replace("\n", " "), MAX_NOTIFICATION_LENGTH):
        screen.events.add(Notification(text))


def _notify_in_parts(screen: Screen, argument: str) -> None:
    """Handle kitty's notifications, whose title and body may each come in several pieces."""
    settings, _, text = argument.partition(";")
    options = dict(setting.partition("=")[::2] for setting in settings.split(":", 32))
    part, so_far = options.get("p", "title"), screen.unfinished_notification
    if part in ("?", "close", "alive"):
        return
    if part in ("title", "body"):
        if options.get("e") == "1":
            text = (decode_clipboard(text) or b"").decode(errors="replace")
        # A NUL cannot be in a label, so it can mark where the body begins.
        if part == "body" and "\0" not in so_far:
            so_far += "\0"
        so_far = (so_far + text)[:MAX_NOTIFICATION_LENGTH]
    is_done = options.get("d") != "0"
    screen.unfinished_notification = "" if is_done else so_far
    if is_done:
        _notify(screen, ": ".join(filter(None, so_far.split("\0"))))


def _report_colors(screen: Screen, first: int, argument: str, terminator: str) -> None:
    """Answer colour queries. Each argument is for the next of foreground, background and cursor."""
    for number, request in zip(range(first, 13), argument.split(";", 3), strict=False):
        if request == "?":
            color = screen.colors.background if number == 11 else screen.colors.foreground
            screen.events.reply(f"\x1b]{number};{_described(color)}{terminator}")


def _report_palette(screen: Screen, argument: str, terminator: str) -> None:
    fields = argument.split(";", 2 * _PALETTE_SIZE)
    for number, request in zip(fields[::2], fields[1::2], strict=False):
        if request == "?" and _PALETTE_INDEX.fullmatch(number) and int(number) < _PALETTE_SIZE:
            color = _described(screen.colors.entry(int(number)))
            screen.events.reply(f"\x1b]4;{int(number)};{color}{terminator}")


def _described(color: Rgb) -> str:
    return "rgb:" + "/".join(f"{component * 0x101:04x}" for component in color)


def decode_clipboard(encoded: str) -> bytes | None:
    # The base64 command breaks its output into lines, and some programs leave out the padding.
    encoded = "".join(encoded.split())
    try:
        return base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        return None


def _write_clipboard(screen: Screen, encoded: str) -> None:
    if data := decode_clipboard(encoded):
        screen.events.add(ClipboardWrite(data.decode(errors="replace")))
