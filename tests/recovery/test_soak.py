import pytest

from benchmarks import restarts
from benchmarks.restart_audit import DROPPED, REPEATED, audit_lines, audit_tags
from benchmarks.soak import MUST_BE_ZERO, SERVICES, soak


@pytest.mark.timeout(300)
@pytest.mark.parametrize("service_name", SERVICES)
async def test_a_short_soak(service_name):
    tally = await soak(service_name, faults=15, seed=1)
    assert {name: tally[name] for name in MUST_BE_ZERO} == dict.fromkeys(MUST_BE_ZERO, 0)
    assert min(tally["reconnects"], tally["lines"], tally["gaps"]) > 0


@pytest.mark.waits_long
async def test_a_short_soak_of_restarts(capsys):
    tally = await restarts.soak(next(iter(SERVICES)), restarts=3, seed=1)
    said = capsys.readouterr().err
    assert {name: tally[name] for name in restarts.MUST_BE_ZERO if tally[name]} == {}, said
    assert tally["restarts"] == 3
    assert min(tally["killed"], tally["lines"]) > 0


@pytest.mark.parametrize(
    ("text", "dropped", "repeated"),
    [
        ("<1>\n<2>\n<3>\n<4>", 0, 0),
        ("<2>\n<3>", 2, 0),
        ("<1>\n<4>", 2, 0),
        ("<1>\noutput in flight may be lost\n<4>", 0, 0),
        ("<1>\nsome lines may be repeated\n<4>", 2, 0),
        ("<1>\n<2>\n<2>\n<3>\n<4>", 0, 1),
        ("<1>\n<2>\nsome lines may be repeated\n<2>\n<3>\n<4>", 0, 0),
    ],
)
def test_the_audit_excuses_only_what_a_marker_admits(text, dropped, repeated):
    tally = audit_lines(text, first=1, last=4)
    assert (tally[DROPPED], tally[REPEATED]) == (dropped, repeated)


def test_the_audit_finds_a_command_that_ran_twice_or_never():
    tally = audit_tags("twice\nkilled\ntwice\n", confirmed=["twice", "never"])
    assert tally == {"commands run twice": 1, "wrong results": 1}
