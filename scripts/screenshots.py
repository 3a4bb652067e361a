"""Drive the real app against the local service, and save what it draws. Needs rsvg-convert."""

import asyncio
import contextlib
import os
import tempfile
from pathlib import Path
from unittest import mock

from agentcore_tui.local import LocalService
from scripts.picture import save_picture
from tests.support.fault_proxy import FaultProxy
from tests.support.isolation import isolated_environment
from tests.support.servers import end_server
from tests.support.terminal import COMMAND, DOWN, ESCAPE, PREFIX, Terminal

ROOT = Path(__file__).parent.parent
LARGE, MIDDLING, SMALL = (200, 50), (132, 34), (80, 24)
SOURCE = ROOT / "agentcore_tui/protocol/pacing.py"
JOBS = (
    *("scratch", "tail", "eval", "lint", "bench", "docs", "db", "queue", "cache"),
    *("trace", "fuzz", "repl", "sync", "audit", "spike", "seed"),
)
# Stand-ins for the programs in the pictures. Those that wait end once their tabs are hidden.
PROGRAMS = {
    "logs": r"""for n in $(seq 120); do
printf '%02d:%02d ' $((n/60)) $((n%60))
if ((n%17)); then printf '\e[32mINFO \e[m call %d took %d ms\n' $n $((n*37%400))
else printf '\e[31mERROR\e[m call %d: timeout at 30 s\n' $n; fi; done""",
    "pytest": r"""printf ..........; wait-for-go
printf 'F...............  [100%%]\nFAILED test_login.py::test_expired_token\n'
printf '\e[31m1 failed\e[m, 25 passed\n'; exit 1""",
    "agent": r"""echo 'The token is refreshed after it is used. I will swap the two steps.'
wait-for-go; read -p 'Edit login.py? [y/n] '""",
    "reindex": "echo 'Indexing 48,210 documents'; wait-for-go; echo 'The index is complete.'",
    "train": r"""for n in $(seq 900); do echo "step $n, loss 0.$((9000 - n*7))"; sleep 0.5; done""",
    "wait-for-go": 'until [ -e "${0%/*}/go" ]; do printf "\\e[m"; sleep 0.3; done',
}
VIM = "vim -u NONE -N -n -c 'syntax on | set nu ls=2 bg=dark nowrap' +'norm 7Gzt' pacing.py"


async def shoot(app, name, *texts, light=False):
    await app.shows(*texts)
    await asyncio.sleep(0.5)
    save_picture(app.emulator, ROOT / "screenshots" / f"{name}.png", light=light)


@contextlib.asynccontextmanager
async def window(*arguments, **options):
    app = Terminal(COMMAND, "--profile", "dev", *arguments, **options)
    try:
        yield app
        app.type(PREFIX + "q")
        await app.exit_status()
    finally:
        app.close()


async def start(app, folder, command, output):
    """Run a command in the focused tab, on a clean screen."""
    await app.runs(f"PATH={folder}:$PATH; cp {SOURCE} .; echo ready$((1))", "ready1")
    app.type("clear\r")
    await app.no_longer_shows("ready1")
    await app.runs(command, output)


async def set_to_work(folder):
    """Leave six shells in three sessions, four of them with a mark."""
    for name, script in PROGRAMS.items():
        (folder / name).write_text(f"#!/bin/bash\n{script}\n")
        (folder / name).chmod(0o755)
    for target, session, command, output in (
        ("research_agent", "new-index", "reindex", "Indexing"),
        ("support_agent", "fine-tune", "train", "step 1"),
    ):
        async with window("open", target, size=LARGE) as app:
            await app.shows(f"{target} ›")
            app.type(f"{PREFIX}${session}\r")
            await start(app, folder, command, output)
    async with window("open", "support_agent", size=LARGE) as app:
        await app.shows("support_agent ›")
        await app.no_longer_shows("› fine-tune")
        app.type(f"{PREFIX}$fix-login\r")
        await start(app, folder, VIM, "class Mark")
        for key, command, output in (
            ("|", "pytest -q", "....."),
            ("c", "agent", "swap the two"),
            ("c", "logs", "call 120"),
        ):
            app.type(PREFIX + key)
            await start(app, folder, command, output)
        app.type(f"{PREFIX}rlogs\r{PREFIX}1")
        await app.click("▸ research_agent")
        app.type(PREFIX + "1")
        await app.shows("▾ research_agent")
        (folder / "go").touch()
        await shoot(app, "panes", "✗", "✓", "Edit login.py?", "working")


async def take_small_ones():
    async with window(size=SMALL) as app:
        await shoot(app, "small", "✗", "class Pace", "connected")
        app.type(PREFIX + "A")
        await shoot(app, "inbox", "Inbox", "1 failed")
        app.type(ESCAPE + PREFIX)
        await shoot(app, "menu", "Detach this shell")
        app.type("1")
    async with window(size=SMALL, env={"NO_COLOR": "1"}) as app:
        app.type(PREFIX + "s" + DOWN)
        await shoot(app, "no-color", "Preview of", "UPDATING", "✗")
    async with window(size=SMALL, light=True) as app:
        app.type(f"{PREFIX}s{DOWN * 2}")
        await shoot(app, "sidebar", "UPDATING", "is refreshed", light=True)
        app.type(f"{ESCAPE}{PREFIX}w ")
        await shoot(app, "sessions", "1 marked", light=True)


async def take_the_rest(network):
    async with window(size=MIDDLING) as app:
        app.type(f"{PREFIX}1{PREFIX}W{PREFIX}4{PREFIX}ftimeout\rn")
        await shoot(app, "search", "match 6 of 7")
        app.type(ESCAPE + PREFIX + "4")
        network.offline = True
        network.reset()
        await shoot(app, "reconnect", "Retry in 4s")
        network.offline = False
        await app.shows("connected")
        await app.no_longer_shows("↻")

        for name in JOBS:
            await app.runs(f"{PREFIX}c{PREFIX}r{name}\recho {name}$((1))", f"{name}1")
            app.type(PREFIX + "d")
        app.type(f"{PREFIX}4{PREFIX}c")
        await shoot(app, "eviction", "20/20", "will evict")


async def take_all(network, home):
    (programs := home / "bin").mkdir()
    try:
        await set_to_work(programs)
        await take_small_ones()
        await take_the_rest(network)
    finally:
        end_server()


async def main():
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        async with LocalService() as service, FaultProxy(service.port) as network:
            network.delay = 0.015
            environment = isolated_environment(home) | service.environment()
            environment["AWS_ENDPOINT_URL_BEDROCK_AGENTCORE"] = network.url
            (home / ".aws").mkdir()
            (home / ".aws/credentials").write_text(
                f"[dev]\naws_access_key_id={service.access_key_id}\n"
                f"aws_secret_access_key={service.secret_access_key}\n"
            )
            with mock.patch.dict(os.environ, environment, clear=True):
                await take_all(network, home)


if __name__ == "__main__":
    asyncio.run(main())
