"""Drive the real app against the local service, and save what it draws. Needs rsvg-convert."""

import asyncio
import os
import tempfile
from pathlib import Path
from unittest import mock

from agentcore_tui.local import LocalService
from scripts.picture import save_picture
from tests.support.fault_proxy import FaultProxy
from tests.support.isolation import isolated_environment
from tests.support.servers import end_server
from tests.support.terminal import COMMAND, ESCAPE, PREFIX, Terminal

ROOT = Path(__file__).parent.parent
SIZE = 132, 34
SOURCE = ROOT / "agentcore_tui/protocol/pacing.py"
JOBS = (
    *("train", "scratch", "tail", "eval", "lint", "bench", "docs", "db", "queue"),
    *("cache", "trace", "fuzz", "repl", "sync", "audit", "spike", "seed"),
)
LOG = r"""for n in $(seq 120); do
printf '12:%02d:%02d ' $((n/60)) $((n%60))
if ((n%17)); then printf '\e[32mINFO \e[m tool call %d finished in %d ms\n' $n $((n*37%400))
else printf '\e[31mERROR\e[m tool call %d: timeout at 30 s\n' $n; fi; done
"""


async def shoot(app, name, *texts, light=False):
    await app.shows(*texts)
    await asyncio.sleep(0.3)
    save_picture(app.emulator, ROOT / "screenshots" / f"{name}.png", light=light)


async def new_shell(app, name):
    await app.runs(f"{PREFIX}c{PREFIX}r{name}\recho {name}$((1))", f"{name}1")
    app.type("clear\r")


async def take_all(network, home):
    (home / "pacing.py").write_text(SOURCE.read_text())
    (home / "log.sh").write_text(LOG)
    app = Terminal(COMMAND, "--profile", "dev", "open", "support_agent", size=SIZE)
    try:
        await app.runs(
            f"{PREFIX}$fix-login\r{PREFIX}redit\rcp {home}/*.* .; clear; echo x$((6*7))", "x42"
        )
        for name in JOBS[:3]:
            await new_shell(app, name)
            app.type(PREFIX + "d")
        await app.runs(f"{PREFIX}|{PREFIX}rlogs\rclear; bash log.sh", "call 120")
        await app.runs(f"{PREFIX}-{PREFIX}rchecks\rclear; bash -n log.sh && wc -l *", "total")
        await new_shell(app, "agent")
        app.type(f"sleep 1; printf '\\a'\r{PREFIX}3{PREFIX}1")
        app.type(
            "vim -u NONE -N -c 'syntax on | set nu ls=2 bg=dark nowrap' +'norm 7Gzt' pacing.py\r"
        )
        await shoot(app, "panes", "class Mark", "needs you")

        app.type(f"{PREFIX}W{PREFIX}3{PREFIX}W{PREFIX}2{PREFIX}ftimeout\rn")
        await shoot(app, "search", "match 6 of 7")
        app.type(ESCAPE + PREFIX)
        await shoot(app, "menu", "Detach this shell")

        app.type("2")
        network.offline = True
        network.reset()
        await shoot(app, "reconnect", "Retry in 4s")
        network.offline = False
        await app.shows("connected", "needs you", "● edit")

        for name in JOBS[3:]:
            await new_shell(app, name)
            app.type(PREFIX + "d")
        app.type(f"{PREFIX}2{PREFIX}c")
        await shoot(app, "eviction", "20/20", "will evict")
        app.type(ESCAPE + PREFIX + "q")
        await app.exit_status()
    finally:
        app.close()
        end_server()

    app = Terminal(COMMAND, "--profile", "dev", "open", "search_agent", size=(80, 24), light=True)
    try:
        await app.runs(f"{PREFIX}$reindex\r{PREFIX}rlogs\rclear; bash {home}/log.sh", "call 120")
        await new_shell(app, "build")
        await new_shell(app, "agent")
        app.type(f"{PREFIX}2{PREFIX}d{PREFIX}1{PREFIX}s")
        await shoot(app, "sidebar", "○ build", light=True)
        app.type(f"{ESCAPE}{PREFIX}w ")
        await shoot(app, "sessions", "1 marked", light=True)
    finally:
        app.close()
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
