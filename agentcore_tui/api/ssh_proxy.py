"""Passing one SSH connection between this process's standard streams and the server."""

import contextlib
import os
import threading
from collections.abc import Callable

from agentcore_tui.api.caller import Caller
from agentcore_tui.api.conversation import Conversation
from agentcore_tui.api.waiting import run_blocking
from agentcore_tui.control import replies, requests
from agentcore_tui.errors import UserError

DOMAIN = ".agentcore"

_READ_BYTES = 256 * 1024


def pass_through(caller: Caller, host: str, write: Callable[[bytes], None]) -> None:
    """Return once either side has ended the connection."""
    conversation = Conversation(caller, requests.Ssh(host.removesuffix(DOMAIN)))

    def pass_in() -> None:
        with contextlib.suppress(OSError):
            while data := os.read(0, _READ_BYTES):
                conversation.send(requests.Input(data))
        conversation.cancel()

    async def pass_out() -> None:
        async with conversation:
            async for reply in conversation:
                if isinstance(reply, replies.Output):
                    write(reply.data)
                elif isinstance(reply, replies.Started):
                    threading.Thread(target=pass_in, daemon=True).start()

    try:
        run_blocking(pass_out())
    except UserError:
        if not conversation.is_cancelled:
            raise
