import pytest

from agentcore_tui import AsyncClient
from agentcore_tui.control import places
from tests.support.desk import LocalServer
from tests.support.servers import write_config


@pytest.fixture
async def core(network, clock):
    """What a server in this process holds. The installed command reaches it too."""
    write_config("keep = false")
    server = LocalServer(places.state_folder(), clock)
    yield (await server.start()).holdings.core
    await server.end()


@pytest.fixture
def notices():
    return []


@pytest.fixture
def client(core, notices):
    return AsyncClient(on_notice=notices.append)


@pytest.fixture
async def dev(client):
    """A running session of a harness."""
    return (await client.new_shell("support_agent", name="dev")).session
