"""`--set name=value`, and the journal's bound."""

import dataclasses
from pathlib import Path

import pytest

from agentcore_tui.local import Settings
from agentcore_tui.local.journal import MOST_ENTRIES, Journal


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("idle_seconds", "1.5", 1.5),
        ("clock_skew_seconds", "-600", -600),
        ("replay_bytes", "0", 0),
        ("replay_seen_output", "True", True),
        ("runtimes_confirm", "false", False),
        ("stop_close_code", "1006", 1006),
    ],
)
def test_assign_parses_by_type(name, text, value):
    settings = Settings()
    settings.assign(name, text)
    assert settings == Settings(**{name: value})


@pytest.mark.parametrize(
    ("name", "text", "advice"),
    [
        ("idle", "1", "'idle'.*idle_seconds"),
        ("idle_seconds", "soon", "a number from 1 to .*'soon'"),
        ("idle_seconds", "nan", "a number"),
        ("idle_seconds", "inf", "a number"),
        ("cold_start_seconds", "-1", "from 0"),
        ("page_size", "2.5", "whole number"),
        ("runtimes_confirm", "maybe", "true or false"),
        ("stop_close_code", "5", "one of 1000"),
    ],
)
def test_assign_says_what_is_allowed(name, text, advice):
    with pytest.raises(ValueError, match=advice):
        Settings().assign(name, text)


def test_a_misspelt_attribute_is_not_silently_accepted():
    with pytest.raises(AttributeError, match="idle_second"):
        Settings().idle_second = 5


def test_the_manual_gives_every_setting_with_its_default():
    manual = (Path(__file__).parents[2] / "docs" / "local-service.md").read_text()
    for name, default in dataclasses.asdict(Settings()).items():
        assert f"| `{name}` | {str(default).lower()} |" in manual


def test_the_journal_forgets_old_entries_but_not_how_many():
    journal = Journal()
    for number in range(3 * MOST_ENTRIES):
        journal.record("request", detail=str(number))
    assert len(journal.entries) <= MOST_ENTRIES
    assert journal.entries[-1].detail == str(3 * MOST_ENTRIES - 1)
    assert journal.counts["request"] == 3 * MOST_ENTRIES
