"""Putting text on the user's clipboard, and sending notifications."""

import base64
from collections.abc import Callable, Mapping

from agentcore_tui.background import Slices, spawn_in_window
from agentcore_tui.text import fit_for_clipboard, printable
from agentcore_tui.tty.terminal import Terminal

_LONGEST_NOTIFICATION = 240
_CLIPBOARD_START = "\x1b]52;c;"
CHARACTERS_AT_ONCE = 1 << 17


def clipboard_sequence(text: str) -> str:
    """Return OSC 52, which reaches the user's own clipboard even over SSH."""
    return f"{_CLIPBOARD_START}{base64.b64encode(text.encode(errors='replace')).decode()}\a"


def prepare_copy(text: str) -> tuple[str, str]:
    """Return `text` made fit for the clipboard, and the sequence that puts it there."""
    text = fit_for_clipboard(text)
    return text, clipboard_sequence(text)


async def prepare_long_copy(text: str) -> tuple[str, str]:
    """Do `prepare_copy` in slices that leave time for everything else."""
    slices, is_fit, left_over = Slices(), True, b""
    parts, encoded = [], []
    for start in range(0, len(text), CHARACTERS_AT_ONCE):
        part = text[start : start + CHARACTERS_AT_ONCE]
        parts.append(fit_for_clipboard(part))
        is_fit &= parts[-1] == part
        data = left_over + parts[-1].encode(errors="replace")
        whole = len(data) - len(data) % 3  # Base64 pads anything else.
        encoded.append(base64.b64encode(data[:whole]).decode())
        left_over = data[whole:]
        await slices.pause_if_due()
    sequence = "".join([_CLIPBOARD_START, *encoded, base64.b64encode(left_over).decode(), "\a"])
    await slices.pause_if_due()
    return text if is_fit else "".join(parts), sequence


def notification_sequence(text: str) -> str:
    """Return OSC 9. Some terminals take a number at the start of `text` for a command."""
    return f"\x1b]9;{printable(text)[:_LONGEST_NOTIFICATION]}\x1b\\"


def clipboard_advice(variables: Mapping[str, str]) -> str:
    """Say what to do if the copy did not arrive, when only OSC 52 could be tried."""
    if variables.get("TMUX"):
        return "tmux needs `set -g set-clipboard on`."
    has_display = variables.get("DISPLAY") or variables.get("WAYLAND_DISPLAY")
    other_way = ", or install xclip or wl-clipboard" if has_display else ""
    return f"If nothing pastes, allow OSC 52 in the terminal's settings{other_way}."


class SystemClipboard:
    """Copies by a program, for terminals that ignore OSC 52. The latest text wins."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._latest: tuple[str, Callable[[bool], None]] | None = None

    def copy(self, text: str, report: Callable[[bool], None]) -> None:
        """Copy the text, and tell `report` whether the clipboard took it."""
        is_busy, self._latest = self._latest, (text, report)
        if not is_busy:
            spawn_in_window(self._copy_until_current())

    async def _copy_until_current(self) -> None:
        while request := self._latest:
            text, report = request
            is_copied = await self._terminal.copy(text)
            if self._latest is request:
                self._latest = None
                report(is_copied)
