"""Screens saved across restarts. Terminal text holds secrets, so this is off unless asked for."""

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from agentcore_tui.model import ShellKey, ShellRecord
from agentcore_tui.protocol.arrival import Loss
from agentcore_tui.shell import Shell


class SavedScreens:
    def __init__(self, folder: Path, *, enabled: bool) -> None:
        self._folder = folder
        self._enabled = enabled

    def save(self, record: ShellRecord, shell: Shell) -> None:
        if not self._enabled:
            return
        shell.catch_up()
        self._folder.mkdir(mode=0o700, exist_ok=True)
        stem, stream = _stem(record.key), shell.link.stream
        ending = {
            "changed_at": record.changed_at,
            "loss": stream.possible_loss and stream.possible_loss.name,
        }
        parts = {
            ".screen": shell.emulator.snapshot(),
            ".tail": stream.tail,
            # Last, so that a save which is cut short does not pass for a whole one.
            ".ending": json.dumps(ending).encode(),
        }
        for suffix, content in parts.items():
            # A temporary file is owner-only from its first byte.
            with tempfile.NamedTemporaryFile(
                dir=self._folder, prefix=f"{stem}.", delete=False
            ) as file:
                file.write(content)
            Path(file.name).replace(self._folder / (stem + suffix))

    def restore(self, record: ShellRecord, shell: Shell) -> None:
        if not self._enabled:
            return
        path = self._folder / _stem(record.key)
        with contextlib.suppress(OSError):
            screen, tail = (path.with_suffix(part).read_bytes() for part in (".screen", ".tail"))
            shell.emulator.feed(screen)
            shell.emulator.take_events()
            shell.link.stream.record(tail)
            shell.link.stream.possible_loss = _loss_since(path.with_suffix(".ending"), record)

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


def _loss_since(ending_file: Path, record: ShellRecord) -> Loss | None:
    """What may be missing between the end of a saved screen and the next replay."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        ending = json.loads(ending_file.read_bytes())
        if ending["changed_at"] == record.changed_at:
            return Loss[ending["loss"]] if ending["loss"] else None
    return Loss.UNSAVED


def _stem(key: ShellKey) -> str:
    ids = f"{key.session.arn} {key.session.session_id} {key.shell_id}"
    return hashlib.sha256(ids.encode()).hexdigest()[:32]
