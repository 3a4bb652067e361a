"""Screens saved across restarts. Terminal text holds secrets, so this is off unless asked for."""

import contextlib
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from agentcore_tui.model import ShellKey
from agentcore_tui.shell import Shell


class SavedScreens:
    def __init__(self, folder: Path, *, enabled: bool) -> None:
        self._folder = folder
        self._enabled = enabled

    def save(self, key: ShellKey, shell: Shell) -> None:
        if not self._enabled:
            return
        shell.catch_up()
        self._folder.mkdir(mode=0o700, exist_ok=True)
        parts = {".screen": shell.emulator.snapshot(), ".tail": shell.link.stream.tail}
        for suffix, content in parts.items():
            # A temporary file is owner-only from its first byte.
            with tempfile.NamedTemporaryFile(
                dir=self._folder, prefix=_stem(key) + ".", delete=False
            ) as file:
                file.write(content)
            Path(file.name).replace(self._folder / (_stem(key) + suffix))

    def restore(self, key: ShellKey, shell: Shell) -> None:
        if not self._enabled:
            return
        with contextlib.suppress(OSError):
            screen, tail = (
                (self._folder / (_stem(key) + suffix)).read_bytes()
                for suffix in (".screen", ".tail")
            )
            shell.emulator.feed(screen)
            shell.emulator.take_events()
            shell.link.stream.restore(tail)

    def keep_only(self, living: Iterable[ShellKey]) -> None:
        if not os.path.isdir(self._folder):  # noqa: PTH112 (Path's can raise)
            return
        if not self._enabled:
            shutil.rmtree(self._folder, ignore_errors=True)
            return
        stems = set(map(_stem, living))
        with contextlib.suppress(OSError):  # It is tried again every second.
            for path in self._folder.iterdir():
                if path.name.partition(".")[0] not in stems:
                    path.unlink(missing_ok=True)


def _stem(key: ShellKey) -> str:
    ids = f"{key.session.arn} {key.session.session_id} {key.shell_id}"
    return hashlib.sha256(ids.encode()).hexdigest()[:32]
