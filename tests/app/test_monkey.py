"""Whatever is pressed, in whatever state, the app raises nothing and keeps its books."""

import asyncio
from random import Random

import pytest

from agentcore_tui.ui import actions
from tests.support.desk import transcript
from tests.support.terminal import DOWN, LEFT, PREFIX, RIGHT, UP

ACTION_KEYS = [
    a.keys[0] for a in actions.ACTIONS if a.keys and a.name not in ("quit", "save", "retry")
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
        desk.stage.display.quit = lambda: None
    await desks[0].open()
    typed_into_dialogs = 0
    for _ in range(1200):
        desk, roll = desks[random.random() < 0.25], random.random()
        width, height = desk.stage.layout.width, desk.stage.layout.height
        if roll < 0.3:
            desk.type(PREFIX + random.choice(ACTION_KEYS))
        elif roll < 0.4 and desk.stage.dialogs:
            desk.burst(random.choice(ALT_KEYS) + FOR_A_DIALOG)
            typed_into_dialogs += 1
        elif roll < 0.7:
            # Only keys that the app takes: a shell would run what it was given.
            desk.type(random.choice(PLAIN_KEYS) if not desk.stage.typing_tab else "\x12\x03")
        elif roll < 0.95:
            x, y = (
                random.randrange(random.choice((min(28, width), width))),
                random.randrange(height),
            )
            desk.mouse(
                random.choice((0, 0, 0, 2, 32, 64, 65)), x, y, released=random.random() < 0.2
            )
        elif roll < 0.97:
            desk.stage.resize(*random.choice(((120, 40), (80, 24), (80, 24), (30, 8), (2, 1))))
        elif roll < 0.99:
            network.reset()
        else:
            clock.advance(random.choice((20, 1000)))
        assert len(desk.lines) == desk.stage.layout.height
        await asyncio.sleep(0.001)
        workspace = desk.workspace
        assert workspace.focused in (None, *workspace.tabs_of(workspace.selected))
        assert all(len(workspace.tabs_of(key)) <= 10 for key in workspace.ledger.sessions)
        assert not any(FOR_A_DIALOG in transcript(tab) for tab in workspace.all_tabs)
    assert typed_into_dialogs > 10
