"""A port to forward, as people write it and as it appears in a link."""

import re
from typing import NamedTuple

from agentcore_tui.errors import UserError
from agentcore_tui.text import printable, trimmed

LOOPBACK = "127.0.0.1"
ANY_FREE_PORT = 0

_HOST = r"(?:(?:[\w-]+\.)*localhost\.?|127(?:\.\d{1,3}){3}|0\.0\.0\.0|\[::1?\])"
_LINK = re.compile(
    rf"(https?)://(?:[^/@?#]*@)?({_HOST})(?::(\d{{1,5}}))?(?=[/?#]|$)", re.IGNORECASE
)
_PORTS = re.compile(rf"(?:(\d+)\s*:\s*)?(?:{_HOST}?:)?(\d+)/?", re.ASCII | re.IGNORECASE)
_LAST_PORT = 65_535


class Ports(NamedTuple):
    local: int
    remote: int

    def __str__(self) -> str:
        return f":{self.remote}" if self.local == self.remote else f":{self.local}→{self.remote}"


def parse_ports(text: str) -> Ports:
    if port := port_in_vm(trimmed(text)):
        return Ports(port, port)
    if found := _PORTS.fullmatch(trimmed(text)[:100]):
        ports = Ports(int(found[1] or found[2]), int(found[2]))
        if ports.local <= _LAST_PORT and 0 < ports.remote <= _LAST_PORT:
            return ports
    raise UserError(
        f"'{printable(text)}' is not a port from 1 to {_LAST_PORT}. Give the VM's, such as 3000, "
        "or 8080:3000 to reach it at 8080 here."
    )


def port_in_vm(url: str) -> int | None:
    """The port of a link that means the machine on which it was printed."""
    found = _LINK.match(url)
    port = found and int(found[3] or (443 if found[1].lower() == "https" else 80))
    return port if port and port <= _LAST_PORT else None


def reaching_here(url: str, local_port: int) -> str:
    """Rewrite a link to go through a forward. Its host stays, for cookies and certificates."""

    def replace(found: re.Match[str]) -> str:
        host = found[2] if "localhost" in found[2].lower() else LOOPBACK
        return f"{url[: found.start(2)]}{host}:{local_port}"

    return _LINK.sub(replace, url, count=1)
