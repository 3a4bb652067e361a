"""The clipboard and the browser."""

import base64
import contextlib
import subprocess
import sys

from agentcore_tui.background import off_loop, spawn

_latest_copy: list[str] = []


def clipboard_sequence(text: str) -> str:
    """OSC 52, which reaches the user's own clipboard even over SSH."""
    return f"\x1b]52;c;{base64.b64encode(text.encode(errors='replace')).decode()}\a"


def copy_to_system_clipboard(text: str) -> None:
    """For terminals that ignore OSC 52. One copy runs at a time, and the latest text wins."""

    async def copy_until_current() -> None:
        while True:
            text = _latest_copy[0]
            await off_loop(_copy, text)
            if _latest_copy[0] is text:
                _latest_copy.clear()
                return

    if not _latest_copy:
        spawn(copy_until_current())
    _latest_copy[:] = [text]


def _copy(text: str) -> None:
    import pyperclip

    with contextlib.suppress(pyperclip.PyperclipException, OSError, UnicodeError):
        pyperclip.copy(text)


def open_in_browser(url: str) -> None:
    # In a process with no terminal, or a text-mode browser would take over ours.
    command = [sys.executable, "-I", "-m", "webbrowser", "-t", "--", url]
    nowhere = subprocess.DEVNULL
    spawn(
        off_loop(
            lambda: subprocess.run(
                command, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True
            )
        )
    )
