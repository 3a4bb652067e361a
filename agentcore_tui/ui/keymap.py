"""What an action is, for the parts that list or run them. `actions/table.py` has the actions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

from agentcore_tui.model import Arn, SessionKey, ShellKey
from agentcore_tui.tty.keys import key_label
from agentcore_tui.ui.tabs import Tab

RETRY_KEY = "ctrl+r"
TAB_KEYS = tuple("1234567890")


def number_key(number: int) -> str:
    """Return the key for the tab or choice with this number: 0 for the tenth, then none."""
    return TAB_KEYS[number - 1] if number <= len(TAB_KEYS) else ""


class Needs(Enum):
    """What an action works on, and what to say when there is none."""

    NOTHING = ""
    TAB = "Open a shell first."
    SHELL = "Select a shell first."
    SESSION = "Select a session first, or start one under a harness in the sidebar."
    ENTRY = "Select a shell or a session first."
    SHELL_OR_TARGET = "Select a shell, a harness or a runtime first."
    TARGET = "Select a harness or a runtime in the sidebar first."


@dataclass(frozen=True)
class Subject:
    """What the user is pointing at."""

    arn: Arn | None = None
    session: SessionKey | None = None
    shell: ShellKey | None = None
    tab: Tab | None = None

    @classmethod
    def of(cls, key: SessionKey | ShellKey) -> "Subject":
        if isinstance(key, ShellKey):
            return cls(key.session.arn, key.session, key)
        return cls(key.arn, key)

    def meeting(self, needs: Needs) -> Arn | SessionKey | ShellKey | Tab | None:
        return {
            Needs.TAB: self.tab,
            Needs.SHELL: self.shell,
            Needs.SESSION: self.session,
            Needs.ENTRY: self.shell or self.session,
            Needs.SHELL_OR_TARGET: self.shell or self.arn,
            Needs.TARGET: self.arn,
        }.get(needs)


@dataclass(frozen=True)
class Action:
    name: str
    keys: tuple[str, ...]
    label: str
    needs: Needs
    handler: Callable[..., Any]
    """Takes the context and, unless it needs nothing, what it needs."""
    sidebar_hint: str | None = None
    """Set for an action whose key also works without the prefix, in the sidebar."""

    @property
    def key_label(self) -> str:
        return key_label(self.keys[0]) if self.keys else ""

    def applies_to(self, subject: Subject) -> bool:
        return self.needs is Needs.NOTHING or subject.meeting(self.needs) is not None


class Keymap:
    def __init__(self, actions: Sequence[Action], prefix: Sequence[str]) -> None:
        self._actions = {action.name: action for action in actions}
        self.prefix = prefix
        self.prefix_label = key_label(prefix[0])

    def __iter__(self) -> Iterator[Action]:
        return iter(self._actions.values())

    def __getitem__(self, name: str) -> Action:
        return self._actions[name]

    def for_key(self, key: str) -> Action | None:
        return next((action for action in self if key in action.keys), None)

    def keys_for(self, name: str) -> str:
        """Return an action's keys as the user types them, such as `Ctrl+] d`."""
        return f"{self.prefix_label} {self[name].key_label}"
