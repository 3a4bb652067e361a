"""The sessions that a coding agent can reach, and the limit on those that it starts."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Set
from typing import TypeVar

from agentcore_tui.api.client import AsyncClient
from agentcore_tui.api.session import AsyncSession
from agentcore_tui.api.shell import AsyncShell
from agentcore_tui.control.replies import SessionInfo
from agentcore_tui.errors import (
    AmbiguousNameError,
    NoRoomError,
    NotAtPromptError,
    NotFoundError,
    ServerError,
    SetUpError,
    UserError,
)
from agentcore_tui.mcp.settings import Settings
from agentcore_tui.text import counted, printable

T = TypeVar("T")

BILLED = "running", "may be running"


class Scope:
    """Sessions are held by id, so another that takes one's name does not come within reach."""

    def __init__(
        self, client: AsyncClient, settings: Settings, on_own: Callable[[Set[str]], None]
    ) -> None:
        self.own = frozenset[str]()
        """The ids of those that the agent started and has not stopped."""
        self._on_own = on_own
        self._client = client
        self._settings = settings
        self._named: set[str] = set()
        self._starting = 0

    async def admit_named(self) -> None:
        """Look up the sessions that the owner named."""
        self._named = {(await self._client.session(each)).id for each in self._settings.sessions}

    def reaches(self, session_id: str) -> bool:
        return self._settings.all_sessions or session_id in self.own or session_id in self._named

    async def sessions(self) -> list[SessionInfo]:
        return [each for each in await self._client.sessions() if self.reaches(each.session_id)]

    async def session(self, name: str) -> AsyncSession:
        if session := await self.find_session(name):
            return session
        raise _out_of_reach("session", name)

    async def find_session(self, name: str) -> AsyncSession | None:
        session = await self._look_up(self._client.session, name)
        return session if session and self.reaches(session.id) else None

    async def shell(self, name: str) -> AsyncShell:
        if shell := await self._find_shell(name):
            return shell
        # A shell that is out of reach may have the same name, and must not hide ours.
        each = [await self._find_shell(f"{at}/{name}") for at in self.own | self._named]
        if not (found := [shell for shell in each if shell]):
            raise _out_of_reach("shell", name)
        if len(found) > 1:
            names = " or ".join(sorted(map(full_name, found)))
            raise AmbiguousNameError(f"Several shells have that name. Give {names}.")
        return found[0]

    async def _find_shell(self, name: str) -> AsyncShell | None:
        shell = await self._look_up(self._client.shell, name)
        return shell if shell and self.reaches(shell.session.id) else None

    async def _look_up(self, find: Callable[[str], Awaitable[T]], name: str) -> T | None:
        try:
            return await find(name)
        except NotFoundError:
            return None
        except AmbiguousNameError:
            if self._settings.all_sessions:
                raise
            return None  # Its message lists what may be out of reach.

    async def start(self, arn: str, name: str, cwd: str | None) -> AsyncShell:
        """Start a session of the agent's own, if the limit allows, and return its first shell."""
        known = await self._take_place()
        try:
            shell = await self._client.new_shell(arn, name=name, cwd=cwd)
            self._set_own(self.own | {shell.session.id})
            return shell
        except (NotAtPromptError, ServerError, SetUpError, asyncio.CancelledError):
            await self._adopt(name, known)
            raise
        finally:
            self._starting -= 1

    async def _take_place(self) -> set[str]:
        """Count one more start, or refuse it. Returns the ids of all the sessions known so far."""
        before = self.own
        sessions = await self._client.sessions()
        # Nothing waits from here on, and a start that ended during the listing still counts.
        over = before - {each.session_id for each in sessions if each.state in BILLED}
        if len(self.own - over) + self._starting >= self._settings.max_sessions:
            raise NoRoomError(
                f"You may have {counted(self._settings.max_sessions, 'session')} of your own "
                "running at once. Stop one, or give new_shell a session in place of a target. "
                "The user can raise the limit with --max-sessions."
            )
        self._starting += 1
        return {each.session_id for each in sessions}

    async def _adopt(self, name: str, known: set[str]) -> None:
        """Own the VM that a failed start left running, so that it is counted and let go."""
        with contextlib.suppress(UserError):
            for each in await self._client.sessions():
                if each.name == name and each.state in BILLED and each.session_id not in known:
                    self._set_own(self.own | {each.session_id})

    async def stop(self, session: AsyncSession) -> None:
        if session.id not in self.own:
            raise UserError(
                f"You did not start {session.name}, so it may hold the user's work. Ask them to "
                "stop it."
            )
        await session.stop()
        self._set_own(self.own - {session.id})

    def _set_own(self, ids: frozenset[str]) -> None:
        self.own = ids
        self._on_own(ids)


def full_name(shell: AsyncShell) -> str:
    return f"{shell.session.name}/{shell.name}"


def _out_of_reach(kind: str, name: str) -> NotFoundError:
    return NotFoundError(
        f"No {kind} within reach is called '{printable(name)}'. See list_sessions. To use a "
        "session of theirs, the user must name it after `agentcore-tui mcp`."
    )
