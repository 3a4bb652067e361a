"""A stream of output without its escape sequences."""

import codecs
import re

from agentcore_tui.terminal.parser.tokeniser import ESC, Tokeniser

_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")


class PlainText:
    """Keeps text, tabs and line ends, wherever the chunks end. Bytes that are not UTF-8 stay."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._tokeniser = Tokeniser()

    def feed(self, data: bytes) -> bytes:
        return self._plain(self._decoder.decode(data))

    @property
    def unfinished(self) -> bytes:
        """What waits for more. Fed to another `PlainText`, it lets that one carry on."""
        sequence = self._tokeniser.held.encode(errors="surrogateescape")
        return sequence + self._decoder.getstate()[0]

    def finish(self) -> bytes:
        """Give the text that was waiting for more."""
        return self._plain(self._decoder.decode(b"", final=True) + "\0")

    def _plain(self, text: str) -> bytes:
        kept = "".join(part for part in self._tokeniser.split(text) if not part.startswith(ESC))
        return _CONTROLS.sub("", kept).encode(errors="surrogateescape")
