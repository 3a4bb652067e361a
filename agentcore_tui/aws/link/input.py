"""What a link does with input in each of its phases."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from agentcore_tui.aws.link.connection import HOLD_SECONDS
from agentcore_tui.aws.link.state import Phase, Receiver
from agentcore_tui.background import spawn
from agentcore_tui.clock import Clock
from agentcore_tui.protocol.outbox import Outbox, PasteProgress, Undelivered

_LONG_PASTE_BYTES = 64 * 1024
_LOOK_SECONDS = 0.1
_RECEIPT_SECONDS = 0.002
_LONGEST_STANDSTILL_SECONDS = 30.0
_PATIENCE_SECONDS = HOLD_SECONDS + 2 * _LOOK_SECONDS


class LinkInput:
    def __init__(
        self,
        outbox: Outbox,
        receiver: Receiver,
        clock: Clock,
        phase: Callable[[], Phase],
        flush: Callable[[], None],
        heard_at: Callable[[], float | None],
    ) -> None:
        self._receiver = receiver
        self._clock = clock
        self._phase = phase
        self.flush = flush
        self._heard_at = heard_at
        self._watching: asyncio.Task[None] | None = None
        self._losses = 0
        self.outbox = outbox
        self.typed_at = clock.now()

    @property
    def long_paste(self) -> PasteProgress | None:
        """A paste worth showing and cancelling. A key behind a short one is for the program."""
        paste = self.outbox.paste
        return paste if paste and paste.total >= _LONG_PASTE_BYTES else None

    def keys(self, data: bytes) -> None:
        if self._accepts(otherwise=Undelivered(keys=True)):
            self.outbox.add_keys(data)
            self._send()

    def paste(self, data: bytes, *, bracketed: bool) -> None:
        if self._accepts(otherwise=Undelivered(paste=PasteProgress(len(data)))):
            self.outbox.add_paste(data, bracketed=bracketed)
            self._send()

    def report(self, data: bytes) -> None:
        """Send something that the terminal says by itself, or drop it in silence."""
        if self._phase() is Phase.ATTACHED:
            self.outbox.add_report(data)
            self.flush()

    def ahead(self, data: bytes) -> None:
        """Send input of our own before the keys that wait, or drop it in silence."""
        if self._phase() is Phase.ATTACHED:
            self.outbox.add_ahead(data)
            self.flush()

    def hold_keys(self, holds: bool) -> None:
        self.outbox.holds_keys = holds
        self.flush()

    def cancel_paste(self) -> None:
        undelivered = self.outbox.discard()  # What is in flight will still arrive.
        self._receiver.input_lost(replace(undelivered, keys_in_flight=False, own_in_flight=False))
        self.flush()

    async def delivered(self) -> bool:
        """Wait until the service has all that was sent so far, and say whether it does.

        If it acknowledges nothing for long, the rest is dropped.
        """
        losses, acknowledged = self._losses, self.outbox.acknowledged_bytes
        moved_at = self._clock.monotonic()
        while self._is_under_way and losses == self._losses:
            now = self._clock.monotonic()
            if self.outbox.acknowledged_bytes != acknowledged or self._phase() is Phase.OPENING:
                moved_at, acknowledged = now, self.outbox.acknowledged_bytes
            elif now - moved_at > _LONGEST_STANDSTILL_SECONDS:
                self.drop()
                return False
            await asyncio.sleep(_RECEIPT_SECONDS)
        return losses == self._losses and self._phase() is Phase.ATTACHED

    def drop(self) -> None:
        """What has not gone yet never will, and the user is told."""
        if undelivered := self.outbox.discard():
            self._losses += 1
            self._receiver.input_lost(undelivered)

    def _send(self) -> None:
        self.flush()
        if self._watching is None or self._watching.done():
            self._watching = spawn(self._watch_for_delay())

    async def _watch_for_delay(self) -> None:
        outbox, is_delayed = self.outbox, False
        moved_at, acknowledged = self._clock.now(), outbox.acknowledged_bytes
        while self._is_under_way:
            await self._clock.sleep(_LOOK_SECONDS)
            now = self._clock.now()
            is_starting = self._phase() is Phase.OPENING or outbox.holds_keys
            if outbox.acknowledged_bytes != acknowledged or is_starting:
                moved_at, acknowledged = now, outbox.acknowledged_bytes
            elif not outbox:  # All has been sent, and its receipt may be behind much output.
                moved_at = max(moved_at, self._heard_at() or 0)
            was_delayed = is_delayed
            is_delayed = self._is_under_way and now - moved_at > _PATIENCE_SECONDS
            if is_delayed != was_delayed:
                self._receiver.input_delayed(is_delayed)

    @property
    def _is_under_way(self) -> bool:
        outbox = self.outbox
        has_input = outbox.has_keys_waiting or outbox.awaits_receipt or outbox.paste
        return bool(has_input) and self._phase() in (Phase.OPENING, Phase.ATTACHED)

    def _accepts(self, otherwise: Undelivered) -> bool:
        self.typed_at = self._clock.now()
        accepts = self._phase() in (Phase.OPENING, Phase.ATTACHED)
        if not accepts:
            self._receiver.input_lost(otherwise)
        return accepts
