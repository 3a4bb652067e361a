"""What the one-character codes in a row stand for."""

import re
from collections.abc import Hashable, Iterable
from typing import TypeVar

from agentcore_tui.terminal.cells.clusters import CLUSTER_CODES, drawable
from agentcore_tui.terminal.cells.rows import DEFAULT_STYLE, SPACER, TAB_STYLES, Row

Meaning = TypeVar("Meaning", bound=Hashable)

_FIXED_PENS = {DEFAULT_STYLE: 0} | {style: -ord(style) for style in TAB_STYLES}
_CLUSTER_CODE = re.compile(f"[{chr(CLUSTER_CODES[0])}-{chr(CLUSTER_CODES[-1])}]")


class Codes(dict[Meaning, str]):
    """Gives each meaning a character the first time it is looked up."""

    def __init__(self, first_code: int, meanings: dict[str, Meaning]) -> None:
        super().__init__(zip(meanings.values(), meanings, strict=True))
        self.meanings = meanings
        self._next_code = first_code

    def __missing__(self, meaning: Meaning) -> str:
        while (code := chr(self._next_code)) in self.meanings:
            self._next_code += 1
        self._next_code += 1
        self[meaning] = code
        self.meanings[code] = meaning
        return code


class CodeTable:
    """Codes for packed pens and for grapheme clusters.

    A table only grows. Its owner bounds it by adopting the rows still in use into a new one.
    """

    def __init__(
        self, pens: dict[str, int] | None = None, clusters: dict[str, str] | None = None
    ) -> None:
        self.pens = Codes(0, {**_FIXED_PENS, **(pens or {})})
        self.clusters = Codes(CLUSTER_CODES[0], clusters or {})

    def __len__(self) -> int:
        return len(self.pens) + len(self.clusters)

    def adopt(self, row: Row, source: "CodeTable") -> Row:
        """Rewrite a row that uses the codes of `source` in the codes of this table."""
        if source is self:
            return row
        cells, styles, wrapped = row
        pens, clusters = source.pens.meanings, source.clusters.meanings
        if clusters:
            cells = _CLUSTER_CODE.sub(lambda code: self.clusters[clusters[code[0]]], cells)
        styles = styles.translate({ord(code): self.pens[pens[code]] for code in set(styles)})
        return cells, styles, wrapped

    def pens_in(self, styles: Iterable[str]) -> dict[str, int]:
        pens = self.pens.meanings
        # Copying a small table is quicker than finding out which part of it is in use.
        if len(pens) <= 128:
            return dict(pens)
        return {code: pens[code] for code in set("".join(styles))}

    def clusters_in(self, cells: str) -> dict[str, str]:
        clusters = self.clusters.meanings
        if not clusters or cells.isascii():
            return {}
        return {code: clusters[code] for code in set(_CLUSTER_CODE.findall(cells))}

    def cluster(self, cell: str) -> str:
        return self.clusters.meanings.get(cell, cell)

    def text(self, cells: str) -> str:
        """Return exactly the text that was written to `cells`."""
        text = cells.replace(SPACER, "")
        if self.clusters and not text.isascii():
            return _CLUSTER_CODE.sub(lambda code: self.cluster(code[0]), text)
        return text

    def drawable_text(self, cells: str) -> str:
        """Text that Rich measures as exactly `len(cells)` wide."""
        text = cells.replace(SPACER, "")
        if self.clusters and not text.isascii():
            return _CLUSTER_CODE.sub(lambda code: drawable(self.cluster(code[0])), text)
        return text
