"""A caller's way of signing in to AWS, shared only with callers who are alike in every way."""

from __future__ import annotations

import importlib
from collections import deque
from collections.abc import Hashable
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from agentcore_tui.aws.auth.mfa_memory import MfaMemory
from agentcore_tui.background import off_loop
from agentcore_tui.clock import Clock
from agentcore_tui.model import Arn, Notice
from agentcore_tui.workspace.caller import Caller
from agentcore_tui.workspace.profiles import aws_files

if TYPE_CHECKING:
    from agentcore_tui.aws.agentcore import AgentCore

# A script's next command finds its credentials and its connection ready.
_KEPT_UNUSED = 4


class Login:
    """The AWS clients for one environment. Their prompts go to whoever used them last."""

    def __init__(self, caller: Caller, clock: Clock, mfa_memory: MfaMemory) -> None:
        self._first = caller
        self._clock = clock
        self._mfa_memory = mfa_memory
        self._users: list[Caller] = []
        self.loaded: AgentCore | None = None

    async def aws(self, caller: Caller) -> AgentCore:
        """Return the clients, loading them off the event loop when first needed."""
        users = [*(each for each in self._users if each is not caller), caller]
        self._users = [each for each in users if each.frontend.is_present]
        if self.loaded is None:
            service = await off_loop(importlib.import_module, "agentcore_tui.aws.agentcore")
            self.loaded = self.loaded or service.AgentCore(
                self._first.environment,
                self._clock,
                self._mfa_memory,
                self._ask_secret,
                self.token_command,
                self._notify,
            )
        return self.loaded

    def token_command(self, arn: Arn) -> str | None:
        return self._first.token_command or self._first.config.token_command(arn)

    async def _ask_secret(self, title: str, explanation: str) -> str | None:
        asked = next((each for each in reversed(self._users) if each.frontend.can_ask), None)
        return await asked.frontend.ask_secret(title, explanation) if asked else None

    def _notify(self, notice: Notice) -> None:
        present = [each for each in self._users if each.frontend.is_present]
        for caller in present:
            caller.frontend.notify(notice)
        if not present:
            # A warning would wait on the disk, and this one quotes a login program.
            self._first.frontend.notify(Notice(notice.text))


class Logins:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._known = WeakValueDictionary[Hashable, Login]()
        self._recent = deque[Login](maxlen=_KEPT_UNUSED)
        self.mfa_memory = MfaMemory(clock)

    def of(self, caller: Caller) -> Login:
        # A credential process or a token command may read any variable, or the folder.
        environment = caller.environment
        key = (
            frozenset(environment.variables.items()),
            environment.folder,
            caller.token_command,
            frozenset(caller.config.token_commands.items()),
            tuple(map(_stamp, aws_files(environment))),
        )
        if not (login := self._known.get(key)):
            login = self._known[key] = Login(caller, self._clock, self.mfa_memory)
            self._recent.append(login)
        return login


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
