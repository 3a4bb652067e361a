"""An SSH channel as bytes to read and write, with flow control each way."""

import asyncio
from collections import deque
from typing import Any

import asyncssh
from asyncssh.constants import MSG_CHANNEL_CLOSE

_MOST_UNREAD_BYTES = 256 * 1024


class Channel(asyncssh.SSHTCPSession[bytes], asyncssh.SSHUNIXSession[bytes]):
    """asyncssh makes the calls below `close`. Once it has closed, its methods raise OSError."""

    channel: Any

    def __init__(self) -> None:
        self.is_open = asyncio.Event()
        self.is_lost = asyncio.Event()
        self._unread = deque[bytes]()
        self._unread_bytes = 0
        self._has_ended = self._was_sent_end = False
        self._held_close: tuple[Any, ...] | None = None
        self._has_news = asyncio.Event()
        self._has_room = asyncio.Event()
        self._has_room.set()

    async def read(self) -> bytes:
        while not (self._unread or self._has_ended):
            if self.is_lost.is_set():
                raise ConnectionResetError
            self._has_news.clear()
            await self._has_news.wait()
        data, self._unread_bytes = b"".join(self._unread), 0
        self._unread.clear()
        self.channel.resume_reading()
        return data

    async def write(self, data: bytes, kind: int | None = None) -> None:
        self.channel.write(data, kind)
        await self._has_room.wait()

    def write_end(self) -> None:
        self.channel.write_eof()

    @property
    def room(self) -> int:
        """How many bytes the client would take now."""
        return int(self.channel._send_window)

    def drop_unsent(self) -> None:
        self.channel._send_buf.clear()
        self.channel._send_buf_len = 0
        self.channel._flush_send_buf()

    def close(self) -> None:
        packet, self._held_close = self._held_close, None
        if packet and not self.is_lost.is_set():
            self.channel._process_close(*packet)
        if self.is_open.is_set():
            self.channel.close()

    def connection_made(self, chan: Any) -> None:
        self.channel = chan
        chan._packet_handlers = {**chan._packet_handlers, MSG_CHANNEL_CLOSE: self._take_close}
        self.is_open.set()

    def _take_close(self, chan: Any, *packet: Any) -> None:
        """Once both ways have ended, answer only at `close`. The client leaves on that answer."""
        self._was_sent_end = chan._recv_state != "open"
        if chan._send_state == "eof" and self._was_sent_end:
            self._held_close = packet
        else:
            chan._process_close(*packet)

    def data_received(self, data: bytes, datatype: int | None) -> None:
        self._unread.append(data)
        self._unread_bytes += len(data)
        if self._unread_bytes >= _MOST_UNREAD_BYTES:
            self.channel.pause_reading()
        self._has_news.set()

    def eof_received(self) -> bool:
        self._has_ended = True
        self._has_news.set()
        return True  # The other direction stays open.

    def pause_writing(self) -> None:
        self._has_room.clear()

    def resume_writing(self) -> None:
        self._has_room.set()

    def connection_lost(self, exc: Exception | None) -> None:
        # asyncssh leaves out the end of input if the close comes behind it while reading is paused.
        self._has_ended |= self._was_sent_end and not (exc or self.channel.is_connection_closed())
        for event in (self.is_lost, self._has_news, self._has_room):
            event.set()
