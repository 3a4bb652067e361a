"""AWS's own npm SDK as the client, so that our client and service cannot share a mistake."""

import asyncio
import json
import os
from pathlib import Path

import pytest

from tests.support.programs import needs

FOLDER = Path(__file__).parent / "npm_sdk"

pytestmark = [
    needs("node"),
    pytest.mark.skipif(
        not (FOLDER / "node_modules").is_dir(),
        reason="needs `npm install --no-package-lock` in tests/local/npm_sdk",
    ),
]


@pytest.mark.parametrize(
    ("method", "target"), [("sigv4", "search_agent"), ("bearer", "partner_runtime")]
)
async def test_it_runs_a_command_and_reads_the_exit_code(served, service, method, target):
    endpoint = served["AWS_ENDPOINT_URL_BEDROCK_AGENTCORE"]
    node = await asyncio.create_subprocess_exec(
        *("node", "run-command.js", service.arn(target), method, "stty size; exit 7"),
        cwd=FOLDER,
        env=os.environ | served | {"BEDROCK_AGENTCORE_DATA_PLANE_ENDPOINT": endpoint},
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    stdout, stderr = await node.communicate()
    assert node.returncode == 0, stderr.decode()
    result = json.loads(stdout)
    assert "31 101" in result["output"]
    assert result["exitCode"] == 7
