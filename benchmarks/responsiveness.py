"""How the whole app feels, through a real PTY: echo, Ctrl+C, idling and the first paint."""

import asyncio
import compileall
import contextlib
import itertools
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path
from random import Random
from time import perf_counter

import agentcore_tui
from benchmarks.distant_service import distant_service
from tests.support.servers import instances
from tests.support.terminal import COMMAND, PREFIX, Terminal

SIZE = 150, 44
ROUNDS = 3
KEYS_A_ROUND = 150
IDLE_SECONDS = 20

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


async def compare_echo(label, layout, command, limit):
    best = {"ours": [], "tmux": []}
    for _ in range(ROUNDS):
        for client, times in best.items():
            times.append(await echo_p95(client, layout, command))
    ours, tmux = min(best["ours"]), min(best["tmux"])
    figures = f"{ours * 1000:.1f} ms; tmux {tmux * 1000:.1f} ms; {ours / tmux:.2f}x"
    return f"Key to echo, p95, {label}", figures, f"at most {limit}x", ours / tmux <= limit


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
    return [
        (
            "Ctrl+C during `yes`, worst of 5",
            f"{max(prompts) * 1000:.0f} ms",
            "under 1 s",
            max(prompts) < 1,
        ),
        (
            "Menu during `yes`, worst of 20",
            f"{max(menus) * 1000:.0f} ms",
            "under 100 ms",
            max(menus) < 0.1,
        ),
    ]


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


async def idle_share():
    """Of the one instance that is running, which is a child of the command that was started."""
    await asyncio.sleep(3)
    (pid,) = instances().values()
    before = cpu_seconds(pid)
    await asyncio.sleep(IDLE_SECONDS)
    return (cpu_seconds(pid) - before) / IDLE_SECONDS


async def idling():
    async with shells("ours", TEN_TABS, "true"):
        share = await idle_share()
    return "Ten idle tabs", f"{share:.2%} of a core", "under 1%", share < 0.01


async def first_paint(*options):
    commands = {"ours": [COMMAND, *options], "bare": [sys.executable, "-c", BARE_APP]}
    best = dict.fromkeys(commands, float("inf"))
    with distant_service():
        (Path.home() / ".aws").mkdir()
        (Path.home() / ".aws/config").write_text("[profile dev]\n")
        for _, (name, command) in itertools.product(range(7), commands.items()):
            terminal = Terminal(*command, size=SIZE)
            took = await seconds_until(terminal, lambda t=terminal: "HARNESSES" in t.text)
            best[name] = min(best[name], took)
            terminal.close()
    ratio = best["ours"] / best["bare"]
    figures = (
        f"{best['ours'] * 1000:.0f} ms; bare Textual {best['bare'] * 1000:.0f} ms; {ratio:.2f}x"
    )
    return (
        f"First paint{', with `--profile`' * bool(options)}",
        figures,
        "at most 1.75x",
        ratio <= 1.75,
    )


async def measure():
    with tempfile.NamedTemporaryFile("w", suffix=".py") as printer:
        printer.write(PRINTER)
        printer.flush()
        flood = f"sleep 1; {sys.executable} -S {printer.name}"
        return [
            await first_paint(),
            await first_paint("--profile", "dev"),
            *await during_yes(),
            await idling(),
            await compare_echo("idle", TEN_TABS, "true", 1.15),
            await compare_echo(
                "nine hidden tabs at 300 KB/s each", TEN_TABS, f"{flood} 300000", 1.15
            ),
            await compare_echo(
                "beside three panes at 100 KB/s each", FOUR_PANES, f"{flood} 100000", 1.5
            ),
        ]


def main():
    # As installing does, and as Textual's own files have been.
    compileall.compile_dir(Path(agentcore_tui.__file__).parent, quiet=1)
    return report(asyncio.run(measure()))


def report(rows):
    """Print a table, and say whether any target was missed."""
    print("| What | Measured | Target |\n|---|---|---|")
    for what, figures, target, met in rows:
        print(f"| {what} | {figures} | {target}{'' if met else ': MISSED'} |")
    return not all(met for *_, met in rows)


if __name__ == "__main__":
    sys.exit(main())
