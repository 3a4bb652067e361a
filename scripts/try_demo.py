"""Check that an installed `agentcore-tui` runs its demo from an empty folder."""

import asyncio
import os
import sys
import tempfile
from unittest import mock

from tests.support.isolation import isolated_environment
from tests.support.terminal import PREFIX, Terminal


async def try_demo(command, folder):
    terminal = Terminal(command, "--demo", cwd=folder)
    try:
        await terminal.shows("DEMO", "support_agent", "○ notes")
        await terminal.runs("echo x$((6*7))", "│x42")
        terminal.type(PREFIX + "q")
        assert await terminal.exit_status() == 0
    finally:
        terminal.close()
    print(f"{command} runs the demo")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as home,
        mock.patch.dict(os.environ, isolated_environment(home), clear=True),
    ):
        asyncio.run(try_demo(sys.argv[1], home))
