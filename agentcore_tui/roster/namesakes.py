"""Keeping names apart: no two living sessions share one, nor two living shells of a session."""

import itertools
from collections.abc import Container, Iterator

from agentcore_tui.model import ShellKey
from agentcore_tui.roster.slots import Slots
from agentcore_tui.text import printable

_LONGEST_NAME = 80


def cleaned(name: str) -> str:
    """Return the name as the roster stores it."""
    return printable(name.strip())[:_LONGEST_NAME]


def numbered(name: str, taken: Container[str]) -> str:
    """Return the first of `name-2`, `name-3` and so on that is not taken."""
    names = (f"{name}-{number}" for number in itertools.count(2))
    return next(each for each in names if each not in taken)


def shell_renamings(before: Slots, after: Slots) -> Iterator[tuple[ShellKey, str]]:
    """Yield a new name for each shell that has just come to life under a living sibling's name.

    Of several that come to life together, the newest keeps the name.
    """
    were_alive = {shell.key for shell in before.alive}
    arrivals = [shell for shell in after.alive if shell.key not in were_alive]
    taken = {shell.label for shell in after.alive if shell.key in were_alive}
    for shell in sorted(arrivals, key=lambda shell: -shell.created_at):
        name = shell.label
        if name in taken:
            name = numbered(name, taken | {each.label for each in after.shells})
            yield shell.key, name
        taken.add(name)
