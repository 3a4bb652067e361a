"""The local service in a process of its own, by default 20 ms away."""

import asyncio
import contextlib
import json
import os
import subprocess
import sys
import tempfile
from unittest import mock

from agentcore_tui.local import LocalService
from tests.support.fault_proxy import FaultProxy
from tests.support.isolation import isolated_environment
from tests.support.servers import end_server

ROUND_TRIP_SECONDS = 0.020


@contextlib.contextmanager
def distant_service(round_trip=ROUND_TRIP_SECONDS):
    """Point this process and its children at a fresh service, and give a harness's ARN."""
    command = [sys.executable, "-m", __name__, str(round_trip)]
    with (
        tempfile.TemporaryDirectory() as home,
        mock.patch.dict(os.environ, isolated_environment(home), clear=True),
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as service,
    ):
        environment, arn = json.loads(service.stdout.readline())
        os.environ.update(environment)
        try:
            yield arn
        finally:
            end_server()


async def _serve():
    async with LocalService() as service, FaultProxy(service.port) as proxy:
        proxy.delay = float(sys.argv[1]) / 2
        environment = service.environment() | {"AWS_ENDPOINT_URL_BEDROCK_AGENTCORE": proxy.url}
        print(json.dumps([environment, service.arn("support_agent")]), flush=True)
        await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(_serve())
