"""How a call of an inline function is shown, before and after its result."""

import pytest

from agentcore_tui import errors
from agentcore_tui.ui import badges
from agentcore_tui.ui.widgets.side.blocks import Fold
from agentcore_tui.ui.widgets.side.chat_blocks import ChatBlocks


async def test_a_call_is_pending_until_the_agent_has_its_result(core, dev, service):
    def marks():
        return [each.mark[0] for each in blocks.current() if isinstance(each, Fold)]

    with pytest.raises(errors.AgentStoppedError):
        await dev.ask("play inline_function")
    (chat,) = core.chats.all
    blocks, results = ChatBlocks(chat), {chat.awaited_tool.tool_id: "approved"}
    service.denied = {"InvokeHarness"}
    with pytest.raises(errors.AccessDeniedError):
        await dev.ask(tool_results=results)
    assert marks() == [badges.QUIET]
    service.denied = set()
    await dev.ask(tool_results=results)
    assert marks() == [badges.FINISHED]
