import pytest

from agentcore_tui import AsyncClient, Client
from agentcore_tui.control import places
from tests.api.threaded import Threaded
from tests.support.desk import LocalServer


@pytest.fixture
async def server(network, keeping, clock):
    """A server in this process, which is quicker to start than the real one."""
    server = LocalServer(places.state_folder(), clock)
    await server.start()
    yield server
    await server.end()


@pytest.fixture(params=["blocking", "async"])
def new_client(request):
    """Makes either kind of client, so that one test covers both."""
    if request.param == "async":
        return AsyncClient
    return lambda **options: Threaded(Client(**options))


@pytest.fixture
async def client(server, new_client):
    made = new_client(on_notice=lambda _: None)
    yield made
    await made.close()


@pytest.fixture
async def shell(client):
    return await client.new_shell("support_agent", name="ci")
