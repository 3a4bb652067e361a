"""What a client tells the server about itself, and whom it asks when the server has a question."""

import os
import threading
from collections.abc import Awaitable, Callable, Mapping

from agentcore_tui.api.waiting import Waiter
from agentcore_tui.control.places import ServerFiles
from agentcore_tui.control.replies import Note, Question
from agentcore_tui.control.requests import Hello
from agentcore_tui.control.wire import PROTOCOL
from agentcore_tui.errors import UserError
from agentcore_tui.version import VERSION

OnNotice = Callable[[str], None]
Confirm = Callable[[Question], bool]
AskSecret = Callable[[str, str], str | None]

_reading_umask = threading.Lock()


class Caller:
    def __init__(
        self,
        files: ServerFiles,
        waiter: Waiter,
        options: Mapping[str, str | None],
        variables: Mapping[str, str],
        on_notice: OnNotice | None,
        confirm: Confirm | None,
        ask_secret: AskSecret | None,
    ) -> None:
        require_plain_functions(on_notice, confirm, ask_secret)
        self.files = files
        self.waiter = waiter
        self.variables = variables
        self.confirm = confirm
        self.ask_secret = ask_secret
        self.to_close: set[Callable[[], Awaitable[None]]] = set()
        """What closing the client ends."""
        self._options = options
        self._on_notice = on_notice

    def hello(self) -> Hello:
        """Describe this process as it is now, since a script may change its login or folder."""
        return Hello(
            PROTOCOL,
            VERSION,
            [f"{name}={value}" for name, value in self.variables.items()],
            _present_folder(),
            _umask(),
            can_confirm=self.confirm is not None,
            can_give_secret=self.ask_secret is not None,
            **self._options,
        )

    def tell(self, note: Note) -> None:
        if self._on_notice:
            self._on_notice(note.text)
        else:
            import logging

            level = logging.WARNING if note.level else logging.INFO
            logging.getLogger("agentcore_tui.api").log(level, "%s", note.text)


def require_plain_functions(*callbacks: object) -> None:
    """Refuse `async def`, whose result would never be awaited, and would pass for a yes."""
    for callback in filter(None, callbacks):
        import inspect  # Slow to load, and most scripts give no callback.

        if inspect.iscoroutinefunction(callback):
            raise UserError("A callback must be a plain function: use def, not async def.")


def _present_folder() -> str:
    try:
        return os.getcwd()
    except OSError:  # It was removed. Nothing is under this one either.
        return os.devnull


def _umask() -> int:
    """Read it by setting it, to a value that exposes no file which another thread makes now."""
    with _reading_umask:
        umask = os.umask(0o077)
        os.umask(umask)
    return umask
