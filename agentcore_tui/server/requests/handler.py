"""Giving each request its caller's workspace, and having it answered."""

from agentcore_tui.control import requests
from agentcore_tui.model import Notice
from agentcore_tui.server import callers
from agentcore_tui.server.call import Call
from agentcore_tui.server.holdings import Holdings
from agentcore_tui.server.requests import terminals
from agentcore_tui.server.requests.context import Context
from agentcore_tui.workspace.workspace import Workspace

# These work on what is connected already, or find faults in the settings themselves.
_NEED_NO_PROFILE = (
    requests.Find,
    requests.Subscribe,
    requests.Examine,
    requests.TakeUpKeeping,
    requests.ResumeRun,
    requests.EndWatch,
    requests.Extract,
    requests.AskSetUp,
)


async def handle(
    holdings: Holdings,
    call: Call,
    hello: requests.Hello,
    request: requests.WorkRequest,
    news: Notice | None,
) -> None:
    core, is_lenient = holdings.core, isinstance(request, requests.Examine | requests.ResumeRun)
    caller = callers.caller_of(
        hello, core.audience, is_demo=holdings.is_demo, is_lenient=is_lenient
    )
    with caller.frontend.on_top(call), callers.logging_to(hello.log_file, caller.environment):
        workspace = Workspace(core, caller)
        context = Context(holdings, call, workspace, [news] if news else [])
        if not isinstance(request, requests.Window):
            context.tell_news()
        if not isinstance(request, _NEED_NO_PROFILE):
            await workspace.profiles.require(caller.profile)
        workspace.offer_login()
        try:
            await _answer(context, request)
        finally:
            workspace.directory.close()


async def _answer(context: Context, request: requests.WorkRequest) -> None:
    if isinstance(request, requests.Window):
        await terminals.window(context, request)
    else:
        from agentcore_tui.server.requests import commands  # Not needed for the first paint.

        await context.workspace.core.monitor.connections_tested()
        await commands.answer(context, request)
