"""Importing this loads all that a server loads in its first seconds. See `forked_server`."""

import gc

from agentcore_tui.aws.api.clients import CONTROL_PLANE, DATA_PLANE, ClientPlan, Clients
from agentcore_tui.clock import Clock
from agentcore_tui.server import interpreter
from tests.support.isolation import DEAD_LOOPBACK_ENDPOINT

interpreter.import_everything()
for service in DATA_PLANE, CONTROL_PLANE:
    plan = ClientPlan(service, profile=None, region="us-west-2", endpoint=DEAD_LOOPBACK_ENDPOINT)
    with Clients(Clock()).borrow(plan, "a token") as client:
        client.can_paginate(next(iter(client.meta.method_to_api_mapping)))
gc.freeze()
