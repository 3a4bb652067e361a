"""How the whole app feels, through a real PTY: echo, Ctrl+C, idling and the first paint."""

import asyncio
import contextlib
import itertools
import shlex
import statistics
import subprocess
import sys
import tempfile
import uuid
from functools import partial
from pathlib import Path
from random import Random
from time import perf_counter

from benchmarks import table
from benchmarks.distant_service import distant_service
from benchmarks.processes import SETTLING_SECONDS, idle_share
from tests.support.servers import end_server, server_pid
from tests.support.terminal import COMMAND, PREFIX, Terminal

SIZE = 150, 44
ROUNDS = table.count(3, quick=1)
KEYS_A_ROUND = table.count(150, quick=20)
PAINTS = table.count(7, quick=1)

PRINTER = """
import sys, time
words = "request served " * 5
block = "".join(f"12:00:{n:02} \\x1b[32mINFO\\x1b[m {words}...\\n" for n in range(30))
due = time.time()
while True:
    sys.stdout.write(block); sys.stdout.flush()
    due += len(block) / int(sys.argv[1]); time.sleep(max(due - time.time(), 0))
"""
BARE_APP = """
from textual.app import App
from textual.widgets import Static
class Bare(App):
    def compose(self): yield Static("HARNESSES")
Bare().run()
"""


async def seconds_until(terminal, condition):
    seen, started = asyncio.get_running_loop().create_future(), perf_counter()

    def look(_):
        if not seen.done() and condition():
            seen.set_result(perf_counter())

    terminal.on_output = look
    try:
        return await asyncio.wait_for(seen, 30) - started
    finally:
        terminal.on_output = None


# The keys that open each further shell, in the app and in tmux.
TEN_TABS = {"ours": [PREFIX + "c"] * 9, "tmux": ["\x02c"] * 9}
FOUR_PANES = {
    "ours": [f"{PREFIX}|", f"{PREFIX}-", f"{PREFIX}o{PREFIX}-"],
    "tmux": ["\x02%", '\x02"', '\x02o\x02"'],
}


@contextlib.asynccontextmanager
async def shells(client, layout, command, **service):
    """The app, or pass-through clients in tmux. All but the shell in front run `command`."""
    with distant_service(**service) as arn, tempfile.TemporaryDirectory() as folder:
        if client == "ours":
            terminal = Terminal(COMMAND, "open", arn, size=SIZE)
        else:
            plain = shlex.join(
                [sys.executable, "-m", "benchmarks.passthrough", arn, str(uuid.uuid4())]
            )
            Path(folder, "conf").write_text(
                f"set -g default-command '{plain}'\nset -g assume-paste-time 0\n"
            )
            tmux = "tmux", "-u", "-S", f"{folder}/socket", "-f", f"{folder}/conf"
            terminal = Terminal(*tmux, size=SIZE)
        try:
            for number, keys in enumerate(layout[client]):
                await terminal.shows("~ $")
                await terminal.runs(
                    f"PS1=; clear; echo busy$(({number})); {command}", f"busy{number}"
                )
                terminal.type(keys)
            await terminal.shows("~ $")
            yield terminal
        finally:
            if client != "ours":
                subprocess.run([*tmux, "kill-server"], check=True)
            terminal.close()


async def typing_times(terminal):
    """From each key to its glyph, at a prompt."""
    random, times, emulator = Random(0), [], terminal.emulator
    # Beside a busy pane, the cursor is at the prompt only between frames.
    start, y = terminal.find("~ $")
    for count, key in zip(range(KEYS_A_ROUND), itertools.cycle("abcdefg"), strict=False):
        if count % 50 == 0:
            terminal.type("\x15")
            await asyncio.sleep(0.4)
        x = start + len("~ $ ") + count % 50
        terminal.type(key)
        times.append(
            await seconds_until(
                terminal,
                lambda x=x, key=key: emulator.line_text(emulator.top_line + y)[x : x + 1] == key,
            )
        )
        await asyncio.sleep(random.uniform(0.02, 0.08))
    return times


async def echo_p95(client, layout, command):
    async with shells(client, layout, command) as terminal:
        await asyncio.sleep(3)
        return statistics.quantiles(await typing_times(terminal), n=20)[-1]


async def compare_echo(label, layout, bytes_a_second, limit):
    best = {"ours": [], "tmux": []}
    with tempfile.NamedTemporaryFile("w", suffix=".py") as printer:
        printer.write(PRINTER)
        printer.flush()
        flood = f"sleep 1; {sys.executable} -S {printer.name} {bytes_a_second}"
        for _ in range(ROUNDS):
            for client, times in best.items():
                times.append(await echo_p95(client, layout, flood if bytes_a_second else "true"))
    ours, tmux = min(best["ours"]), min(best["tmux"])
    figures = f"{ours * 1000:.1f} ms; tmux {tmux * 1000:.1f} ms; {ours / tmux:.2f}x"
    yield f"Key to echo, p95, {label}", figures, f"at most {limit}x", ours / tmux <= limit


async def during_yes():
    with distant_service() as arn:
        terminal = Terminal(COMMAND, "open", arn, size=SIZE)
        await terminal.shows("~ $")
        menus, prompts = [], []
        for _ in range(5):
            await terminal.runs("clear; yes", "│y")
            for _ in range(4):
                await asyncio.sleep(0.5)
                terminal.type(PREFIX)
                menus.append(await seconds_until(terminal, lambda: "New shell" in terminal.text))
                terminal.type("1")
            assert "~ $" not in terminal.text
            terminal.type("\x03")
            prompts.append(await seconds_until(terminal, lambda: "~ $" in terminal.text))
        terminal.close()
    prompt, menu = max(prompts), max(menus)
    yield "Ctrl+C during `yes`, worst of 5", f"{prompt * 1000:.0f} ms", "under 1 s", prompt < 1
    yield "Menu during `yes`, worst of 20", f"{menu * 1000:.0f} ms", "under 100 ms", menu < 0.1


async def idling():
    async with shells("ours", TEN_TABS, "true") as terminal:
        share = await idle_share(terminal)
    yield "Ten idle tabs", f"{share:.2%} of a core", "under 0.3%", share < 0.003


async def best_paints(options, has_server):
    commands = {"ours": [COMMAND, *options], "bare": [sys.executable, "-c", BARE_APP]}
    best = dict.fromkeys(commands, float("inf"))
    with distant_service() as arn:
        (Path.home() / ".aws").mkdir()
        (Path.home() / ".aws/config").write_text("[profile dev]\n")
        if has_server:  # It runs only while it holds something.
            subprocess.run([COMMAND, "new", arn], capture_output=True, check=True)
            await asyncio.sleep(SETTLING_SECONDS)
        for _, (name, command) in itertools.product(range(PAINTS), commands.items()):
            assert bool(server_pid()) == has_server
            terminal = Terminal(*command, size=SIZE)
            took = await seconds_until(terminal, lambda t=terminal: "HARNESSES" in t.text)
            best[name] = min(best[name], took)
            terminal.close()
            if not has_server:
                end_server()
            await asyncio.sleep(0.5)  # The server's tidying up must not slow the yardstick.
    return best["ours"], best["bare"]


async def first_paint(state, limit):
    for options, label in ((), ""), (("--profile", "dev"), ", with `--profile`"):
        ours, bare = await best_paints(options, has_server=state == "running")
        figures = f"{ours * 1000:.0f} ms; bare Textual {bare * 1000:.0f} ms; {ours / bare:.2f}x"
        what = f"First paint, server {state}{label}"
        yield what, figures, f"at most {limit}x", ours / bare <= limit


PARTS = {
    "paint-running": partial(first_paint, "running", 0.75),
    "paint-not-running": partial(first_paint, "not running", 2.25),
    "yes": during_yes,
    "idle": idling,
    "echo": partial(compare_echo, "idle", TEN_TABS, 0, 1.15),
    "echo-floods": partial(
        compare_echo, "nine hidden tabs at 300 KB/s each", TEN_TABS, 300_000, 1.15
    ),
    "echo-panes": partial(
        compare_echo, "beside three panes at 100 KB/s each", FOUR_PANES, 100_000, 1.5
    ),
}

if __name__ == "__main__":
    sys.exit(table.main(__doc__, PARTS))
