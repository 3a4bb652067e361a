"""What the service saw, for tests to read. It holds no terminal text and no secret.

Like AWS's audit log, it does hold the text of each command.
"""

from collections import Counter
from typing import NamedTuple

MOST_ENTRIES = 20_000


class Entry(NamedTuple):
    kind: str
    session_id: str = ""
    shell_id: str = ""
    detail: str = ""


class Journal:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.counts: Counter[str] = Counter()

    def record(self, kind: str, session_id: str = "", shell_id: str = "", detail: str = "") -> None:
        self.counts[kind] += 1
        self.entries.append(Entry(kind, session_id, shell_id, detail))
        if len(self.entries) > MOST_ENTRIES:
            del self.entries[: MOST_ENTRIES // 4]
