"""The real app in the benchmark's own process, where its insides can be watched."""

import contextlib
import gc
import sys
from types import SimpleNamespace

from agentcore_tui.cli import launch, places, root
from agentcore_tui.clock import Clock
from agentcore_tui.config import Config
from benchmarks.distant_service import ROUND_TRIP_SECONDS, distant_service
from benchmarks.responsiveness import SIZE
from tests.support.desk import Desk


@contextlib.asynccontextmanager
async def app_with_a_shell(round_trip=ROUND_TRIP_SECONDS, **settings):
    with distant_service(round_trip) as arn:
        service, config = SimpleNamespace(arn=lambda _: arn), Config(keep=False, **settings)
        desk = Desk(service, places.state_folder(), Clock(), size=SIZE, config=config)
        # As the command sets the interpreter up.
        gc.set_threshold(root.ALLOCATIONS_A_COLLECTION)
        gc.freeze()
        sys.setswitchinterval(launch.SWITCH_SECONDS)
        try:
            await desk.open()
            yield desk
        finally:
            await desk.quit()
