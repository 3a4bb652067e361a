"""Screens saved across restarts. Terminal text holds secrets, so this is off unless asked for."""

import asyncio
import contextlib
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable
from functools import lru_cache
from mmap import ACCESS_READ, mmap
from pathlib import Path

from agentcore_tui.background import in_turns, off_loop
from agentcore_tui.model import ShellKey, ShellRecord
from agentcore_tui.protocol.arrival import Loss
from agentcore_tui.shell import AttachedShell
from agentcore_tui.terminal import Emulator

_LAST_SCREEN_BYTES = 16 * 1024


class SavedScreens:
    """Files are written and removed in order, by a thread."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.is_wanted = True
        """As the latest caller's config says. Otherwise every saved screen is removed."""
        self._turn = asyncio.Lock()

    async def save(self, record: ShellRecord, shell: AttachedShell) -> None:
        shell.catch_up()
        stream = shell.link.stream
        ending = {
            "changed_at": record.changed_at,
            "loss": stream.possible_loss and stream.possible_loss.name,
        }
        pieces = in_turns(shell.emulator.frozen().snapshot_pieces())
        parts = _stem(record.key), pieces, stream.tail, json.dumps(ending)
        async with self._turn:
            await off_loop(self._write, *parts)

    def _write(self, stem: str, screen: Iterable[bytes], tail: bytes, ending: str) -> None:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        # The ending is last, so that a save which is cut short does not pass for a whole one.
        parts = {".screen": screen, ".tail": [tail], ".ending": [ending.encode()]}
        for suffix, content in parts.items():
            # A temporary file is owner-only from its first byte.
            with tempfile.NamedTemporaryFile(
                dir=self._folder, prefix=f"{stem}.", delete=False
            ) as file:
                file.writelines(content)
            Path(file.name).replace(self._folder / (stem + suffix))

    def restore(self, record: ShellRecord, shell: AttachedShell) -> None:
        path = self._folder / _stem(record.key)
        with contextlib.suppress(OSError):
            tail = path.with_suffix(".tail").read_bytes()
            with path.with_suffix(".screen").open("rb") as screen:
                # Mapped, since just reading a long one would hold the loop. An empty one cannot be.
                if screen.peek(1):
                    shell.queue_saved_screen(mmap(screen.fileno(), 0, access=ACCESS_READ))
            shell.link.stream.record(tail)
            shell.link.stream.possible_loss = _loss_since(path.with_suffix(".ending"), record)

    def last_screen(self, key: ShellKey, size: tuple[int, int]) -> Emulator | None:
        """Return the end of a shell's saved screen, if it has one."""
        try:
            with (self._folder / f"{_stem(key)}.screen").open("rb") as saved:
                start = saved.seek(max(0, saved.seek(0, os.SEEK_END) - _LAST_SCREEN_BYTES))
                data = saved.read()
        except OSError:
            return None
        emulator = Emulator(*size, scrollback=0)
        emulator.feed(data[data.find(b"\n") + 1 :] if start else data)
        return emulator

    async def keep_only(self, shells: Callable[[], Iterable[ShellRecord]]) -> None:
        """Remove the screens of all but the living among `shells`."""
        async with self._turn:
            if self.is_wanted:
                await off_loop(self._remove_others, list(shells()))
            else:
                await off_loop(shutil.rmtree, self._folder, ignore_errors=True)

    def _remove_others(self, shells: list[ShellRecord]) -> None:
        with contextlib.suppress(OSError):  # It is tried again after the next change.
            paths = list(self._folder.iterdir())
            stems = {_stem(shell.key) for shell in shells if shell.state.holds_slot}
            for path in paths:
                if path.name.partition(".")[0] not in stems:
                    path.unlink(missing_ok=True)


def _loss_since(ending_file: Path, record: ShellRecord) -> Loss | None:
    """What may be missing between the end of a saved screen and the next replay."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        ending = json.loads(ending_file.read_bytes())
        if ending["changed_at"] == record.changed_at:
            return Loss[ending["loss"]] if ending["loss"] else None
    return Loss.UNSAVED


@lru_cache(maxsize=16_384)
def _stem(key: ShellKey) -> str:
    ids = f"{key.session.arn} {key.session.session_id} {key.shell_id}"
    return hashlib.sha256(ids.encode()).hexdigest()[:32]
