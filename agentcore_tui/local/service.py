"""The service as a whole: its routes, its life, and the handles that tests pull."""

import asyncio
import contextlib
import logging
import socket
from collections.abc import Mapping
from typing import Self

from aiohttp import web
from aiohttp.http import HttpProcessingError

from agentcore_tui.clock import Clock
from agentcore_tui.local.authority import Authority
from agentcore_tui.local.context import Context
from agentcore_tui.local.control_plane import ControlPlane
from agentcore_tui.local.data_plane import DataPlane
from agentcore_tui.local.errors import ServiceError
from agentcore_tui.local.fleet import Fleet
from agentcore_tui.local.gate import Gate
from agentcore_tui.local.journal import Entry
from agentcore_tui.local.settings import Settings
from agentcore_tui.local.shell import Holder, Shell, ShellView
from agentcore_tui.local.targets import REGION, Catalog

HOST = "127.0.0.1"
SHELL_OPERATION = "InvokeAgentRuntimeCommandShell"

# How long clients get to answer the close frame when the service stops.
_FAREWELL_SECONDS = 0.25


class LocalService:
    """An async context manager. Its shells die, and their folders go, when it is left."""

    def __init__(
        self, settings: Settings | None = None, *, clock: Clock | None = None, port: int = 0
    ) -> None:
        self.port = port
        self._context = Context(settings or Settings(), clock or Clock())
        self._catalog = Catalog(self.settings)
        self._authority = Authority(self.settings)
        self._gate = Gate(self._context.journal, self._authority, self._catalog)
        self._fleet = Fleet(self._context)
        self._data_plane = DataPlane(self._context, self._catalog, self._fleet)
        self._teardown = contextlib.AsyncExitStack()

    async def __aenter__(self) -> Self:
        loop = asyncio.get_running_loop()
        async with contextlib.AsyncExitStack() as stack:
            listener = stack.enter_context(socket.create_server((HOST, self.port)))
            self.port = listener.getsockname()[1]
            runner = web.AppRunner(
                self._application(),
                # Request lines hold presigned URLs, and aiohttp's parse errors quote headers.
                access_log=None,
                logger=_logger_without_request_text(),
                shutdown_timeout=_FAREWELL_SECONDS,
            )
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            stack.push_async_callback(self._fleet.close)
            await web.SockSite(runner, listener).start()
            stack.enter_context(
                self.settings.observed_by(lambda: loop.call_soon_threadsafe(self._fleet.review))
            )
            self._teardown = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._teardown.aclose()

    @property
    def settings(self) -> Settings:
        return self._context.settings

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    @property
    def access_key_id(self) -> str:
        return self._authority.main_key.id

    @property
    def secret_access_key(self) -> str:
        return self._authority.main_key.secret

    @property
    def bearer_token(self) -> str:
        return self._authority.bearer_token

    def environment(self) -> dict[str, str]:
        """The variables that point an AWS client at this service."""
        return {
            "AWS_ENDPOINT_URL_BEDROCK_AGENTCORE": self.url,
            "AWS_ENDPOINT_URL_BEDROCK_AGENTCORE_CONTROL": self.url,
            "AWS_ENDPOINT_URL_CLOUDWATCH_LOGS": self.url,
            "AWS_ACCESS_KEY_ID": self.access_key_id,
            "AWS_SECRET_ACCESS_KEY": self.secret_access_key,
            "AWS_REGION": REGION,
            "AGENTCORE_TUI_BEARER_TOKEN": self.bearer_token,
        }

    def arn(self, name: str) -> str:
        return self._catalog.named(name).arn

    # What it saw

    @property
    def journal(self) -> list[Entry]:
        """The latest entries, oldest first."""
        return self._context.journal.entries

    def count(self, kind: str) -> int:
        """How many entries of this kind there have ever been."""
        return self._context.journal.counts[kind]

    def shell(self, session_id: str, shell_id: str) -> ShellView | None:
        shell = self._shells(session_id).get(shell_id)
        return None if shell is None else ShellView(shell)

    def shells(self, session_id: str) -> list[str]:
        """The ids of a session's live shells, first made first."""
        return list(self._shells(session_id))

    # Faults

    @property
    def denied(self) -> set[str]:
        """IAM actions that the caller lacks. A call that needs one gets AccessDeniedException."""
        return self._gate.denied

    @denied.setter
    def denied(self, operations: set[str]) -> None:
        self._gate.denied = operations

    def refuse_next(
        self,
        status: int,
        name: str,
        message: str = "",
        *,
        times: int = 1,
        operation: str = SHELL_OPERATION,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        """Refuse the next `times` authenticated calls of `operation`."""
        refusal = ServiceError(status, name, message, headers)
        self._gate.planned_refusals[operation].extend([refusal] * times)

    def issue_credentials(self) -> tuple[str, str, str]:
        """A new key id, its secret and its session token."""
        key = self._authority.issue_key(temporary=True)
        return key.id, key.secret, key.session_token

    def expire_credentials(self, key_id: str) -> None:
        self._authority.expire_key(key_id)

    def rotate_token(self) -> str:
        return self._authority.rotate_token()

    def issue_jwt(self, seconds: float) -> str:
        """One more bearer token, which expires in `seconds` and is refused a minute before."""
        return self._authority.issue_jwt(seconds)

    def fail_next_start(self) -> None:
        self._data_plane.starts_to_fail += 1

    async def close_connection(self, session_id: str, shell_id: str, code: int) -> None:
        """Close with `code` and leave the shell running. 1006 drops the socket instead."""
        self._holder(session_id, shell_id).close(code)

    async def send_frame(self, session_id: str, shell_id: str, data: bytes | str) -> None:
        """Send one message as it is: bytes with their channel byte, or a text message."""
        self._holder(session_id, shell_id).inject(data)

    def log(self, session_id: str, line: str) -> None:
        """Have the agent of a running session print a line."""
        (vm,) = self._fleet.with_session_id(session_id)
        vm.log(line)

    async def stop_vm(self, session_id: str) -> None:
        await self._fleet.stop(self._fleet.with_session_id(session_id), "requested")

    def _shells(self, session_id: str) -> dict[str, Shell]:
        vms = self._fleet.with_session_id(session_id)
        return {shell.id: shell for vm in vms for shell in list(vm.shells.values())}

    def _holder(self, session_id: str, shell_id: str) -> Holder:
        shell = self._shells(session_id).get(shell_id)
        if shell is None or shell.holder is None:
            raise LookupError(f"shell {shell_id} of session {session_id} is not attached")
        return shell.holder

    def _application(self) -> web.Application:
        control, data = ControlPlane(self.settings, self._catalog), self._data_plane
        application = web.Application()
        application.on_response_prepare.append(self._gate.stamp)
        for operation, method, path, handler in (
            ("ListHarnesses", "GET", "/harnesses", control.list_harnesses),
            ("GetHarness", "GET", "/harnesses/{id}", control.get_harness),
            (
                "ListHarnessEndpoints",
                "GET",
                "/harnesses/{id}/endpoints",
                control.list_harness_endpoints,
            ),
            ("ListAgentRuntimes", "POST", "/runtimes/", control.list_runtimes),
            ("GetAgentRuntime", "GET", "/runtimes/{id}/", control.get_runtime),
            (
                "ListAgentRuntimeEndpoints",
                "POST",
                "/runtimes/{id}/runtime-endpoints/",
                control.list_runtime_endpoints,
            ),
            (SHELL_OPERATION, "GET", "/runtimes/{arn}/ws/shells", data.open_shell),
            ("InvokeAgentRuntimeCommand", "POST", "/runtimes/{arn}/commands", data.run_command),
            ("StopRuntimeSession", "POST", "/runtimes/{arn}/stopruntimesession", data.stop_session),
            ("InvokeHarness", "POST", "/harnesses/invoke", data.invoke_harness),
            ("InvokeAgentRuntime", "POST", "/runtimes/{arn}/invocations", data.invoke_runtime),
            ("FilterLogEvents", "POST", "/", self._context.logs.filter_events),
            ("Unknown", "*", "/{path:.*}", _refuse_unknown_operation),
        ):
            application.router.add_route(method, path, self._gate.guard(operation, handler))
        return application


async def _refuse_unknown_operation(request: web.Request) -> web.Response:
    message = f"The local service does not offer {request.method} {request.rel_url.raw_path}."
    raise ServiceError(404, "UnknownOperationException", message)


def _logger_without_request_text() -> logging.Logger:
    logger = logging.getLogger(__name__)
    logger.addFilter(_is_not_a_parse_error)
    return logger


def _is_not_a_parse_error(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
