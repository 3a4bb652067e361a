"""What the user is told after a gap, and what becomes of the output in it."""

import os
import re
import signal

import pytest

from agentcore_tui.aws.link.state import Phase
from agentcore_tui.terminal import Bell, ClipboardWrite
from tests.support.desk import notices, transcript
from tests.support.waiting import until

BEHAVIOURS = [
    {},
    {"replay_seen_output": True},
    {"replay_seen_output": True, "heartbeat_after_replay": False},
    {"replay_seen_output": True, "output_before_confirmation": True},
    {"replay_seen_output": True, "runtimes_confirm": False},
    {"runtimes_confirm": False, "heartbeat_after_replay": False},
]


def play(service, behaviour):
    for name, value in behaviour.items():
        setattr(service.settings, name, value)


async def run_while_detached(desk, command, *, produces=1, seconds=0, last_words=""):
    """Have the focused shell run `command` between a detach and a reattach."""
    ids = desk.ids
    await desk.runs(f"printf 'stop%s\\n{last_words}' 1; kill -STOP $$; {command}", "stop1")
    view = desk.service.shell(*ids)
    await until(lambda: is_stopped(view.pid))
    tab = await desk.detach()
    before = desk.service.shell(*ids).bytes_produced
    os.kill(view.pid, signal.SIGCONT)
    await until(lambda: desk.service.shell(*ids).bytes_produced >= before + produces)
    desk.clock.advance(seconds)
    await desk.menu("s\r")
    await desk.reaches(Phase.ATTACHED, tab)


def is_stopped(pid):
    return os.popen(f"ps -o stat= -p {pid}").read().strip().startswith("T")


@pytest.mark.parametrize("behaviour", BEHAVIOURS, ids=str)
@pytest.mark.parametrize("target", ["support_agent", "search_agent"])
async def test_output_appears_exactly_once(desk, service, behaviour, target):
    play(service, behaviour)
    tab = await desk.open(target)
    await desk.runs("seq -f n%g 100", "n100")
    await run_while_detached(desk, "seq -f n%g 101 200", produces=600)
    await desk.runs("seq -f n%g 201 300", "n300")
    assert re.findall(r"^n(\d+)$", transcript(tab), re.MULTILINE) == [str(n) for n in range(1, 301)]
    unconfirmed = target == "search_agent" and "runtimes_confirm" in behaviour
    assert notices(tab)[0].startswith("Unknown if" if unconfirmed else "Same shell")


@pytest.mark.parametrize(
    "behaviour", [{}, {"dropped_after_replay": True}, {"replay_seen_output": True}], ids=str
)
async def test_a_loss_is_counted_and_stays_in_view(desk, service, behaviour):
    play(service, behaviour)
    await desk.open()
    await run_while_detached(desk, "seq 100000; read", produces=688_895)
    await desk.shows("100000")
    lost = await until(lambda: re.search(r"Same shell; ([\d,]+) bytes of output lost", desk.text))
    assert int(lost[1].replace(",", "")) == 688_895 - 256 * 1024


async def test_after_a_loss_the_parser_recovers_and_the_program_repaints(desk, service):
    service.settings.replay_bytes = 100
    await desk.open()
    program = "trap 'echo repaint$((1))' WINCH; seq 500; while :; do sleep .05; done"
    await run_while_detached(desk, f"({program})", produces=2000, last_words=r"\e]0;unfinished")
    await desk.shows("500", "repaint1")


async def test_a_shell_that_was_replaced_keeps_its_text_above_a_marker(desk, service, network):
    tab = await desk.open()
    await desk.runs(r"printf '\e[?1049h\e[?1000h\e[?1hold%s' 1; read", "old1")
    network.offline = True
    network.reset()
    await service.stop_vm(desk.ids[0])
    network.offline = False
    await desk.says("The old shell is gone", "new shell was detached")
    await until(lambda: not service.shell(*desk.ids).attached)
    await desk.type("\x12")
    await desk.runs("echo new$((1))", "new1")
    assert re.search(r"old1.*the old shell is gone.*new1", transcript(tab), re.DOTALL)
    modes = tab.emulator.modes
    assert (modes.alternate_screen, modes.mouse_tracking, modes.application_cursor) == (
        False,
        0,
        False,
    )
    await desk.shows("The old shell is gone; this is a new shell")


ASKING = r"stty -echo -icanon; printf '\e[6n\a\e]52;c;aGk=\a'; read -rn1; echo got:${REPLY@Q}"


@pytest.mark.parametrize("behaviour", BEHAVIOURS[:3], ids=str)
async def test_an_old_replay_is_history_and_live_queries_are_answered(desk, service, behaviour):
    play(service, behaviour)
    await desk.open()
    await run_while_detached(desk, ASKING, produces=17, seconds=6)
    await desk.runs("z", "got:'z'")
    assert desk.tty.events == []
    await desk.runs(ASKING, r"got:$'\E'")
    assert desk.tty.events == [Bell(), ClipboardWrite("hi")]


async def test_queries_from_a_short_gap_are_answered(desk):
    await desk.open()
    await run_while_detached(desk, ASKING, produces=17)
    await desk.shows(r"got:$'\E'")


async def test_modes_outlive_a_restart(new_desk):
    desk = new_desk()
    tab = await desk.open()
    await desk.runs(r"printf '\e[?1049h\e[?1h\e[?1002;1006;2004h\e[>1uset%s' 1; sleep 999", "set1")
    modes = tab.emulator.modes
    await desk.quit()
    desk = new_desk()
    await desk.type("R")
    await desk.reaches(Phase.ATTACHED)
    assert desk.tab.emulator.modes == modes
    outer = desk.tty.emulator.modes
    assert (outer.application_cursor, outer.kitty_flags) == (True, 1)


async def test_diagnostics_stay_out_of_the_terminal_and_junk_is_ignored(desk, service):
    tab = await desk.open()
    await desk.runs("echo on$((1)); read", "on1")
    for frame in (b"\x01\x1b[3", b"\x02disk [b]low\x1b[2J", b"\x011mred", b"", "text", b"\x77?"):
        await service.send_frame(*desk.ids, frame)
    await desk.shows("Platform: disk [b]low\ufffd[2J", "│red")
    assert "disk" not in transcript(tab)
    assert tab.link.phase is Phase.ATTACHED


async def test_a_runtime_that_confirms_late_corrects_what_was_said(desk, service):
    service.settings.runtimes_confirm = False
    tab = await desk.open("search_agent")
    await service.close_connection(*desk.ids, 1001)
    await desk.shows("Unknown if this is the same shell")
    late = b'\x03{"status":"Success","metadata":{"shellId":"x","reconnected":true}}'
    await service.send_frame(*desk.ids, late)
    await desk.shows("Same shell")
    assert (notices(tab), tab.link.reconnects) == (["Same shell"], 1)
