"""The built-in rules on sample screens, and the user's file of more."""

import re

import pytest

from agentcore_tui.attention.judge import Judge
from agentcore_tui.config import load_config
from agentcore_tui.errors import UserError
from tests.attention.samples import load, text_of, verdict_on


@pytest.fixture
def rules_from(tmp_path):
    def read(text):
        (tmp_path / "attention.toml").write_text(text)
        return load_config(tmp_path / "config.toml").attention_rules

    return read


@pytest.mark.parametrize("columns", [100, 37])
@pytest.mark.parametrize("sample", load("tuning.txt"), ids=lambda sample: sample.name)
def test_a_sample_gets_its_label(sample, columns):
    verdict = verdict_on(sample.screen, columns)
    label = "asks" if verdict.question else "works" if verdict.is_working else "rests"
    assert label == sample.label
    if wording := re.match('"(.*)"', sample.name):
        assert verdict.question.text == wording[1]


def test_no_agents_menu_is_answered_with_enter_and_only_passwords_are_secret():
    asked = {it.name: verdict_on(it.screen).question for it in load("tuning.txt")}
    asked = {name: question for name, question in asked.items() if question}
    menus = [name for name in asked if re.search("Claude|Codex|Gemini|Kiro(?!,? classic)", name)]
    assert len(menus) == 21 and not any(asked[name].takes_enter for name in menus)
    secrets = [name for name, question in asked.items() if question.is_secret]
    assert secrets == [
        *("sudo", "ssh, a password", "ssh, a key", "psql", "openssl", "passwd"),
        *("an MFA code", "sudo in German"),
    ]


def test_a_users_rules_come_first_and_can_turn_ours_off(rules_from):
    rules = rules_from(
        "off = ['pager']\n"
        "[[question]]\nline = '^(?P<question>Ship it).*'\nenter = false\n"
        "[[working]]\nscreen = 'crunching'"
    )
    verdict = Judge(rules, print).verdict
    question = verdict(text_of("Ship it? [y/n] █")).question
    assert (question.text, question.takes_enter) == ("Ship it", False)
    assert verdict(text_of("crunching\n")).is_working
    assert verdict(text_of("(Pdb) █")).question and not verdict(text_of("(END)█")).question


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('[[question]]\nline = "\\d"', "is not valid TOML"),
        ("[[question]]\nname = 'mine'\nline = '('", "'mine', line is not a regular expression"),
        ("[[question]]\nline = 'a{99999999999}'", "line is not a regular expression"),
        ("[[working]]\nscreen = 3", "'working 1', screen must be a regular expression"),
        ("[[question]]\nline = ''", "line must be a regular expression"),
        ("[[question]]\nname = 'x'", "must be a line or a screen"),
        ("[[question]]\nlines = 'x'", "no key 'lines'. The keys are name, line,"),
        ("[[question]]\nline = 'x'\noff = []", "above the first rule"),
        ("[[question]]\nline = 'x'\nenter = 'no'", "enter must be true or false"),
        ("[question]\nline = 'x'", "must begin with the line [[question]]"),
        ("[[rule]]\nline = 'x'", "there is no 'rule'"),
        ("off = ['pagers']", "which are claude-code, codex"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(rules_from, text, complaint):
    with pytest.raises(UserError, match=f"attention.toml.*{re.escape(complaint)}"):
        rules_from(text)


def test_a_pattern_that_would_never_end_is_dropped_and_the_others_still_work(rules_from):
    dropped = []
    verdict = Judge(rules_from("[[question]]\nline = '(a+)+b'"), dropped.append).verdict
    for _ in range(5):
        assert verdict(text_of("a" * 80 + " [y/n] █")).question
    assert [rule.name for rule in dropped] == ["question 1"]
