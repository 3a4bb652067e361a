"""SIGSTOP and `fg`, under a real bash with job control."""

import pytest

from tests.support.terminal import COMMAND, PREFIX
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("network")


@pytest.mark.parametrize("resume", ["fg", "bg; wait; fg"])
@pytest.mark.parametrize(("verb", "leave"), [("open", PREFIX + "q"), ("attach", PREFIX)])
async def test_raw_mode_the_modes_and_the_picture_come_back(
    launch, prepare_server, service, verb, leave, resume
):
    prepare_server([verb])
    terminal = launch(command=("bash", "--norc", "-i"), env={"PS1": "local> "})
    interrupt = await terminal.start_job([COMMAND, verb, service.arn("support_agent")])
    await terminal.runs(r"printf '\e[?1h\e[>1u\e[?1003hpicture%s' 1; read -rn1 k", "picture1")
    await until(lambda: terminal.emulator.modes.mouse_tracking == 1003)
    before = terminal.emulator.modes

    await interrupt(resume)
    await terminal.shows("picture1")
    await until(lambda: terminal.emulator.modes == before, lambda: terminal.emulator.modes)
    assert terminal.is_raw
    await terminal.runs("zecho got-$k", "got-z")
    terminal.type(leave)
    await terminal.shows("local>")
    assert terminal.emulator.modes.kitty_flags == 0
