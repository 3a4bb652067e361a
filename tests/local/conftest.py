import pytest

from tests.local.clients import Dialer


@pytest.fixture
async def dial(service):
    dialer = Dialer(service)
    yield dialer
    for client in dialer.clients:
        client.socket.transport.abort()
