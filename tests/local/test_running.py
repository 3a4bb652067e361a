"""The service as a process of its own."""

import asyncio
import json
import signal
import socket
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from agentcore_tui.local import LocalService, Settings, run
from tests.local.clients import Dialer, is_running
from tests.support.waiting import until

# It starts with SIGQUIT ignored, as a background job of a script does, and with SIGUSR1 blocked.
PROGRAM = """
import asyncio, json, signal
from agentcore_tui.local import Settings, run
signal.signal(signal.SIGQUIT, signal.SIG_IGN)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
announce = lambda environment: print(json.dumps(environment), flush=True)
asyncio.run(run(Settings(), 0, announce, until_stdin_closes=True))
"""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, "eof"])
async def test_it_serves_until_told_to_stop_and_cleans_up(stop):
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", PROGRAM, stdin=pipe, stdout=pipe, stderr=pipe
    )
    try:
        environment = json.loads(await process.stdout.readline())
        announced = SimpleNamespace(
            url=environment["AWS_ENDPOINT_URL_BEDROCK_AGENTCORE"],
            access_key_id=environment["AWS_ACCESS_KEY_ID"],
            secret_access_key=environment["AWS_SECRET_ACCESS_KEY"],
            arn=LocalService().arn,
        )
        client = await Dialer(announced)()
        home, pid = (await client.run("echo $PWD $$")).split()
        for name in "QUIT", "USR1":
            script = f'trap "echo caught" {name}; kill -{name} $$'
            assert await client.run(f"sh -c '{script}'") == "caught"
        if stop != "eof":
            process.send_signal(stop)
            await process.wait()
    finally:
        process.stdin.close()
        await process.wait()
    assert (process.returncode, await process.stderr.read()) == (0, b"")
    assert await client.close_code() == 1001
    assert not Path(home).exists()
    await until(lambda: not is_running(pid))


async def test_a_busy_port_raises_before_anything_is_announced():
    announced = []
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(OSError, match="in use"):
        await run(Settings(), taken.getsockname()[1], announced.append)
    assert announced == []
