import pytest

from benchmarks import handovers
from benchmarks.soak import MUST_BE_ZERO, SERVICES, soak


@pytest.mark.parametrize("service_name", SERVICES)
async def test_a_short_soak(service_name):
    tally = await soak(service_name, faults=15, seed=1)
    assert {name: tally[name] for name in MUST_BE_ZERO} == dict.fromkeys(MUST_BE_ZERO, 0)
    assert min(tally["reconnects"], tally["lines"], tally["gaps"]) > 0


async def test_a_short_soak_of_handovers():
    tally = await handovers.soak(next(iter(SERVICES)), moves=5, seed=1)
    assert (tally["handovers"], tally["keepers killed"], tally["lines"] > 0) == (4, 1, True)
    assert not any(tally[column] for column in handovers.MUST_BE_ZERO)
