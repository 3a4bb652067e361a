"""The real server and a window in the benchmark's own process, where they can be watched."""

import contextlib
from types import SimpleNamespace

from agentcore_tui.clock import Clock
from agentcore_tui.config import Config
from agentcore_tui.control import places
from agentcore_tui.server import interpreter
from benchmarks.distant_service import ROUND_TRIP_SECONDS, distant_service
from benchmarks.responsiveness import SIZE
from tests.support.desk import Desk, LocalServer


@contextlib.asynccontextmanager
async def app_with_a_shell(round_trip=ROUND_TRIP_SECONDS, **settings):
    with distant_service(round_trip) as arn:
        interpreter.tune()
        await interpreter.load_everything()
        service, config = SimpleNamespace(arn=lambda _: arn), Config(keep=False, **settings)
        desk = Desk(service, LocalServer(places.state_folder(), Clock()), size=SIZE, config=config)
        try:
            await desk.open()
            yield desk
        finally:
            await desk.quit()
