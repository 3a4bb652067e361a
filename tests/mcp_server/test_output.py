"""The bounds on what is kept."""

import pytest

from agentcore_tui.errors import UserError
from agentcore_tui.mcp.output import KEPT_CHARACTERS, KEPT_OUTPUTS, Output, Outputs


def test_a_flood_keeps_its_end_and_says_what_it_lost():
    output = Output()
    for letter in b"abc":
        output.add(bytes([letter]) * (KEPT_CHARACTERS // 2))
    said = Outputs(1000).excerpt(output, 0)
    assert said.startswith("[2,000,000 characters before this are no longer kept.")
    assert "b" * 250 + "\n[3,999,000 characters cut here." in said
    assert said.endswith("offset=2000250)]\n" + "c" * 750)


def test_characters_and_line_ends_may_be_split_anywhere():
    output = Output()
    for byte in "é\r\n€\r".encode():
        output.add(bytes([byte]))
    output.add(b"", is_last=True)
    assert (output.since(0), output.since(2)) == ("é\n€\n", "€\n")


def test_only_the_latest_cut_outputs_are_kept():
    outputs = Outputs(10)
    for number in range(1, KEPT_OUTPUTS + 2):
        outputs.fit(f"{number:20}")
        outputs.fit("short")
    assert outputs.read(2, 18) == " 2"
    with pytest.raises(UserError, match="no output 1"):
        outputs.read(1, 0)
    with pytest.raises(UserError, match="ends at offset 20"):
        outputs.read(2, 21)
