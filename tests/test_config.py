import pytest

from agentcore_tui.config import Config, load_config
from agentcore_tui.errors import UserError
from agentcore_tui.model import parse_arn, parse_duration

EVERYTHING = """prefix = ["Ctrl+A", "F5"]
theme = "light"
scrollback = 500
mouse = false
predict = "never"
save_screens = true
keep = false
keep_idle_minutes = 2.5
notify_command = "say 'a b'"

[token_commands]
partner = "print-token --é"
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "config.toml"


def test_no_file_gives_the_defaults(path):
    assert load_config(path) == Config()


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_every_setting_as_saved_on_any_system(path, encoding, newline):
    path.write_text(EVERYTHING, encoding=encoding, newline=newline)
    config = load_config(path)
    assert config == Config(
        ("ctrl+a", "f5"),
        "light",
        500,
        False,
        "never",
        True,
        False,
        2.5,
        ("say", "a b"),
        {"partner": "print-token --é"},
    )
    arn, _ = parse_arn(
        "arn:aws:bedrock-agentcore:us-west-2:123456789012:harness/partner-abcdefghij"
    )
    assert config.token_command(arn) == "print-token --é"


@pytest.mark.parametrize("written", ["C-a", "ctrl-a", " Ctrl + A ", "^A"])
def test_a_prefix_as_people_write_it(path, written):
    path.write_text(f'prefix = "{written}"')
    assert load_config(path).prefix == ("ctrl+a",)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('them = "dark"', ["them", "Did you mean theme"]),
        ("predict = true", ["predict", '"always"']),
        ('theme = "blue"', ["theme", '"light"', "blue"]),
        ("scrollback = -1", ["scrollback", "0 to 1000000"]),
        ("scrollback = true", ["scrollback"]),
        ('mouse = "no"', ["mouse", "true or false"]),
        ('prefix = "ctrl+m"', ["prefix", "other than h, i, j and m"]),
        ('keep_idle_minutes = "1h"', ["keep_idle_minutes", "a number"]),
        ("keep_idle_minutes = nan", ["keep_idle_minutes"]),
        ('notify_command = "say \'a"', ["notify_command", "quotes closed"]),
        ("prefix = []", ["prefix"]),
        ('[token_commands]\ntheme = "dark"', ["token_commands", "above it"]),
        ("theme = dark", ["line 1"]),
    ],
)
def test_a_mistake_names_the_file_the_key_and_what_is_allowed(path, text, words):
    path.write_text(text)
    with pytest.raises(UserError) as error:
        load_config(path)
    assert [word for word in [str(path), *words] if word not in str(error.value)] == []


def test_another_encoding_is_named_as_the_cause(path):
    path.write_text(EVERYTHING, encoding="utf-16")
    with pytest.raises(UserError, match="Save it as UTF-8"):
        load_config(path)


@pytest.mark.parametrize(
    ("written", "seconds"),
    [("4h", 14_400), (" 1H 30min ", 5400), ("1h30m", 5400), ("1.5 hours", 5400), ("45s", 45)],
)
def test_a_duration_as_people_write_it(written, seconds):
    assert parse_duration(written) == seconds
