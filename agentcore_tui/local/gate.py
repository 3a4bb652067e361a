"""What every request passes before its handler: the journal, authentication and planned faults."""

import uuid
from collections import defaultdict, deque
from email.utils import formatdate

from aiohttp import web
from aiohttp.typedefs import Handler

from agentcore_tui.local import errors
from agentcore_tui.local.authority import Authority
from agentcore_tui.local.errors import ServiceError
from agentcore_tui.local.frames import SESSION_HEADER
from agentcore_tui.local.journal import Journal
from agentcore_tui.local.targets import ACCOUNT, Catalog

AUTHENTICATED_BY = web.RequestKey("authenticated_by", str)

_LONGEST_JOURNALLED_ID = 256


class Gate:
    def __init__(self, journal: Journal, authority: Authority, catalog: Catalog) -> None:
        self._journal = journal
        self._authority = authority
        self._catalog = catalog
        self.denied: set[str] = set()
        self.planned_refusals: defaultdict[str, deque[ServiceError]] = defaultdict(deque)

    def guard(self, operation: str, handler: Handler) -> Handler:
        async def guarded(request: web.Request) -> web.StreamResponse:
            session_id = (requested_session_id(request) or "")[:_LONGEST_JOURNALLED_ID]
            shell_id = request.query.get("shellId", "")[:_LONGEST_JOURNALLED_ID]
            self._journal.record("request", session_id, shell_id, operation)
            try:
                await self._admit(operation, request)
                return await handler(request)
            except ServiceError as error:
                self._journal.record("refused", session_id, shell_id, error.name)
                return error.response(is_named_in_body=operation == "FilterLogEvents")
            except ConnectionError:
                # The client left in the middle of its request, which is no fault of the service.
                return web.Response(status=408)

        return guarded

    async def stamp(self, _: web.Request, response: web.StreamResponse) -> None:
        response.headers.setdefault("x-amzn-RequestId", str(uuid.uuid4()))
        response.headers["Date"] = formatdate(self._authority.now(), usegmt=True)

    async def _admit(self, operation: str, request: web.Request) -> None:
        arn = requested_arn(request)
        takes_jwt = arn is not None and self._catalog.takes_jwt(arn)
        method = await self._authority.authenticate(request, takes_jwt=takes_jwt)
        request[AUTHENTICATED_BY] = method
        if method == "bearer" and arn is None:
            raise errors.access_denied("This operation takes SigV4, not a bearer token.")
        if planned := self.planned_refusals.get(operation):
            raise planned.popleft().with_traceback(None)
        actions = [operation]
        if operation in ("InvokeAgentRuntimeCommand", "InvokeHarness") and ":harness/" in (
            arn or ""
        ):
            actions.append("InvokeAgentRuntime")
        for action in actions:
            if action in self.denied:
                raise _denial(action, arn)


def _denial(action: str, arn: str | None) -> ServiceError:
    service, status = ("logs", 400) if action == "FilterLogEvents" else ("bedrock-agentcore", 403)
    message = (
        f"User: arn:aws:iam::{ACCOUNT}:user/local is not authorized to perform: "
        f"{service}:{action} on resource: {arn or '*'}"
    )
    return ServiceError(status, "AccessDeniedException", message)


def requested_arn(request: web.Request) -> str | None:
    return request.match_info.get("arn", request.query.get("harnessArn"))


def requested_session_id(request: web.Request) -> str | None:
    return request.headers.get(SESSION_HEADER, request.query.get(SESSION_HEADER))
