"""The optional config file."""

import difflib
import re
import shlex
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from agentcore_tui.attention.rules import Rule, built_in_rules, with_built_in
from agentcore_tui.errors import UserError
from agentcore_tui.model import Arn
from agentcore_tui.set_up_steps import EVERY_TARGET, SetUpSteps, read_set_up
from agentcore_tui.text import printable

THEMES = ("auto", "dark", "light")
_PREDICTIONS = ("auto", "always", "never")
LONGEST_SCROLLBACK = 1_000_000
_LONGEST_KEEP_MINUTES = 100_000
# Ctrl with H, I, J, M or [ is the same byte as Backspace, Tab, Enter or Esc.
_PREFIX_KEY = re.compile(r"ctrl\+([a-gkln-z\\\]^_]|space)|f([1-9]|1[0-2])")


@dataclass(frozen=True)
class Config:
    prefix: tuple[str, ...] = ("ctrl+]", "f12")
    theme: str = "auto"
    scrollback: int = 10_000
    mouse: bool = True
    predict: str = "auto"
    save_screens: bool = False
    keep: bool = True
    keep_idle_minutes: float = 60
    notify_command: tuple[str, ...] = ()
    token_commands: Mapping[str, str] = field(default_factory=dict)
    attention_rules: tuple[Rule, ...] = field(default_factory=built_in_rules, repr=False)
    """From attention.toml, beside the config file."""
    shell_integration: bool = True
    setup: Mapping[str, SetUpSteps] = field(default_factory=dict)

    def token_command(self, arn: Arn) -> str | None:
        return next(filter(None, map(self.token_commands.get, _names_of(arn))), None)

    def set_up_for(self, arn: Arn) -> SetUpSteps:
        """Return the steps for every target, and after them this one's own."""
        names = dict.fromkeys(name.lower() for name in (EVERY_TARGET, *_names_of(arn)[::-1]))
        return sum(filter(None, map(self.setup.get, names)), SetUpSteps())


def _names_of(arn: Arn) -> tuple[str, ...]:
    return str(arn), arn.resource_id, arn.name


def _prefix(value: Any) -> tuple[str, ...] | None:
    keys = value if isinstance(value, list) else [value]
    names = [
        re.sub(r"^(control|ctrl|c)[+-]|^\^", "ctrl+", "".join(str(key).lower().split()))
        for key in keys
    ]
    return tuple(names) if names and all(map(_PREFIX_KEY.fullmatch, names)) else None


def _one_of(names: tuple[str, ...], value: Any) -> str | None:
    name = str(value).strip().lower()
    return name if name in names else None


def _scrollback(value: Any) -> int | None:
    return value if type(value) is int and 0 <= value <= LONGEST_SCROLLBACK else None


def _switch(value: Any) -> bool | None:
    return value if isinstance(value, bool) else None


def _minutes(value: Any) -> float | None:
    return value if type(value) in (int, float) and 0 <= value <= _LONGEST_KEEP_MINUTES else None


def _command(value: Any) -> tuple[str, ...] | None:
    try:
        words = shlex.split(value) if isinstance(value, str) else value
    except ValueError:
        return None
    if not isinstance(words, list) or not all(isinstance(w, str) and "\0" not in w for w in words):
        return None
    return tuple(words)


def _token_commands(value: Any) -> dict[str, str] | None:
    is_valid = isinstance(value, dict) and all(
        isinstance(command, str) and command.strip() and name not in _SETTINGS
        for name, command in value.items()
    )
    return {name.strip(): command for name, command in value.items()} if is_valid else None


_SETTINGS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "prefix": (
        _prefix,
        'a key or a list of keys: "f1" to "f12", or "ctrl+" with space, \\, ], ^, _ '
        "or a letter other than h, i, j and m",
    ),
    "theme": (partial(_one_of, THEMES), '"auto", "dark" or "light"'),
    "scrollback": (_scrollback, f"a whole number from 0 to {LONGEST_SCROLLBACK}, without quotes"),
    "mouse": (_switch, "true or false, without quotes"),
    "predict": (partial(_one_of, _PREDICTIONS), '"auto", "always" or "never"'),
    "save_screens": (_switch, "true or false, without quotes"),
    "shell_integration": (_switch, "true or false, without quotes"),
    "keep": (_switch, "true or false, without quotes"),
    "keep_idle_minutes": (_minutes, f"a number from 0 to {_LONGEST_KEEP_MINUTES}, without quotes"),
    "notify_command": (_command, "a command with its quotes closed, or a list of its words"),
    "token_commands": (
        _token_commands,
        'a table of TARGET = "COMMAND" lines, with every other setting above it',
    ),
}


def load_config(path: Path) -> Config:
    settings = {key: _read_setting(path, key, value) for key, value in _read_toml(path).items()}
    return Config(**settings, attention_rules=_read_rules(path.with_name("attention.toml")))


def _read_rules(path: Path) -> tuple[Rule, ...]:
    written = _read_toml(path)
    try:
        return with_built_in(written)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text := path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    except tomllib.TOMLDecodeError as error:
        advice = (
            "Text needs straight quotes around it: single ones if it holds a backslash. So do the "
            '* of [setup."*"], and a path before an = sign.'
        )
        if "\xa0" in text:
            advice = f"It has a no-break space, as pasted text may: retype those. {advice}"
        raise UserError(f"{path} is not valid TOML: {error}. {advice}") from None


def _read_setting(path: Path, key: str, value: Any) -> Any:
    if key == "setup":
        return read_set_up(path, value, _SETTINGS)
    if key not in _SETTINGS:
        names = [*_SETTINGS, "setup"]
        likely = difflib.get_close_matches(key.lower(), names, n=1)
        hint = f" Did you mean {likely[0]}?" if likely else ""
        raise UserError(
            f"{path}: there is no setting '{printable(key)}'.{hint} "
            f"The settings are {', '.join(names)}."
        )
    read, allowed = _SETTINGS[key]
    if (setting := read(value)) is None:
        # A command may hold a secret.
        given = "" if key == "notify_command" else f", not {printable(repr(value))}"
        if key == "token_commands":
            bad = (
                [name for name in value if not read({name: value[name]})]
                if isinstance(value, dict)
                else []
            )
            given = f"; see {printable(', '.join(bad))}" if bad else ""
        raise UserError(f"{path}: {key} must be {allowed}{given}.")
    return setting
