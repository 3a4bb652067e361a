"""The rules: those that come with the program, and the user's file of more."""

import re
import tomllib
import warnings
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from agentcore_tui.errors import UserError
from agentcore_tui.text import printable

# Read now, since an upgrade may replace the files under a running server.
_BUILT_IN = Path(__file__).with_name("built_in.toml").read_text(encoding="utf-8")
_PATTERNS = "line", "screen", "unless"
_SWITCHES = "enter", "secret"
_KEYS = {"question": ("name", *_PATTERNS, "says", *_SWITCHES), "working": ("name", *_PATTERNS)}


@dataclass(frozen=True)
class Rule:
    """Patterns for a screen. It matches if `line` and `screen` do, and `unless` does not."""

    name: str
    is_question: bool
    line: re.Pattern[str] | None = None
    screen: re.Pattern[str] | None = None
    unless: re.Pattern[str] | None = None
    enter: bool = True
    """An answer ends with Enter. A menu acts on one key, and would take Enter for another."""
    secret: bool = False
    says: str = ""
    """What to show in place of the screen's own words."""


@cache
def built_in_rules() -> tuple[Rule, ...]:
    return _rules_in(tomllib.loads(_BUILT_IN))


def with_built_in(written: dict[str, Any]) -> tuple[Rule, ...]:
    """Return the rules of a user's file, and then the built-in ones that it leaves on."""
    if unknown := sorted(written.keys() - {"off", *_KEYS}):
        raise UserError(
            f"there is no '{printable(unknown[0])}'. "
            "The file may have `off`, [[question]] and [[working]]."
        )
    off, names = written.get("off", []), [rule.name for rule in built_in_rules()]
    if not isinstance(off, list) or any(name not in names for name in off):
        raise UserError(f"off must be a list of built-in rules, which are {', '.join(names)}.")
    return (*_rules_in(written), *(rule for rule in built_in_rules() if rule.name not in off))


def _rules_in(written: dict[str, Any]) -> tuple[Rule, ...]:
    rules = []
    for kind in _KEYS:
        tables = written.get(kind, [])
        if not (isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
            raise UserError(f"each {kind} rule must begin with the line [[{kind}]].")
        for number, table in enumerate(tables, 1):
            name = printable(str(table.get("name", f"{kind} {number}")))
            try:
                rules.append(_rule(kind, name, table))
            except UserError as error:
                raise UserError(f"in the rule '{name}', {error}") from None
    return tuple(rules)


def _rule(kind: str, name: str, table: dict[str, Any]) -> Rule:
    keys = _KEYS[kind]
    if unknown := sorted(table.keys() - set(keys)):
        hint = "Put it above the first rule." if unknown[0] == "off" else ""
        hint = hint or f"The keys are {', '.join(keys)}."
        raise UserError(f"there is no key '{printable(unknown[0])}'. {hint}")
    if not table.keys() & {"line", "screen"}:
        raise UserError("there must be a line or a screen to match.")
    for key in _SWITCHES:
        if not isinstance(table.get(key, False), bool):
            raise UserError(f"{key} must be true or false, without quotes.")
    line, screen, unless = (
        _pattern(key, table[key]) if key in table else None for key in _PATTERNS
    )
    if not isinstance(says := table.get("says", ""), str):
        raise UserError("says must be text in quotes.")
    enter, secret = table.get("enter", True), table.get("secret", False)
    return Rule(name, kind == "question", line, screen, unless, enter, secret, printable(says))


def _pattern(key: str, source: Any) -> re.Pattern[str]:
    if not isinstance(source, str) or not source:
        raise UserError(f"{key} must be a regular expression in single quotes.")
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(source, re.MULTILINE)
    except (re.error, ValueError, OverflowError, RecursionError) as error:
        raise UserError(f"{key} is not a regular expression: {printable(str(error))}.") from None
