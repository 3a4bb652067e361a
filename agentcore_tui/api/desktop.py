"""The clipboard and the browser of the desktop on which this process runs."""

import contextlib
import os
import subprocess
import sys
import threading

_COPY_SECONDS = 3
# The variable that says there is a clipboard to reach, the command, and the encoding it reads.
_COPIERS = (
    ("WAYLAND_DISPLAY", ["wl-copy"], "utf-8"),
    ("DISPLAY", ["xclip", "-selection", "clipboard"], "utf-8"),
    ("DISPLAY", ["xsel", "--clipboard", "--input"], "utf-8"),
    ("WSL_DISTRO_NAME", ["clip.exe"], "utf-16-le"),
)


def copy(text: str) -> bool:
    """Put text on the clipboard, and say whether that worked. It blocks."""
    copiers = [(command, encoding) for name, command, encoding in _COPIERS if os.environ.get(name)]
    if sys.platform == "darwin" and not os.environ.get("SSH_CONNECTION"):
        copiers.insert(0, (["pbcopy"], "utf-8"))
    for command, encoding in copiers:
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            subprocess.run(
                command,
                input=text.encode(encoding, errors="replace"),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=_COPY_SECONDS,
                check=True,
            )
            return True
    return False


def open_in_browser(url: str) -> None:
    # In a process with no terminal, or a text-mode browser would take over ours.
    command = [sys.executable, "-I", "-m", "webbrowser", "-t", "--", url]
    nowhere = subprocess.DEVNULL

    def run() -> None:
        with contextlib.suppress(OSError):
            subprocess.run(
                command, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True
            )

    threading.Thread(target=run, daemon=True).start()
