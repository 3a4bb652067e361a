"""The request that opens a shell, in each of the three ways of authenticating."""

from urllib.parse import quote, urlencode

from botocore.auth import SigV4Auth, SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.credentials import ReadOnlyCredentials

from agentcore_tui.model import ShellKey
from agentcore_tui.protocol.limits import PRESIGNED_SECONDS

SIGNING_NAME = "bedrock-agentcore"
SESSION_HEADER = "X-Amzn-Bedrock-AgentCore-Runtime-Session-Id"

Request = tuple[str, dict[str, str]]
"""A WebSocket URL and its headers."""


def shell_url(endpoint: str, shell: ShellKey, qualifier: str | None) -> str:
    query = {"qualifier": qualifier} if qualifier else {}
    query["shellId"] = shell.shell_id
    arn = quote(str(shell.session.arn), safe="")
    return f"{endpoint.rstrip('/')}/runtimes/{arn}/ws/shells?{urlencode(query)}"


def signed(url: str, shell: ShellKey, credentials: ReadOnlyCredentials) -> Request:
    request = AWSRequest("GET", url, {SESSION_HEADER: shell.session.session_id})
    SigV4Auth(credentials, SIGNING_NAME, shell.session.arn.region).add_auth(request)
    return websocket_url(url), dict(request.headers.items())


def presigned(
    url: str, shell: ShellKey, credentials: ReadOnlyCredentials, seconds: int = PRESIGNED_SECONDS
) -> Request:
    request = AWSRequest("GET", f"{url}&{urlencode({SESSION_HEADER: shell.session.session_id})}")
    SigV4QueryAuth(credentials, SIGNING_NAME, shell.session.arn.region, seconds).add_auth(request)
    return websocket_url(str(request.url)), {}


def with_bearer(url: str, shell: ShellKey, token: str) -> Request:
    headers = {SESSION_HEADER: shell.session.session_id, "Authorization": f"Bearer {token}"}
    return websocket_url(url), headers


def websocket_url(url: str) -> str:
    return "ws" + url.removeprefix("http")
