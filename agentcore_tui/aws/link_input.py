"""What a link does with input in each of its phases."""

from collections.abc import Callable
from dataclasses import replace

from agentcore_tui.aws.link_state import Phase, Receiver
from agentcore_tui.clock import Clock
from agentcore_tui.protocol.outbox import Outbox, PasteProgress, Undelivered

_LONG_PASTE_BYTES = 64 * 1024


class LinkInput:
    def __init__(
        self,
        receiver: Receiver,
        clock: Clock,
        phase: Callable[[], Phase],
        flush: Callable[[], None],
    ) -> None:
        self._receiver = receiver
        self._clock = clock
        self._phase = phase
        self._flush = flush
        self.outbox = Outbox()
        self.typed_at = clock.now()

    @property
    def long_paste(self) -> PasteProgress | None:
        """A paste worth showing and cancelling. A key behind a short one is for the program."""
        paste = self.outbox.paste
        return paste if paste and paste.total >= _LONG_PASTE_BYTES else None

    def keys(self, data: bytes) -> None:
        if self._accepts(otherwise=Undelivered(keys=True)):
            self.outbox.add_keys(data)
            self._flush()

    def paste(self, data: bytes, *, bracketed: bool) -> None:
        if self._accepts(otherwise=Undelivered(paste=PasteProgress(len(data)))):
            self.outbox.add_paste(data, bracketed=bracketed)
            self._flush()

    def report(self, data: bytes) -> None:
        """Send something that the terminal says by itself, or drop it in silence."""
        if self._phase() is Phase.ATTACHED:
            self.outbox.add_report(data)
            self._flush()

    def cancel_paste(self) -> None:
        self._receiver.input_lost(replace(self.outbox.discard(), keys_in_flight=False))
        self._flush()

    def drop(self) -> None:
        """What has not gone yet never will, and the user is told."""
        if undelivered := self.outbox.discard():
            self._receiver.input_lost(undelivered)

    def _accepts(self, otherwise: Undelivered) -> bool:
        self.typed_at = self._clock.now()
        accepts = self._phase() in (Phase.OPENING, Phase.ATTACHED)
        if not accepts:
            self._receiver.input_lost(otherwise)
        return accepts
