"""A secret being typed on a raw terminal, with nothing shown. No I/O."""

import re

from agentcore_tui.text import fit_for_clipboard
from agentcore_tui.tty.keys import Key


class SecretLine:
    def __init__(self) -> None:
        self.text = ""

    def paste(self, data: bytes) -> None:
        self.text += fit_for_clipboard(data.decode(errors="replace"))

    def press(self, key: Key) -> None:
        if key.name == "backspace":
            self.text = self.text[:-1]
        elif key.name in ("ctrl+w", "alt+backspace"):
            self.text = re.sub(r"\S+$", "", self.text.rstrip())
        elif key.name == "ctrl+u":
            self.text = ""
        else:
            self.text += key.text
