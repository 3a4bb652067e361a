"""Public recordings, most of them with the screen that a real xterm showed."""

import os
from pathlib import Path

import pytest

from agentcore_tui.terminal import Emulator

FOLDER = os.environ.get("TERMINAL_CASES")

MISSES = {
    "t0055-EL": "it expects EL to erase the last column while a wrap is pending; tmux keeps it",
    "t0084-CBT": "it expects a pending wrap to survive a back-tab; here any movement cancels it",
    "t0103-reverse_wrap": "it expects mode 45 to cross hard line ends, which is now mode 1045",
}


def matches(case):
    emulator = Emulator(80, 25)
    emulator.feed(case.read_bytes().replace(b"\n", b"\r\n"))
    expected = (case.with_suffix(".text").read_text().split("\n") + [""] * 25)[:25]
    return [row.rstrip() for row in emulator.display] == [row.rstrip() for row in expected]


@pytest.mark.skipif(not FOLDER, reason="TERMINAL_CASES does not name the folder of cases")
def test_every_case_matches_but_the_listed_misses():
    cases = sorted(Path(FOLDER).glob("*.in"))
    missed = {case.stem for case in cases if not matches(case)}
    assert missed == set(MISSES)
    assert len(cases) - len(missed) >= 71
