"""Listening at one port on both of this computer's loopback addresses."""

import errno
import os
import socket

from agentcore_tui.errors import UserError
from agentcore_tui.transfer.ports import ANY_FREE_PORT, LOOPBACK, Ports

_NO_IPV6 = errno.EAFNOSUPPORT, errno.EPROTONOSUPPORT, errno.EADDRNOTAVAIL
_TRIES_FOR_ANY_PORT = 20


def listen(ports: Ports) -> list[socket.socket]:
    """A port that is taken on either is refused, or `localhost` would lead to two programs."""
    tries = _TRIES_FOR_ANY_PORT if ports.local == ANY_FREE_PORT else 1
    while True:
        try:
            return _on_both(ports.local)
        except OSError as error:
            tries -= 1
            if not tries or error.errno != errno.EADDRINUSE:
                raise _refusal(ports, error) from None


def _on_both(port: int) -> list[socket.socket]:
    first = socket.create_server((LOOPBACK, port))
    try:
        second = socket.create_server(("::1", first.getsockname()[1]), family=socket.AF_INET6)
    except OSError as error:
        if error.errno in _NO_IPV6:
            return [first]
        first.close()
        raise
    return [first, second]


def _refusal(ports: Ports, error: OSError) -> UserError:
    why = os.strerror(error.errno or 0)
    state = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({why})"
    example = f"{ports.remote % 10_000 + 10_000}:{ports.remote}"
    return UserError(
        f"Port {ports.local} on this computer {state}. Choose another, as in {example}, "
        f"or any free one with 0:{ports.remote}."
    )
