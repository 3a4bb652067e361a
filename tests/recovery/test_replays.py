"""Output is shown as it was printed, whichever kind of replay the service has."""

import os
import re

import pytest

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.config import Config
from agentcore_tui.control import places
from tests.support.desk import notices, shell_requests, transcript
from tests.support.programs import needs
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("trial")
SAVING = Config(save_screens=True, scrollback=100_000)


@pytest.fixture(params=["unseen", "repeats"])
def repeats(request, service):
    service.settings.replay_seen_output = request.param == "repeats"
    return service.settings.replay_seen_output


@pytest.fixture
def gate(tmp_path):
    """A shell that runs `read < gate` waits, with no output, until the test opens it."""
    os.mkfifo(tmp_path / "gate")
    return tmp_path / "gate"


def learnt(desk):
    return desk.roster.sessions[desk.tab.key.session].replay_repeats


async def open_and_learn(desk, target="support_agent"):
    tab = await desk.open(target)
    await until(lambda: learnt(desk) is not None)
    return tab


async def release(service, ids, gate, produces):
    before = service.shell(*ids).bytes_produced
    gate.write_text("\n")
    await until(lambda: service.shell(*ids).bytes_produced >= before + produces)


async def print_while_away(desk, gate, produces):
    ids, tab = desk.ids, await desk.detach()
    await release(desk.service, ids, gate, produces)
    await desk.menu("s\r")
    await desk.reaches(Phase.ATTACHED, tab)


@pytest.mark.parametrize("target", ["support_agent", "search_agent"])
async def test_one_trial_for_each_target_is_remembered(new_desk, service, repeats, target):
    service.settings.runtimes_confirm = False
    desk = new_desk()
    tab = await desk.request(target)
    await desk.runs("echo x$((6*7))", "x42")
    await until(lambda: learnt(desk) is not None and transcript(tab).endswith("$\n"))
    assert (learnt(desk), shell_requests(service), notices(tab)) == (repeats, 2, [])
    assert transcript(tab).count("x42") == 1
    await desk.quit()
    desk = new_desk()
    await desk.open(target)
    await desk.runs("echo x$((6*7))", "x42")
    assert (learnt(desk), shell_requests(service)) == (repeats, 3)


async def test_a_trial_that_is_refused_costs_nothing(desk, service):
    service.settings.confirm_delay_seconds = 100
    tab = await desk.request()
    await until(lambda: service.count("attached"))
    service.refuse_next(503, "ServiceUnavailable")
    service.settings.confirm_delay_seconds = 0
    await until(lambda: service.count("refused"))
    await desk.runs("echo x$((6*7))", "x42")
    assert (learnt(desk), notices(tab)) == (None, [])


async def test_what_is_printed_again_during_a_gap_shows_again(new_desk, repeats, gate):
    desk = new_desk(config=Config(scrollback=100_000))
    tab = await open_and_learn(desk)
    error = "echo error: no such file, and no such folder"
    await desk.type(f"seq -f 'line %g' 21000 > f; cat f; read < {gate}; cat f; {error}; ")
    await desk.runs(f"read < {gate}; {error}; read", "line 21000")
    await print_while_away(desk, gate, 240_000)
    await desk.shows("│error: no such")
    await print_while_away(desk, gate, 40)
    await until(lambda: transcript(tab).count("\nerror: no such") >= 2)
    assert transcript(tab).count("\nline 1\n") >= 2
    if not repeats:
        assert len(re.findall(r"^line \d+$", transcript(tab), re.MULTILINE)) == 42_000
        assert set(notices(tab)) == {"Same shell"}


async def test_old_queries_in_a_renewal_that_cannot_be_spliced_go_unanswered(desk, service, home):
    service.settings.replay_seen_output = True
    tab = await open_and_learn(desk)
    asking = r"for n in {1..60}; do printf '%5000s\r\e[6n' .; read -rdR; done"
    await desk.type(f"stty -echo; {asking}; : > {home}/asked; read; echo x$((6*7))\r")
    await until((home / "asked").exists)
    received, before = service.shell(*desk.ids).bytes_received, tab.link.reconnects
    desk.clock.advance(tab.link.renews_at + 151 - desk.clock.now())
    await desk.reconnects(before + 1)
    await desk.shows("Same shell; some lines may be repeated")
    await desk.runs("", "x42")
    assert service.shell(*desk.ids).bytes_received == received + 1
    assert "\nsome lines may be repeated\n" in transcript(tab)


async def test_a_loss_is_marked_in_the_text_between_whole_lines(new_desk, repeats, gate):
    desk = new_desk(config=Config(scrollback=100_000))
    tab = await open_and_learn(desk)
    await desk.runs(f"printf ha%s lf; read < {gate}; seq 100000; read", "half")
    await print_while_away(desk, gate, 688_895)
    await desk.shows("│100000")
    assert re.search(r"\nhalf\n426,751 bytes of output lost\n\d*\n\d+\n", transcript(tab))


async def test_output_that_may_have_been_in_flight_is_marked(desk, network):
    tab = await open_and_learn(desk)
    await desk.runs("printf ha%s lf; read; echo rest", "half")
    network.reset()
    await desk.shows("│output in flight may be lost")
    await desk.runs("", "│rest")
    assert "\nhalf\noutput in flight may be lost, and cannot be counted\n" in transcript(tab)


async def test_ctrl_l_keeps_every_line(desk):
    tab = await desk.open()
    await desk.runs("seq -f n%g 100", "n100")
    await desk.runs("\x0cecho x$((6*7))", "x42")
    assert "n100" not in desk.text
    assert len(re.findall(r"^n\d+$", transcript(tab), re.MULTILINE)) == 100


@pytest.mark.parametrize("rest", ["", "; sleep 99"])
async def test_the_repaint_after_a_restart_wipes_no_output(new_desk, service, repeats, rest):
    desk = new_desk(config=SAVING)
    await open_and_learn(desk)
    await desk.runs(f"printf ab%s c{rest}", "abc" if rest else "abc~ $")
    await desk.quit()
    desk = new_desk(config=SAVING)
    await desk.type("R")
    await desk.reaches(Phase.ATTACHED)
    await desk.runs("typed behind the repaint", "typed behind")
    assert re.search(r"^abc", transcript(desk.tab), re.MULTILINE)


@needs("vim")
@pytest.mark.parametrize("other_client_leaves", [False, True])
async def test_taking_a_shell_back_shows_what_runs_in_it_now(
    new_desk, repeats, other_client_leaves
):
    first = new_desk()
    tab = await open_and_learn(first)
    second = new_desk(on_another_computer=True)
    await second.request(session_id=first.ids[0], shell_id=first.ids[1])
    await second.reaches(Phase.ATTACHED)
    await second.runs("vim -u NONE -N note.txt", "[New]")
    await second.runs("iwritten elsewhere", "written elsewhere")
    await first.reaches(Phase.TAKEN)
    if other_client_leaves:
        await second.quit()
    await first.type("\x12")
    await first.reaches(Phase.ATTACHED)
    await first.shows("written elsewhere", "Same shell; output went elsewhere")
    assert "\noutput went elsewhere" in transcript(tab)


async def test_a_shell_that_another_window_visited_while_detached_lacks_nothing(new_desk):
    first = new_desk()
    await open_and_learn(first)
    await first.detach()
    second = new_desk()
    await second.type("R")
    await second.runs("echo x$((6*7))", "x42")
    await second.detach()
    await second.quit()
    await first.shows("○ ~")
    await first.menu("s\r")
    await first.reaches(Phase.ATTACHED)
    await first.shows("x42", "Same shell")
    assert "elsewhere" not in first.text


async def test_a_saved_screen_and_its_replay_join_up(new_desk, service, repeats, gate):
    desk = new_desk(config=SAVING)
    await open_and_learn(desk)
    await desk.runs(f"echo A$((1)); read < {gate}; echo B$((2))", "A1")
    ids = desk.ids
    await desk.quit()
    await release(service, ids, gate, 4)
    desk = new_desk(config=SAVING)
    await desk.type("R")
    await desk.shows("B2")
    assert "\nA1\nB2\n" in transcript(desk.tab)
    assert notices(desk.tab) == ["Same shell"]


async def test_output_in_flight_at_a_quit_is_marked_after_the_restart(new_desk, network, gate):
    desk = new_desk(config=SAVING)
    await open_and_learn(desk)
    await desk.runs(f"echo on$((1)); read < {gate}; seq 5000", "on1")
    network.stall()
    await release(desk.service, desk.ids, gate, 20_000)
    await desk.quit()
    desk = new_desk(config=SAVING)
    await desk.type("R")
    await desk.shows("Same shell; output in flight may be lost", "│output in flight may be lost")


async def test_a_screen_in_format_1_opens_with_a_marker_behind_it(new_desk):
    desk = new_desk(config=SAVING)
    await open_and_learn(desk)
    await desk.quit()
    (ending,) = (places.state_folder() / "screens").glob("*.ending")
    ending.unlink()
    ending.with_suffix(".screen").write_bytes(b"\x1b[31mred\x1b[0m\r\nA")
    desk = new_desk(config=SAVING)
    await desk.type("R")
    await desk.shows("Same shell; output since its screen was saved may be lost")
    await until(lambda: transcript(desk.tab).startswith("red\nA\noutput since its screen"))
