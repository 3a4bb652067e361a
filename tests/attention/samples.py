"""Sample screens. `python -m tests.attention.samples` counts the errors on the held-out ones.

Each begins with `=== LABEL: NAME`, where the label is `asks`, `works` or `rests`. `█` is the
cursor, which is otherwise at the start of the next line.
"""

import re
from pathlib import Path
from typing import NamedTuple

from agentcore_tui.attention.judge import Judge
from agentcore_tui.attention.rules import built_in_rules
from agentcore_tui.attention.screen_text import screen_text
from agentcore_tui.terminal import Emulator


class Sample(NamedTuple):
    label: str
    name: str
    screen: str


def load(name):
    text = Path(__file__).with_name(name).read_text(encoding="utf-8")
    parts = re.split(r"(?m)^=== (\w+): (.*)\n", text)[1:]
    return [Sample(*parts[at : at + 3]) for at in range(0, len(parts), 3)]


def text_of(screen, columns=100):
    emulator = Emulator(columns, 40)
    drawn = screen.replace("█", "\x1b7").replace("\n", "\r\n")
    emulator.feed((drawn + "\x1b8" if "█" in screen else drawn).encode())
    return screen_text(emulator)


def verdict_on(screen, columns=100):
    return Judge(built_in_rules(), print).verdict(text_of(screen, columns))


if __name__ == "__main__":
    samples = load("held_out.txt")
    for title, asks in ("Missed", True), ("Invented", False):
        group = [each for each in samples if (each.label == "asks") == asks]
        wrong = [each.name for each in group if bool(verdict_on(each.screen).question) != asks]
        print(f"{title}: {len(wrong)} of {len(group)}", *wrong, sep="\n  ")
