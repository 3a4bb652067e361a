"""Importing this loads all that a server loads in its first seconds. See `forked_server`."""

import gc

from agentcore_tui.aws.api.clients import CONTROL_PLANE, DATA_PLANE, ClientPlan, find_endpoint
from agentcore_tui.server import interpreter

interpreter.import_everything()
for service in CONTROL_PLANE, DATA_PLANE:
    find_endpoint(ClientPlan(service, region="us-west-2", profile=None))
gc.freeze()
