import logging

import pytest

from agentcore_tui.local import LocalService
from tests.local.clients import Dialer
from tests.support.clock import SkippingClock


@pytest.fixture
def clock():
    return SkippingClock()


@pytest.fixture
async def service(clock, caplog):
    async with LocalService(clock=clock) as running:
        yield running
    logged = caplog.get_records("call") + caplog.records
    assert [record.getMessage() for record in logged if record.levelno >= logging.WARNING] == []


@pytest.fixture
async def dial(service):
    dialer = Dialer(service)
    yield dialer
    for client in dialer.clients:
        client.socket.transport.abort()
