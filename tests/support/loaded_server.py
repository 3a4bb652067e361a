"""Importing this loads all that a server loads in its first seconds. See `forked_server`."""

import gc
import os
import tempfile
from unittest import mock

from agentcore_tui.aws.api.clients import CONTROL_PLANE, DATA_PLANE, ClientPlan, Clients
from agentcore_tui.clock import Clock
from agentcore_tui.server import interpreter
from tests.support.isolation import DEAD_LOOPBACK_ENDPOINT, isolated_environment


def _load_model(service):
    plan = ClientPlan(service, profile=None, region="us-west-2", endpoint=DEAD_LOOPBACK_ENDPOINT)
    with Clients(Clock()).borrow(plan, "a token") as client:
        client.can_paginate(next(iter(client.meta.method_to_api_mapping)))


# The test that first needs a server may have broken its own AWS settings on purpose.
with (
    tempfile.TemporaryDirectory() as home,
    mock.patch.dict(os.environ, isolated_environment(home), clear=True),
):
    interpreter.import_everything()
    _load_model(DATA_PLANE)
    _load_model(CONTROL_PLANE)
gc.freeze()
