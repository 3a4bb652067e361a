"""Reaching the instance that answers for a shell or a session, and starting one if none does."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from agentcore_tui.cli import lookup
from agentcore_tui.cli.options import Options
from agentcore_tui.control.channel import Channel, HolderError, HolderGoneError, MovedError
from agentcore_tui.model import SessionKey, ShellKey, UserError
from agentcore_tui.roster import Roster

T = TypeVar("T")

_LOOK_SECONDS = 0.05
_MOST_LOOKS = 60


class _NotReachedError(Exception):
    """Nothing was asked, so it is safe to ask another."""


def talk(
    options: Options,
    key: SessionKey | ShellKey | None,
    conversation: Callable[[Channel], Awaitable[T]],
    roster: Roster | None = None,
) -> T:
    """`conversation` begins again, with the next holder, each time that the shell has moved."""
    looks = 0
    while looks < _MOST_LOOKS:
        instance, began = _answerer(roster or lookup.read_roster(), key), time.monotonic()
        if instance is None:
            from agentcore_tui.cli.hosting import start_keeper

            instance = start_keeper(options)
        try:
            return asyncio.run(_converse(instance, conversation))
        except (MovedError, _NotReachedError):
            looks, roster = 0 if time.monotonic() - began > 2 else looks + 1, None
            time.sleep(_LOOK_SECONDS * min(looks, 1))
        except HolderGoneError:
            raise UserError(
                "The agentcore-tui that held the shell ended meanwhile. The shell is still "
                "running: look with `agentcore-tui capture` before you try again."
            ) from None
        except HolderError as error:
            raise UserError(f"{error} `agentcore-tui attach` takes the shell from it.") from None
    raise UserError(
        "The agentcore-tui that holds the shell cannot be reached. "
        "`agentcore-tui attach` takes the shell from it."
    )


def _answerer(roster: Roster, key: SessionKey | ShellKey | None) -> str | None:
    """The roster names only instances that are running."""
    if isinstance(key, ShellKey):
        shell = roster.require_shell(key)
        return shell.holder or shell.screen_at or _answerer(roster, key.session)
    return roster.slots(key).session.kept_by if key else None


async def _converse(instance: str, conversation: Callable[[Channel], Awaitable[T]]) -> T:
    try:
        channel = await Channel.to(instance)
    except HolderGoneError:
        raise _NotReachedError from None
    with contextlib.closing(channel):
        return await conversation(channel)
