"""The four character sets that a program can designate, and which of them is in use."""

from typing import NamedTuple

ASCII = "B"

_TRANSLATIONS = {
    "0": str.maketrans("_`abcdefghijklmnopqrstuvwxyz{|}~", " ◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·"),
    "A": str.maketrans("#", "£"),
}


class Charsets(NamedTuple):
    designated: str = ASCII * 4
    active: int = 0
    single_shift: int | None = None

    def designate(self, slot: int, name: str) -> "Charsets":
        name = name if name in _TRANSLATIONS else ASCII
        designated = self.designated[:slot] + name + self.designated[slot + 1 :]
        return Charsets(designated, self.active, self.single_shift)

    def translate(self, text: str) -> str:
        """Map text through the active character set.

        A single shift applies to the first character, and the caller then clears it.
        """
        if self.single_shift is None:
            return self._translate(text, self.active)
        return self._translate(text[0], self.single_shift) + self._translate(text[1:], self.active)

    def _translate(self, text: str, slot: int) -> str:
        translation = _TRANSLATIONS.get(self.designated[slot])
        return text.translate(translation) if translation else text


DEFAULT_CHARSETS = Charsets()
