"""Applying the rules to a screen, in bounded time."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from agentcore_tui.attention.rules import Rule, built_in_rules
from agentcore_tui.attention.screen_text import ScreenText
from agentcore_tui.text import printable
from agentcore_tui.time_limit import in_bounded_time

_LONGEST_QUESTION = 200
# The limit counts the time of other threads too, so once proves nothing.
_MOST_OVERRUNS = 3


@dataclass(frozen=True)
class Question:
    text: str
    line: str = ""
    """The line behind which an answer is echoed, if there is one."""
    takes_enter: bool = True
    is_secret: bool = False


@dataclass(frozen=True)
class Verdict:
    question: Question | None = None
    is_working: bool = False


class Judge:
    """Holds the rules in force, and drops a user's rule that keeps taking too long."""

    def __init__(self, rules: tuple[Rule, ...], on_dropped: Callable[[Rule], None]) -> None:
        self.rules = rules
        self._on_dropped = on_dropped
        self._overruns = Counter[Rule]()

    def verdict(self, text: ScreenText) -> Verdict:
        """A question outranks a spinner, which some programs show while they wait."""
        is_working = False
        for rule in self.rules:
            if not (found := self._match(rule, text)):
                continue
            if rule.is_question:
                line = text.line if rule.line and not text.line.endswith("\n") else ""
                words = rule.says or _wording(found)
                return Verdict(Question(words, line, rule.enter, rule.secret))
            is_working = True
        return Verdict(is_working=is_working)

    def _match(self, rule: Rule, text: ScreenText) -> re.Match[str] | None:
        if self._overruns and self._overruns[rule] >= _MOST_OVERRUNS:
            return None
        try:
            with in_bounded_time(TimeoutError()):
                return _search(rule, text)
        except TimeoutError:
            if rule not in built_in_rules():
                self._overruns[rule] += 1
                if self._overruns[rule] == _MOST_OVERRUNS:
                    self._on_dropped(rule)
            return None


def _search(rule: Rule, text: ScreenText) -> re.Match[str] | None:
    found = None
    if rule.line and not (text.line and (found := rule.line.search(text.line))):
        return None
    if rule.screen and not (found := rule.screen.search(text.screen)):
        return None
    return None if rule.unless and rule.unless.search(text.screen) else found


def _wording(found: re.Match[str]) -> str:
    """Return the group called `question`, or else the line in which the match begins."""
    start = found.string.rfind("\n", 0, found.start()) + 1
    words = found.groupdict().get("question") or found.string[start:].partition("\n")[0]
    words = " ".join(printable(words).split())
    return words if len(words) <= _LONGEST_QUESTION else f"…{words[1 - _LONGEST_QUESTION :]}"
