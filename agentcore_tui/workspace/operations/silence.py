"""Telling a service that is slow to answer from a link that has gone silent."""

from agentcore_tui.clock import Clock
from agentcore_tui.model import SessionRecord
from agentcore_tui.workspace.gateway import Gateway

PATIENCE_SECONDS = 5.0


async def endpoint_answers(gateway: Gateway, clock: Clock, session: SessionRecord) -> bool:
    """Asks on a connection of its own, without credentials, so it starts no VM."""
    aws = await gateway.aws()
    route = await aws.route(session.profile, session.key.arn.region, session.endpoint)
    try:
        return await clock.within(PATIENCE_SECONDS, aws.knock(route)) is None
    except TimeoutError:
        return False
