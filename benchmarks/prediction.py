"""Predicted echo from far away: how soon a key shows, and how often it is taken back."""

import asyncio
import re
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random
from time import perf_counter
from unittest import mock

from agentcore_tui.ui.widgets.terminal.prediction.predictor import Predictor
from benchmarks import table
from benchmarks.in_process import app_with_a_shell
from benchmarks.responsiveness import shells
from tests.support.terminal import DOWN, ESCAPE, LEFT, RIGHT, UP

ROUND_TRIP = 0.150
BETWEEN_KEYS = 0.06, 0.20
COMMANDS = (
    *("ls -la", "cd /tmp", "echo hello world | wc -c", "pwd", "grep -c root /etc/passwd"),
    *("date +%F", "cd", "export STAGE=test", "head -n 2 /etc/hosts", "uname -a | cut -c 1-40"),
)
RUB = "\x7f"
FORM = """
from textual.app import App
from textual.widgets import Input, Log, TextArea
class Form(App):
    def compose(self):
        yield from (Input(placeholder="Ask"), Input(password=True), TextArea(), Log())
    def on_input_submitted(self, event):
        self.query_one(Log).write_line(event.value); event.input.clear()
Form().run()
"""
# Each is a command, what shows once it has started, and the keys to type into it.
SESSIONS = {
    "bash": (
        "true",
        "$",
        f"echo helo{RUB}lo wrld{LEFT * 3}o{RIGHT * 3} 日本語\rls /us\t\r{UP}\x01time \r"
        f"for n in 1 2 3; do echo $n; dnoe{RUB * 3}one\recho one two\x17three\r{RUB * 2}"
        "read -sp 'Password: '\rhunter2\r\x12three\recho " + "a long line that wraps " * 6 + "\r",
    ),
    "vim": (
        "vim -u NONE -N -n -c 'syntax on | set ruler showcmd autoindent ttimeout ttm=20' a.py",
        "a.py",
        f"idef total(items):\r    retrun{RUB * 3}urn sum(item.price for item in items)\r{ESCAPE}"
        f"kk0wcwsum_of{ESCAPE}jllllxxuA  # in cents{ESCAPE}yyp/price\rciwcost{ESCAPE}"
        f"Go{RUB}print(sum_of([])){LEFT * 3}1, 2{ESCAPE}ggdd:q!\r",
    ),
    "Python REPL": (
        f"{sys.executable} -q",
        ">>>",
        f"import math\rmath.sqrt(2) * 10{RUB}00\rdef twice(n):\r    return n * 2\r\r"
        f"twice(){LEFT}21\r{UP}{UP}{DOWN}\r[word.upper() for word in 'a b c'.split()]\r\x04",
    ),
    "Textual": (
        f"{sys.executable} form.py",
        "Ask",
        f"fix the failing tset{RUB * 3}est in the parser\rand run it agin{LEFT * 2}a\r"
        f"\tsecret-token\tsome notes\ron two lines{RUB * 5}rows\x11",
    ),
}


async def glyph_times(client):
    """Keys come at a typist's pace, without waiting for their echo."""
    random, times, waiting = Random(0), [], {}
    async with shells(client, {client: []}, "", round_trip=ROUND_TRIP) as terminal:

        def look(_):
            for (x, y, key), typed_at in list(waiting.items()):
                if terminal.emulator.display[y][x] == key:
                    times.append(perf_counter() - typed_at)
                    del waiting[x, y, key]

        terminal.on_output = look
        for command in COMMANDS:
            await asyncio.sleep(1)
            start, y = terminal.emulator.cursor[:2]
            for x, key in enumerate(command, start):
                if key != " ":
                    waiting[x, y, key] = perf_counter()
                terminal.type(key)
                await asyncio.sleep(random.uniform(*BETWEEN_KEYS))
            terminal.type("\r")
        await asyncio.sleep(1)
    assert not waiting
    return times


async def key_to_glyph():
    ours, tmux = [statistics.median(await glyph_times(client)) for client in ("ours", "tmux")]
    figures = f"{ours * 1000:.1f} ms; tmux {tmux * 1000:.0f} ms; {ours / tmux:.2f}x"
    yield "Key to glyph, median, typing commands", figures, "at most 0.1x", ours / tmux <= 0.1


def counting(counts):
    class Counting(Predictor):
        def sent(self, *arguments, **options):
            before = self.guess()
            super().sent(*arguments, **options)
            counts["drawn"] += self.guess() != before

        def review(self, now):
            drawn = list(self._expected())
            super().review(now)
            if not self.guess():
                texts = (
                    "".join(text for text, _ in self._emulator.runs(it.number)) for it in drawn
                )
                counts["withdrawn"] += sum(
                    not text.startswith(line.before_cursor)
                    for text, line in zip(texts, drawn, strict=True)
                )

    return mock.patch("agentcore_tui.ui.widgets.terminal.prediction.local_echo.Predictor", Counting)


async def withdrawals(folder, command, greeting, script):
    random, counts = Random(0), Counter()
    with counting(counts):
        async with app_with_a_shell(ROUND_TRIP) as desk:
            await desk.runs(f"cd {folder}; clear; {command}", greeting)
            await asyncio.sleep(2)
            counts.clear()
            for key in re.findall(r"\x1b\[[A-D]|.", script, re.DOTALL):
                desk.burst(key)
                counts["keys"] += 1
                await asyncio.sleep(random.uniform(*BETWEEN_KEYS) + 0.3 * (key == "\r"))
            await asyncio.sleep(1)
    return counts


async def withdrawn():
    total = Counter()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "form.py").write_text(FORM)
        for name, session in SESSIONS.items():
            counts = await withdrawals(folder, *session)
            total += counts
            figures = f"{counts['drawn']} of {counts['keys']} keys; {counts['withdrawn']} withdrawn"
            yield f"Predicted in {name}", figures, "", True
    share = total["withdrawn"] / total["keys"]
    yield "Withdrawn, in all four", f"{share:.1%} of keys", "under 1%", share < 0.01


if __name__ == "__main__":
    sys.exit(table.main(__doc__, {"glyph": key_to_glyph, "withdrawn": withdrawn}))
