import asyncio
import subprocess

import pytest

from tests.support.terminal import COMMAND


@pytest.fixture
async def start():
    """Starts a command that goes on running."""
    processes = []

    async def begin(*arguments):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        processes.append(await asyncio.create_subprocess_exec(COMMAND, *arguments, **pipes))
        return processes[-1]

    yield begin
    for process in processes:
        if process.returncode is None:
            process.kill()
        await process.communicate()


@pytest.fixture
async def run(keeping, network, cli, start):
    """Runs a command in a new shell called `dev`, and gives its status and output."""
    result = await cli("new", "support_agent", "--name", "dev")
    assert (result.returncode, result.stderr) == (0, "")

    async def run_in_dev(line, *options):
        process = await start("run", "dev", "--timeout", "20", *options, "--", line)
        output, errors = await process.communicate()
        assert errors == b""
        return process.returncode, output

    return run_in_dev
