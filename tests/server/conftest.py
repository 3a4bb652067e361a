import json

import pytest

from agentcore_tui import AsyncClient
from agentcore_tui.control import places
from tests.support.desk import LocalServer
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
async def client():
    async with AsyncClient(on_notice=lambda _: None) as made:
        yield made


@pytest.fixture
async def dev(client, prepare_server):
    """A shell for scripts, called `dev`, in a real server."""
    prepare_server(["new"])
    return await client.new_shell("support_agent", name="dev")


@pytest.fixture
async def core(clock):
    """What a server in this process holds. Clients reach it, and the test moves its clock."""
    server = LocalServer(places.state_folder(), clock)
    yield (await server.start()).holdings.core
    await server.end()
