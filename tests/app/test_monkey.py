"""Whatever is pressed, in whatever state, the app raises nothing and keeps its books."""

from random import Random

import pytest

from agentcore_tui.ui.actions.table import ACTIONS
from tests.support.desk import transcript
from tests.support.terminal import DOWN, LEFT, PREFIX, RIGHT, UP

ARROWS = {"up": UP, "down": DOWN, "left": LEFT, "right": RIGHT}
ACTION_KEYS = [
    ARROWS.get(action.keys[0], action.keys[0])
    for action in ACTIONS
    if action.keys and action.name not in ("quit", "save", "retry")
]
PLAIN_KEYS = [
    UP,
    DOWN,
    LEFT,
    RIGHT,
    "\r",
    "\r",
    "y",
    "y",
    "\x03",
    "\t",
    "\x12",
    "\x7f",
    "漢",
    "\x1b[6~",
]
ALT_KEYS = [f"\x1b{key}" for key in (*"bfdy.[]OP_", "\x7f", "\r", "漢", LEFT)]
# No key of any dialog, and nothing that a shell prints unless it is typed there.
FOR_A_DIALOG = "%%%"


@pytest.mark.parametrize("seed", range(3))
async def test_random_input_in_two_windows(new_desk, network, clock, seed, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SSH_CONNECTION", "set, to spare the clipboard of a Mac")
    random, desks = Random(seed), [new_desk(), new_desk()]
    for desk in desks:
        await desk.ready()
        monkeypatch.setattr(desk.app, "exit", lambda: None)
    await desks[0].open()
    steps = typed_into_dialogs = 0
    while (steps := steps + 1) <= 120 or typed_into_dialogs < 2:
        desk, roll = desks[random.random() < 0.25], random.random()
        width, height = desk.tty.size
        if roll < 0.3:
            await desk.type(PREFIX + random.choice(ACTION_KEYS))
        elif roll < 0.4 and desk.dialogs:
            await desk.burst(random.choice(ALT_KEYS) + FOR_A_DIALOG)
            typed_into_dialogs += 1
        elif roll < 0.7:
            # Only keys that the app takes: a shell would run what it was given.
            await desk.type(
                random.choice(PLAIN_KEYS) if not desk.app.main.typing_view else "\x12\x03"
            )
        elif roll < 0.95:
            x, y = (
                random.randrange(random.choice((min(28, width), width))),
                random.randrange(height),
            )
            code = random.choice((0, 0, 0, 2, 32, 64, 65))
            await desk.mouse(code, x, y, released=random.random() < 0.2)
            if random.random() < 0.7:
                await desk.mouse(code, x, y, released=True)
        elif roll < 0.97:
            await desk.resize(*random.choice(((120, 40), (80, 24), (80, 24), (30, 8), (2, 1))))
        elif roll < 0.99:
            network.reset()
        else:
            clock.advance(random.choice((20, 1000)))
        tabs = desk.tabs
        assert tabs.focused in (None, *tabs.of(tabs.selected))
        assert all(len(tabs.of(key)) <= 10 for key in desk.roster.sessions)
        assert not any(FOR_A_DIALOG in transcript(tab.shell) for tab in tabs.all)
        assert len(desk.lines) == desk.app.screen.outer_size.height
    for desk in desks:
        monkeypatch.delattr(desk.app, "exit")
