"""Tokens from the terminal's input, as soon as each is certain."""

import asyncio
from collections.abc import Callable

from agentcore_tui.tty.tokens import Token, Tokenizer


class TokenReader:
    def __init__(self, handle: Callable[[Token], None]) -> None:
        self._handle = handle
        self._tokenizer = Tokenizer()
        self._timer: asyncio.TimerHandle | None = None

    def feed(self, data: bytes) -> None:
        self._deliver(self._tokenizer.feed(data))

    def give_up(self) -> None:
        """Deliver an unfinished sequence as it is, because the input has paused."""
        self._deliver(self._tokenizer.give_up())

    def _deliver(self, tokens: list[Token]) -> None:
        if self._timer:
            self._timer.cancel()
        if patience := self._tokenizer.patience:
            self._timer = asyncio.get_running_loop().call_later(patience, self.give_up)
        for token in tokens:
            self._handle(token)
