"""A port on this computer, made distant by the proxy that the service is behind."""

import asyncio
import contextlib
import subprocess
import sys

from tests.support.fault_proxy import FaultProxy


@contextlib.contextmanager
def distant_port(port, round_trip):
    """Give a port that leads to `port`, through a process of its own."""
    command = [sys.executable, "-m", __name__, str(port), str(round_trip)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as proxy:
        yield int(proxy.stdout.readline())


async def _serve(port, round_trip):
    async with FaultProxy(int(port)) as proxy:
        proxy.delay = float(round_trip) / 2
        print(proxy.port, flush=True)
        await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(_serve(*sys.argv[1:]))
