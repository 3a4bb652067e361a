import json

import pytest

from tests.support.terminal import PREFIX


@pytest.fixture(autouse=True)
def by_default(keeping, network):
    """These tests run with the default config."""


@pytest.fixture
def listed(cli):
    async def list_shells():
        return json.loads((await cli("ls", "--json")).stdout)

    return list_shells


@pytest.fixture
def open_app(launch, service):
    """The app on a real PTY, at the prompt of shell `build` in session `dev`."""

    async def start(target="support_agent"):
        app = launch("open", service.arn(target))
        await app.runs(f"{PREFIX}$dev\r{PREFIX}rbuild\recho x$((6*7))", "x42")
        return app

    return start


@pytest.fixture
async def dev(cli):
    """A shell for scripts, called `dev`, in a keeper."""
    result = await cli("new", "support_agent", "--name", "dev")
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()
