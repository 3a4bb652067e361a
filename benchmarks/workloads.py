"""Terminal output of seven kinds. None is a short sample on a loop, which would flatter memos."""

import argparse
import random
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.recording import record

COLUMNS, ROWS = 120, 40
SIZE = 400_000

WORDS = (
    *("request", "session", "runtime", "shell", "token", "stream", "retry", "window"),
    *("buffer", "agent", "tool", "result", "model", "memory", "gateway", "policy"),
    *("upload", "parse", "commit", "branch", "deploy", "health", "timeout"),
)


def _fill(make_piece: Callable[[random.Random, int], str]) -> bytes:
    generator, output, number = random.Random(1), bytearray(), 0
    while len(output) < SIZE:
        number += 1
        output += make_piece(generator, number).encode()
    return bytes(output)


def seq() -> bytes:
    return _fill(lambda _, number: f"{number}\r\n")


def log_line(generator: random.Random, number: int) -> str:
    level = generator.choice(("INFO", "INFO", "DEBUG", "WARN"))
    message = " ".join(generator.choices(WORDS, k=generator.randint(3, 12)))
    time = f"12:{number // 600 % 60:02}:{number / 10 % 60:06.3f}"
    return f"2026-03-14T{time}Z {level:5} [{generator.getrandbits(32):08x}] {message}\r\n"


def logs() -> bytes:
    return _fill(log_line)


def coloured_listing() -> bytes:
    """Real `ls -lR` of Python's library, with a colour for each kind of file in it."""
    listing = subprocess.run(
        [shutil.which("ls") or "ls", "-lR", "--color=always", sysconfig.get_path("stdlib")],
        env={"TERM": "xterm-256color", "LS_COLORS": "di=01;34:*.py=33:*.pyc=90:*.so=32:fi=36"},
        capture_output=True,
        check=False,
    ).stdout
    return listing.replace(b"\n", b"\r\n")[:SIZE]


def cjk_with_emoji() -> bytes:
    ideographs = [chr(code) for code in range(0x4E00, 0x4E00 + 2000)]
    kana = [chr(code) for code in range(0x3041, 0x3094)]
    emoji = ["🎉", "🚀", "✅", "🔥", "📦", "❤️", "👍🏽", "👩‍💻"]

    def line(generator: random.Random, number: int) -> str:
        phrases = [
            "".join(generator.choices(ideographs, k=4) + generator.choices(kana, k=4))
            for _ in range(generator.randint(2, 6))
        ]
        return f"{number} {'、'.join(phrases)} {generator.choice(emoji)}\r\n"

    return _fill(line)


def vim() -> bytes:
    """Paging through a long source file, with syntax colours and line numbers."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "source.py")
        source.write_text(Path(argparse.__file__).read_text())
        settings = "syntax on | set number ruler laststatus=2"
        with record(["vim", "--clean", "-n", "-c", settings, str(source)], COLUMNS, ROWS) as editor:
            editor.wait_for("source.py")
            for page, keys in enumerate(["\x06", "\x04", "5\x05"] * 35):
                editor.type(f"{keys}:echo 'page' {page} 'shown'\r")
                editor.wait_for(f"page {page} shown")
            return bytes(editor.output)


def top() -> bytes:
    with record(["top", "-d", "0.01"], COLUMNS, ROWS) as monitor:
        monitor.wait_for("PID")
        monitor.type("z")
        monitor.wait_until(lambda: len(monitor.output) >= SIZE // 2)
        return bytes(monitor.output)


def agent_redraws() -> bytes:
    """A coding agent that erases and repaints a framed answer and a shimmering status line."""
    answer: list[str] = []

    def paint(text: str, red: int, green: int, blue: int) -> str:
        return f"\x1b[38;2;{red};{green};{blue}m{text}\x1b[39m"

    def frame(generator: random.Random, number: int) -> str:
        erase = "\x1b[2K\x1b[1A" * (len(answer) + 4) + "\x1b[2K\x1b[G"
        words = generator.choices(WORDS, k=9)
        code = paint(f"\x1b[1m{words[0]}()\x1b[22m", 177, 185, 249)
        answer.append(f"{paint('⏺', 78, 186, 101)} {code} {' '.join(words[1:])}")
        del answer[:-12]
        shimmer = "".join(
            paint(letter, 215, 119 + (number * 7 + index * 11) % 100, 87)
            for index, letter in enumerate("✻ Thinking…")
        )
        edge = paint("│", 136, 136, 136)
        rows = [
            *answer,
            f"{shimmer} \x1b[2m({number}s · {number * 37} tokens)\x1b[22m",
            paint(f"╭{'─' * (COLUMNS - 2)}╮", 136, 136, 136),
            f"{edge} > \x1b[7m \x1b[27m{' ' * (COLUMNS - 6)}{edge}",
            paint(f"╰{'─' * (COLUMNS - 2)}╯", 136, 136, 136),
        ]
        return f"\x1b[?2026h{erase}" + "".join(f"{row}\r\n" for row in rows) + "\x1b[?2026l"

    return _fill(frame)


WORKLOADS: dict[str, Callable[[], bytes]] = {
    "seq": seq,
    "logs": logs,
    "coloured ls -lR": coloured_listing,
    "CJK with emoji": cjk_with_emoji,
    "recorded vim": vim,
    "recorded top": top,
    "agent redraws": agent_redraws,
}
