"""The calls of `bedrock-agentcore`: open a shell, run a command, invoke, stop a session."""

import asyncio
import contextlib
import re
import uuid
from collections.abc import Awaitable, Callable

from aiohttp import web

from agentcore_tui.local import errors, frames
from agentcore_tui.local.agent import harness, runtime
from agentcore_tui.local.agent.invocation import Invocation
from agentcore_tui.local.attachment import LINGER_SECONDS, Attachment
from agentcore_tui.local.client_socket import ClientSocket
from agentcore_tui.local.commands import parse_command, run_command
from agentcore_tui.local.context import Context
from agentcore_tui.local.fleet import Fleet
from agentcore_tui.local.frames import SESSION_HEADER, SHELL_HEADER, CloseCode
from agentcore_tui.local.gate import AUTHENTICATED_BY, requested_arn, requested_session_id
from agentcore_tui.local.targets import Catalog, Target

_SESSION_ID = re.compile(r"[!-~]{33,256}")
_HARNESS_SESSION_ID = re.compile(r"[a-zA-Z0-9][a-zA-Z0-9_-]{32,99}")
_SHELL_ID = re.compile(r"[A-Za-z0-9_-]{1,128}")


class DataPlane:
    def __init__(self, context: Context, catalog: Catalog, fleet: Fleet) -> None:
        self._context = context
        self._catalog = catalog
        self._fleet = fleet
        self.starts_to_fail = 0

    async def open_shell(self, request: web.Request) -> web.StreamResponse:
        target = self._ready_target(request)
        session_id = _session_id(request, default=str(uuid.uuid4()))
        shell_id = _shell_id(request, target)
        client = ClientSocket(request, {SESSION_HEADER: session_id, SHELL_HEADER: shell_id})
        vm = await self._fleet.find_or_start(target, session_id, _qualifier(request))
        if not client.connected:
            raise ConnectionResetError("The client left during the cold start.")
        # Nothing suspends from here to the attachment, so two clients cannot take one slot.
        self._fleet.admit(vm, shell_id)
        reconnected = shell_id in vm.shells
        if not reconnected and self.starts_to_fail:
            self.starts_to_fail -= 1
            return await self._fail_start(client, session_id, shell_id, "a fault was injected")
        try:
            shell = vm.shells[shell_id] if reconnected else self._fleet.start_shell(vm, shell_id)
        except OSError as error:
            return await self._fail_start(
                client, session_id, shell_id, error.strerror or str(error)
            )
        await Attachment(
            self._context,
            client,
            shell,
            method=request[AUTHENTICATED_BY],
            confirms=target.kind == "harness" or self._context.settings.runtimes_confirm,
            reconnected=reconnected,
        ).serve()
        return client.response

    async def run_command(self, request: web.Request) -> web.StreamResponse:
        target = self._ready_target(request)
        session_id = _session_id(request, default=str(uuid.uuid4()))
        settings = self._context.settings
        if target.takes_jwt and not settings.bearer_runs_commands:
            raise errors.access_denied("This operation takes SigV4, not a bearer token.")
        command = parse_command(await request.read(), target, settings)
        if not settings.commands_revive_sessions and self._fleet.has_stopped(target, session_id):
            raise errors.not_found(f"Session {session_id} is not active.")
        vm = await self._fleet.find_or_start(target, session_id, _qualifier(request))
        return await run_command(request, command, vm, self._context)

    async def invoke_harness(self, request: web.Request) -> web.StreamResponse:
        if not _HARNESS_SESSION_ID.fullmatch(requested_session_id(request) or ""):
            raise errors.invalid("The session id must be 33 to 100 letters, digits, _ or -.")
        message = harness.parse_message(await request.read())
        return await self._invoke(request, "harness", lambda call: harness.answer(call, message))

    async def invoke_runtime(self, request: web.Request) -> web.StreamResponse:
        body = await request.read()
        return await self._invoke(request, "runtime", lambda call: runtime.answer(call, body))

    async def _invoke(
        self, request: web.Request, kind: str, answer: Callable[[Invocation], Awaitable[None]]
    ) -> web.StreamResponse:
        target = self._ready_target(request)
        if target.kind != kind:
            raise errors.invalid(f"{target.name} is not a {kind}.")
        session_id = _session_id(request, default=str(uuid.uuid4()))
        vm = await self._fleet.find_or_start(target, session_id, _qualifier(request))
        invocation = Invocation(request, vm, self._context)
        with vm.invoked():
            await answer(invocation)
        return invocation.response

    async def stop_session(self, request: web.Request) -> web.Response:
        target = self._target(request)
        session_id = _session_id(request, default="")
        vm = self._fleet.find(target, session_id)
        if vm is None:
            raise errors.not_found(f"Session {session_id} is not running.")
        await self._fleet.stop([vm], "requested")
        return web.json_response({}, headers={SESSION_HEADER: session_id})

    def _target(self, request: web.Request) -> Target:
        target = self._catalog.with_arn(requested_arn(request) or "")
        if target.takes_jwt != (request[AUTHENTICATED_BY] == "bearer"):
            wanted = "a bearer token, not SigV4" if target.takes_jwt else "SigV4, not a token"
            raise errors.access_denied(
                f"Authorization method mismatch: this target takes {wanted}."
            )
        if target.managed:
            raise errors.invalid(f"{target.name} is managed by a harness; use the harness's ARN.")
        qualifier = _qualifier(request)
        if qualifier not in target.endpoints:
            raise errors.not_found(f"{target.name} has no endpoint named {qualifier}.")
        return target

    def _ready_target(self, request: web.Request) -> Target:
        target = self._target(request)
        if target.status != "READY":
            raise errors.invalid(f"{target.name} is {target.status}; it must be READY.")
        return target

    async def _fail_start(
        self, client: ClientSocket, session_id: str, shell_id: str, cause: str
    ) -> web.StreamResponse:
        self._context.journal.record("start_failed", session_id, shell_id)
        with contextlib.suppress(ConnectionError, TimeoutError):
            await client.accept()
            await client.send(frames.failed_start(shell_id, f"The shell did not start: {cause}."))
            await client.send_close(CloseCode.SERVER_FAULT)
            async with asyncio.timeout(LINGER_SECONDS):
                async for _ in client.response:
                    pass
        client.abort()
        return client.response


def _qualifier(request: web.Request) -> str:
    return request.query.get("qualifier", "DEFAULT")


def _session_id(request: web.Request, default: str) -> str:
    requested = requested_session_id(request)
    session_id = default if requested is None else requested
    if not _SESSION_ID.fullmatch(session_id):
        raise errors.invalid("The session id must be 33 to 256 printable characters.")
    return session_id


def _shell_id(request: web.Request, target: Target) -> str:
    shell_id = request.query.get("shellId", str(uuid.uuid4()))
    if not _SHELL_ID.fullmatch(shell_id):
        refusal = errors.invalid if target.kind == "harness" else errors.runtime_refused
        raise refusal("Invalid shellId: it must be 1 to 128 letters, digits, _ or -.")
    return shell_id
