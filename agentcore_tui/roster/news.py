"""What happened while nobody was looking, kept until a window can say it.

It is on disk because the server may have ended by then, so it holds only our own words.
"""

import contextlib
import os
import time
from functools import partial
from pathlib import Path

from agentcore_tui.model import Level, Notice
from agentcore_tui.text import printable

_MOST_SHOWN = 20


class News:
    def __init__(self, state_folder: Path) -> None:
        self._path = state_folder / "news.txt"

    def add(self, text: str, at: float) -> None:
        opener = partial(os.open, mode=0o600)
        with contextlib.suppress(OSError), open(self._path, "ab", opener=opener) as file:
            when = time.strftime("%a %H:%M", time.localtime(at))
            file.write(f"{when}: {printable(text)}\n".encode())

    def read(self) -> list[Notice]:
        try:
            lines = self._path.read_text(encoding="utf-8", errors="replace").splitlines()
        except OSError:
            return []
        return [Notice(line, Level.WARNING) for line in lines[-_MOST_SHOWN:]]

    def take(self) -> list[Notice]:
        if notices := self.read():
            with contextlib.suppress(OSError):
                self._path.unlink()
        return notices
