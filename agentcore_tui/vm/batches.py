"""Reading files into batches and writing them out again, on either side of a copy.

A batch is some bytes, and a list of parts that says how they divide among files. It holds many
small files or a stretch of a large one, so neither kind waits for a round trip.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import stat
import zlib
from typing import Any, AsyncGenerator, AsyncIterable, Generator, Iterator, NamedTuple, Sequence

from agentcore_tui.vm import disk
from agentcore_tui.vm.arriving import Arriving, Target
from agentcore_tui.vm.disk import READ_BYTES, Status
from agentcore_tui.vm.tasks import on_disk

MORE, KEEP, DROP = range(3)

_MOST_PARTS = 200
# So little is read too quickly for a second reading to tell anything.
_READ_AT_ONCE_BYTES = 16 * 1024


class Source(NamedTuple):
    path: str
    most_bytes: int
    follows_link: bool
    wants_digest: bool


class Read(NamedTuple):
    """A stretch of the next file. With either of the last two, that file is over."""

    length: int
    problem: str | None = None
    ending: tuple[Status | None, bool, str] | None = None
    """How the file is now, whether it reads the same again, and the digest of what was read."""


class Write(NamedTuple):
    target: Target
    length: int
    then: int
    """MORE, KEEP or DROP."""


async def read_batches(
    sources: Sequence[Sequence[Any]],
) -> AsyncGenerator[tuple[Sequence[Any], bytes], None]:
    """Yield the files in order, as lists of `Read`."""
    with contextlib.closing(_stretches([Source(*each) for each in sources])) as stretches:
        while (batch := await on_disk(_next_batch, stretches))[0]:
            yield batch


async def write_batches(
    batches: AsyncIterable[tuple[Sequence[Any], bytes]],
) -> AsyncGenerator[Sequence[str | None], None]:
    """Take lists of `Write`, and yield for each part None, or why its file was not written."""
    with contextlib.closing(_Writer()) as writer:
        async for parts, data in batches:
            yield await on_disk(writer.write, parts, data)


def _next_batch(stretches: Iterator[tuple[Read, bytes]]) -> tuple[list[Read], bytes]:
    parts, pieces, size = [], [], 0
    for part, piece in stretches:
        parts.append(part)
        pieces.append(piece)
        size += len(piece)
        if size >= READ_BYTES or len(parts) >= _MOST_PARTS:
            break
    return parts, b"".join(pieces)


def _stretches(sources: list[Source]) -> Generator[tuple[Read, bytes], None, None]:
    for source in sources:
        try:
            yield from _stretches_of(source)
        except OSError as error:
            yield Read(0, disk.reason(error)), b""


def _stretches_of(source: Source) -> Iterator[tuple[Read, bytes]]:
    last, size, total, digest = b"", 0, 0, hashlib.sha256()
    for piece in _pieces(source.path, source.most_bytes):
        if last:
            yield Read(len(last)), last
        last, size, total = piece, size + len(piece), zlib.crc32(piece, total)
        if source.wants_digest:
            digest.update(piece)
    # A write through a memory map, or one long write, leaves the times as they are.
    reads_alike = size <= _READ_AT_ONCE_BYTES or _total_of(source) == total
    (now,) = disk.statuses([source.path], source.follows_link)
    ending = None if isinstance(now, str) else now, reads_alike, digest.hexdigest()
    yield Read(len(last), None, ending), last


def _pieces(path: str, most: int) -> Iterator[bytes]:
    with disk.open_source(path) as file:
        if stat.S_ISREG(os.fstat(file.fileno()).st_mode):  # Anything may have taken its place.
            while most and (piece := file.read(min(most, READ_BYTES))):
                most -= len(piece)
                yield piece


def _total_of(source: Source) -> int | None:
    total = 0
    try:
        for piece in _pieces(source.path, source.most_bytes):
            total = zlib.crc32(piece, total)
    except OSError:
        return None
    return total


class _Writer:
    def __init__(self) -> None:
        self._arriving: Arriving | None = None
        self._problem: str | None = None

    def write(self, parts: Sequence[Any], data: bytes) -> list[str | None]:
        problems, rest = [], memoryview(data)
        for target, length, then in parts:
            if then != DROP and not self._problem:
                try:
                    self._put(target, rest[:length], is_whole=then == KEEP)
                except OSError as error:
                    self._problem = disk.reason(error)
            problems.append(self._problem)
            rest = rest[length:]
            if then != MORE:
                self.close()
        return problems

    def close(self) -> None:
        arriving, self._arriving, self._problem = self._arriving, None, None
        if arriving:
            arriving.close()

    def _put(self, fields: Sequence[Any], piece: memoryview, *, is_whole: bool) -> None:
        if not self._arriving:
            target = Target(*fields)
            replaces = disk.status_from(target.replaces) if target.replaces else None
            self._arriving = Arriving(target._replace(replaces=replaces))
        self._arriving.stream.write(piece)
        if is_whole:
            self._arriving.keep()
