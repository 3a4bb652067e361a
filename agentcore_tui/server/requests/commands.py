"""Passing each command's request to the function that answers it."""

from typing import assert_never

from agentcore_tui.control import requests
from agentcore_tui.server.requests import (
    attention,
    diagnosing,
    events,
    executing,
    following,
    new_shell,
    roster,
    sessions,
    shells,
    terminals,
)
from agentcore_tui.server.requests.context import Context


async def answer(context: Context, request: requests.CommandRequest) -> None:
    if isinstance(request, requests.AgentRequest):
        from agentcore_tui.server.requests import agents  # Slow to load.

        await agents.answer(context, request)
        return
    match request:
        case requests.Find():
            roster.find(context, request)
        case requests.Rename():
            await roster.rename(context, request)
        case requests.Forget():
            await roster.forget(context, request)
        case requests.Prune():
            await roster.prune(context, request)
        case requests.Subscribe():
            await events.subscribe(context, request)
        case requests.ListTargets():
            await sessions.list_targets(context)
        case requests.Keep():
            await sessions.keep(context, request)
        case requests.TakeUpKeeping():
            pass  # Offering the login has done it.
        case requests.LetGo():
            await sessions.let_go(context, request)
        case requests.Stop():
            await sessions.stop(context, request)
        case requests.Presign():
            await sessions.presign(context, request)
        case requests.Exec():
            await executing.execute(context, request)
        case _ if isinstance(request, requests.TransferRequest):
            await _transfer(context, request)
        case requests.NewShell():
            await new_shell.answer(context, request)
        case requests.Send():
            await shells.send(context, request)
        case requests.Capture():
            await shells.capture(context, request)
        case requests.AwaitPrompt():
            await shells.await_prompt(context, request)
        case requests.AwaitAttention():
            await attention.await_attention(context, request)
        case requests.Detach():
            await shells.detach(context, request)
        case requests.Kill():
            await shells.kill(context, request)
        case requests.Run() | requests.ResumeRun():
            await following.run(context, request)
        case requests.Follow():
            await following.follow(context, request)
        case requests.Examine():
            await diagnosing.examine(context, request)
        case requests.Probe():
            await diagnosing.probe(context, request)
        case requests.Attach():
            await terminals.attach(context, request)
        case _:
            assert_never(request)


async def _transfer(context: Context, request: requests.TransferRequest) -> None:
    from agentcore_tui.server.requests import (  # Slow to load.
        lasting,
        ssh,
        syncing,
        transfers,
    )

    match request:
        case requests.Copy():
            await transfers.copy_files(context, request)
        case requests.Forward():
            await transfers.forward(context, request)
        case requests.Ssh():
            await ssh.connect(context, request)
        case requests.Sync():
            await syncing.sync(context, request)
        case requests.EndWatch():
            syncing.end_watch(context, request)
        case requests.Carry():
            await lasting.carry(context, request)
        case requests.Extract():
            await lasting.extract(context, request)
        case requests.Resume():
            await lasting.resume(context, request)
        case requests.AskSetUp():
            lasting.describe_set_up(context, request)
        case _:
            assert_never(request)
