"""`wait --attention`."""

from agentcore_tui.control import describing, replies, requests
from agentcore_tui.model import ENDINGS, Attention
from agentcore_tui.server.requests import reaching
from agentcore_tui.server.requests.context import Context
from agentcore_tui.server.requests.shells import final_screen
from agentcore_tui.shell import AttachedShell, ProgramRequest, Subscriber
from agentcore_tui.shell.waiting import until
from agentcore_tui.terminal import ClipboardWrite
from agentcore_tui.workspace.core import Core


class _Waiter(Subscriber):
    """Hears the bell itself, since a shell that is in view gets no mark for that."""

    def __init__(self, core: Core, shell: AttachedShell) -> None:
        self._core = core
        self._shell = shell
        self._has_rung = False

    def requested(self, request: ProgramRequest) -> None:
        self._has_rung |= not isinstance(request, ClipboardWrite)

    @property
    def outcome(self) -> replies.Awaited | None:
        """What there is to report. A mark from before the last keys may have been dealt with."""
        shell, questions = self._shell, self._core.questions
        if shell.state.exit:
            return replies.Awaited(Attention.FINISHED)
        marks = self._core.shells.marks_of(shell)
        if marks.question:
            is_sure = questions.has_looked_since_keys(shell) and questions.is_still_asked(shell)
            return replies.Awaited(Attention.CALLED, marks.question.text) if is_sure else None
        mark = marks.attention if marks.since >= questions.watch_of(shell).typed_at else None
        if self._has_rung or mark is Attention.CALLED:
            return replies.Awaited(Attention.CALLED)
        if shell.is_at_prompt or mark in ENDINGS:
            return replies.Awaited(Attention.FINISHED)
        return None


async def await_attention(context: Context, request: requests.AwaitAttention) -> None:
    workspace, key = context.workspace, describing.shell_key(request.shell)
    ended = final_screen(workspace, key)
    if ended and (ended.state.exit or workspace.shells.marks_of(ended).attention in ENDINGS):
        context.call.send(replies.Awaited(Attention.FINISHED))
        return
    async with reaching.connected(workspace, key) as shell:
        context.call.resume = lambda: request
        waiter = _Waiter(workspace.core, shell)
        unsubscribe = shell.subscribe(waiter)
        try:
            await until(shell, lambda: not shell.phase.is_active or bool(waiter.outcome), None)
        finally:
            unsubscribe()
        if not (outcome := waiter.outcome):
            await context.outlast_restart()
            raise reaching.not_connected(shell, workspace.roster)
        context.call.send(outcome)
