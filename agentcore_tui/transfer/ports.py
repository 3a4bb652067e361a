"""A port to forward, as people write it and as it appears in a link."""

import ipaddress
import re
from typing import NamedTuple

from agentcore_tui.errors import UserError
from agentcore_tui.text import printable, trimmed

LOOPBACK = "127.0.0.1"
LOCALHOST = "localhost"
"""It stands for both of a machine's loopback addresses."""
ANY_FREE_PORT = 0

_HOST = r"(?:(?:[\w-]+\.)*localhost\.?|127(?:\.\d{1,3}){3}|0\.0\.0\.0|\[::1?\])"
_LINK = re.compile(
    rf"(https?)://(?:[^/@?#]*@)?({_HOST})(?::(\d{{1,5}}))?(?=[/?#]|$)", re.IGNORECASE
)
_ANY_HOST = r"(?!\d+\s*:)[\w.-]+|\[[\w:.%]+\]"
_PORTS = re.compile(rf"(?:(\d+)\s*:\s*)?(?:({_ANY_HOST})?\s*:\s*)?(\d+)/?", re.ASCII)
_SAME_MACHINE = re.compile(rf"(?!127\.(?!0\.0\.1$)){_HOST}", re.IGNORECASE)
_LONGEST_TEXT = 300
_LAST_PORT = 65_535


class Ports(NamedTuple):
    """Connections to one port, and where they go."""

    listen: int
    target: int
    host: str = LOCALHOST
    """As the other side knows it."""
    is_reverse: bool = False
    """It listens in the VM, and not on this computer."""
    bind: str = LOCALHOST

    @property
    def destination(self) -> str:
        return str(self.target) if self.host == LOCALHOST else f"{in_url(self.host)}:{self.target}"

    @property
    def address(self) -> str:
        return f"{LOOPBACK if self.bind == LOCALHOST else in_url(self.bind)}:{self.listen}"

    def __str__(self) -> str:
        if self.is_reverse:
            return f"{self.destination}←:{self.listen}"
        is_plain = self.destination == str(self.listen)
        return f":{self.listen}" if is_plain else f":{self.listen}→{self.destination}"


def in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def parse_ports(text: str) -> Ports:
    if port := port_in_vm(trimmed(text)):
        return Ports(port, port)
    if found := _PORTS.fullmatch(trimmed(text)[:_LONGEST_TEXT]):
        is_elsewhere = found[2] and not _SAME_MACHINE.fullmatch(found[2])
        host = found[2].strip("[]") if is_elsewhere else LOCALHOST
        ports = Ports(int(found[1] or found[3]), int(found[3]), host)
        if ports.listen <= _LAST_PORT and 0 < ports.target <= _LAST_PORT:
            return ports
    raise UserError(
        f"'{printable(text)}' is not a port from 1 to {_LAST_PORT}. Give one such as 3000, or "
        "8080:3000 to reach it at 8080, or 8080:HOST:3000 for another host's."
    )


def parse_bind(text: str) -> str:
    address = trimmed(text).strip("[]").lower()
    try:
        return address if address in (LOCALHOST, "*") else str(ipaddress.ip_address(address))
    except ValueError:
        raise UserError(
            f"'{printable(text)}' is not an address to listen at. Give one such as 192.168.1.5, "
            "or 0.0.0.0 for all."
        ) from None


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
