"""The settings that both kinds of client take."""

import os
from collections.abc import Mapping
from typing import ClassVar

from agentcore_tui.api.caller import AskSecret, Caller, Confirm, OnNotice
from agentcore_tui.api.session import PathLike
from agentcore_tui.api.waiting import Waiter
from agentcore_tui.control.places import ServerFiles


class ClientBase:
    waiter: ClassVar[Waiter]

    def __init__(
        self,
        *,
        profile: str | None = None,
        region: str | None = None,
        token_command: str | None = None,
        log_file: PathLike | None = None,
        state_folder: PathLike | None = None,
        env: Mapping[str, str] | None = None,
        on_notice: OnNotice | None = None,
        confirm: Confirm | None = None,
        ask_secret: AskSecret | None = None,
    ) -> None:
        """The first four are the commands' options, and `env` stands in for `os.environ`.

        `on_notice` gets what a command would say on stderr; by default that is logged. `confirm`
        is asked before anything that costs something, unless the call has `yes=True`.
        `ask_secret` gets a title and an explanation, and gives an MFA code or a token.
        """
        options = {
            "profile": profile,
            "region": region,
            "token_command": token_command,
            "log_file": None if log_file is None else os.fspath(log_file),
        }
        variables = os.environ if env is None else env
        self.caller = Caller(
            ServerFiles(state_folder),
            self.waiter,
            options,
            variables,
            on_notice,
            confirm,
            ask_secret,
        )
