"""Input arrives, or the user is told that it has not."""

import pytest

from agentcore_tui.aws.link.state import Phase
from tests.support.desk import notices
from tests.support.waiting import until

FOCUS_IN, FOCUS_OUT = b"\x1b[I", b"\x1b[O"


@pytest.fixture
def record(tmp_path):
    """Has a desk's shell set some modes, and gives a way to read what it has had as input."""
    path = tmp_path / "input"

    async def start(desk, modes=""):
        path.touch()
        await desk.open()
        await desk.runs(f"stty raw -echo; printf '{modes}ready%s' 1; exec cat > {path}", "ready1")
        return path.read_bytes

    return start


async def hang_a_renewal(desk, network):
    await desk.pass_time(3000)
    network.frozen = True
    desk.clock.advance(desk.tab.link.renews_at + 1 - desk.clock.now())
    await until(lambda: network.connections == 2)
    desk.clock.stop_running()


async def test_ctrl_c_gets_past_a_renewal_that_hangs(desk, network, record, monkeypatch):
    # The rest of the hold depends on how fast this machine is.
    monkeypatch.setattr("agentcore_tui.aws.link.connection._HOLD_ROUND_TRIPS", 0)
    received = await record(desk)
    await hang_a_renewal(desk, network)
    await desk.type("\x03")
    await desk.eventually(received, step=0.25, limit=1.25)
    assert received() == b"\x03"


@pytest.mark.parametrize("during_renewal", [False, True])
async def test_keys_that_do_not_get_through_are_said_to_be_waiting(desk, network, during_renewal):
    await desk.open()
    if during_renewal:
        await hang_a_renewal(desk, network)
    network.stall()
    desk.clock.stop_running()
    await desk.type("\x03")
    await desk.eventually(lambda: "Keys are waiting" in desk.text, step=0.25, limit=1.75)
    assert "connected ·" not in desk.text


async def test_the_word_on_waiting_keys_goes_once_they_have(desk, network):
    tab = await desk.open()
    network.delay = 1.5
    await desk.runs("echo x$((6*7))", "Keys are waiting")
    await desk.shows("x42", "connected")
    assert notices(tab) == []


async def test_detaching_during_a_paste_says_so_and_closes_it(desk, network, record):
    received = await record(desk, r"\e[?2004h")
    network.delay = 0.3  # So that the window of unacknowledged input is full.
    await desk.paste(b"x" * 4_000_000)
    await until(received)
    await desk.detach()
    await desk.says("shell-1: Paste cut short")
    await until(lambda: received().endswith(b"x\x1b[201~"))


async def test_detaching_on_a_stalled_link_reports_the_keys(desk, network):
    await desk.open()
    network.stall()
    await desk.type("make\r")
    await desk.detach()
    await desk.says("shell-1: Your last keys may not have arrived")


async def test_a_paste_whose_end_went_into_a_dead_link_is_closed_on_the_next(desk, network, record):
    received = await record(desk, r"\e[?2004h")
    network.delay = 0.05
    await desk.paste(b"x" * 4_000_000)
    await until(received)
    network.stall()
    await desk.detach()
    await desk.menu("s\r")
    await until(lambda: received().endswith(b"\x1b[201~"))


async def test_a_change_of_focus_during_a_gap_is_reported_after_it(desk, network, record):
    received = await record(desk, r"\e[?1004h")
    tab = desk.tab
    network.offline = True
    network.reset()
    await desk.reaches(Phase.WAITING)
    await desk.type(FOCUS_OUT)
    network.offline = False
    await desk.eventually(lambda: tab.link.reconnects)
    await until(lambda: received() == FOCUS_OUT)


async def test_a_program_hears_of_a_quit_and_of_the_return(new_desk, record):
    desk = new_desk()
    received = await record(desk, r"\e[?1004h")
    await desk.quit()
    await until(lambda: received() == FOCUS_OUT)
    new_desk().type("R")
    await until(lambda: received() == FOCUS_OUT + FOCUS_IN)


async def test_a_program_that_starts_in_a_hidden_tab_is_told_so(desk, tmp_path):
    gate, heard = tmp_path / "gate", tmp_path / "heard"
    await desk.open()
    wait = f"until [ -e {gate} ]; do sleep .02; done"
    await desk.runs(rf"stty raw; echo on$((1)); {wait}; printf '\e[?1004h'; cat > {heard}", "on1")
    await desk.new_shell()
    gate.touch()
    await until(lambda: heard.exists() and heard.read_bytes() == FOCUS_OUT)


async def test_a_paste_left_open_is_ended_by_the_next_run(new_desk, network, tmp_path):
    first, path = new_desk(), tmp_path / "input"
    path.touch()
    await first.open()
    await first.runs(rf"printf '\e[?2004h'; stty raw -echo; echo x$((6*7)); cat >{path}", "x42")
    await first.paste("a" * 3_000_000)
    await until(lambda: path.stat().st_size)
    network.stall()
    await first.quit()
    second = new_desk()
    await second.type("R")
    await second.reaches(Phase.ATTACHED)
    await second.type("k")
    await until(lambda: path.read_bytes().endswith(b"k"))
    assert path.read_bytes().endswith(b"a\x1b[201~k")
