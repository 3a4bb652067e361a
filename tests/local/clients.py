"""Plain websockets and botocore clients, which share no code with the product."""

import asyncio
import json
import re
import subprocess
from urllib.parse import quote, urlencode

import botocore.session
import pytest
from botocore.auth import SigV4Auth, SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.support.waiting import PATIENCE

SESSION = "session-0123456789-0123456789-0123456789"
OTHER_SESSION = "another-0123456789-0123456789-0123456789"
SESSION_HEADER = "X-Amzn-Bedrock-AgentCore-Runtime-Session-Id"
BOTOCORE = botocore.session.Session()


class Client:
    """One WebSocket, and everything read from it so far."""

    def __init__(self, socket):
        self.socket = socket
        self.messages = []
        self.output = bytearray()

    @property
    def statuses(self):
        return [json.loads(message[1:]) for message in self.messages if message[:1] == b"\x03"]

    @property
    def channels(self):
        """The order of channels, with each run of one channel counted once."""
        seen = [message[0] for message in self.messages]
        return [channel for i, channel in enumerate(seen) if seen[i - 1 : i] != [channel]]

    async def read_until(self, condition):
        async with asyncio.timeout(PATIENCE):
            while not (result := condition()):
                message = await self.socket.recv()
                self.messages.append(message)
                if message[:1] == b"\x01":
                    self.output += message[1:]
        return result

    async def expect(self, pattern, start=0):
        return await self.read_until(lambda: re.search(pattern, bytes(self.output[start:]), re.S))

    async def confirmation(self):
        return (await self.read_until(lambda: self.statuses))[0]["metadata"]

    async def type(self, text):
        await self.socket.send(b"\x00" + text.encode())

    async def resize(self, columns, rows):
        await self.socket.send(b"\x04" + json.dumps({"width": columns, "height": rows}).encode())

    async def run(self, command):
        """What `command` printed. The markers are spelled so that their echo cannot match."""
        await self.expect(rb"\$ ")
        start = len(self.output)
        await self.type(f"printf '<%s>' out; {command}; printf '<%s>' end\n")
        return (await self.expect(rb"<out>(.*)<end>.*\$ ", start))[1].decode().strip()

    async def heartbeat(self, payload=b"fence"):
        start = len(self.messages)
        await self.socket.send(b"\x05" + payload)
        await self.read_until(lambda: b"\x05" + payload in self.messages[start:])

    async def close_code(self):
        """Read to the end."""
        with pytest.raises(ConnectionClosed):
            await self.read_until(lambda: False)
        return self.socket.close_code

    async def detach(self):
        closing = asyncio.create_task(self.socket.close())
        await self.close_code()
        await closing


class Dialer:
    def __init__(self, service):
        self.service = service
        self.clients = []

    def request(
        self,
        shell="one",
        *,
        target="support_agent",
        session=SESSION,
        auth="sigv4",
        keys=None,
        token=None,
        scope=("bedrock-agentcore", "us-west-2"),
        expires=300,
        base=None,
        **query,
    ):
        """The URL and headers of an upgrade."""
        service = self.service
        arn = target if ":" in target else service.arn(target)
        credentials = Credentials(*(keys or (service.access_key_id, service.secret_access_key)))
        query |= {} if shell is None else {"shellId": shell}
        headers = {} if session is None else {SESSION_HEADER: session}
        if auth == "presigned":
            query, headers = query | headers, {}
        url = f"{base or service.url}/runtimes/{quote(arn, safe='')}/ws/shells"
        request = AWSRequest("GET", f"{url}?{urlencode(query, quote_via=quote)}", headers)
        if auth == "sigv4":
            SigV4Auth(credentials, *scope).add_auth(request)
        elif auth == "presigned":
            SigV4QueryAuth(credentials, *scope, expires=expires).add_auth(request)
        elif auth == "bearer":
            request.headers["Authorization"] = f"Bearer {token or service.bearer_token}"
        return request.url.replace("http", "ws", 1), dict(request.headers)

    async def connect(self, url, headers, **options):
        options = {"proxy": None, "ping_interval": None, "open_timeout": PATIENCE} | options
        self.clients.append(Client(await connect(url, additional_headers=headers, **options)))
        return self.clients[-1]

    async def __call__(self, shell="one", *, options=None, **request):
        return await self.connect(*self.request(shell, **request), **(options or {}))

    async def ready(self, shell="one", **request):
        """A new shell, at its first prompt."""
        client = await self(shell, **request)
        await client.expect(rb"\$ ")
        return client


async def refusal(connecting):
    """The status, error name and JSON body of a refused upgrade."""
    with pytest.raises(InvalidStatus) as caught:
        await connecting
    response = caught.value.response
    return response.status_code, response.headers.get("x-amzn-ErrorType"), json.loads(response.body)


def aws_client(service, name, **overrides):
    options = {
        "region_name": "us-west-2",
        "endpoint_url": service.url,
        "aws_access_key_id": service.access_key_id,
        "aws_secret_access_key": service.secret_access_key,
        "config": Config(retries={"total_max_attempts": 1}),
    }
    return BOTOCORE.create_client(name, **options | overrides)


def details(service, kind):
    return [entry.detail for entry in service.journal if entry.kind == kind]


def is_running(pid):
    """A zombie that nobody has reaped counts as dead."""
    listing = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return listing.stdout.strip()[:1] not in ("", "Z")
