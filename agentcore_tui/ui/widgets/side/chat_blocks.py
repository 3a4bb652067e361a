"""A conversation as blocks."""

from collections.abc import Iterator

from agentcore_tui.control.agent_replies import AgentEvent
from agentcore_tui.control.agent_words import token_counts
from agentcore_tui.ui import badges
from agentcore_tui.ui.widgets.side import markdown
from agentcore_tui.ui.widgets.side.blocks import Block, Fold, Prompt, Prose, Remark, tool_block
from agentcore_tui.workspace.chats import Chat

_DROPPED = Remark("dropped", "Older messages have been dropped here, to save memory.")
_LONGEST_SUMMARY = 300


class ChatBlocks:
    """Keeps the blocks of what has not changed, and so their layout."""

    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._made: dict[int, tuple[AgentEvent, AgentEvent | None, list[Block]]] = {}

    def current(self) -> list[Block]:
        chat, earlier, self._made = self._chat, self._made, {}
        blocks: list[Block] = [_DROPPED] if chat.dropped else []
        results, usages = _results_by_call(chat), list[AgentEvent]()
        for number, event in enumerate(chat.events, chat.dropped):
            made, result = earlier.get(number), results.get(number)
            if not (made and made[0] is event and made[1] is result):
                fresh = _blocks_of(number, event, result, usages, has_gap=bool(blocks))
                made = event, result, _reusing(made[2] if made else [], list(fresh))
            self._made[number] = made
            blocks += made[2]
            if event.kind in ("usage", "end"):
                usages = [*usages, event] if event.kind == "usage" else []
        return blocks


def _results_by_call(chat: Chat) -> dict[int, AgentEvent]:
    """Pair each result with the latest call that has its id. One with no call stands for itself."""
    calls: dict[str | None, int] = {}
    results = {}
    for number, event in enumerate(chat.events, chat.dropped):
        if event.kind == "tool":
            calls[event.tool_id] = number
        elif event.kind == "tool_result":
            results[calls.pop(event.tool_id, number)] = event
    return results


def _reusing(old: list[Block], new: list[Block]) -> list[Block]:
    same = {it.key: it for it in old if isinstance(it, Prose)}
    return [kept if (kept := same.get(it.key)) and kept.text == it.text else it for it in new]


def _blocks_of(
    number: int,
    event: AgentEvent,
    result: AgentEvent | None,
    usages: list[AgentEvent],
    *,
    has_gap: bool,
) -> Iterator[Block]:
    match event.kind:
        case "prompt":
            yield Prompt(number, event.text, has_gap)
        case "text":
            for index, text in enumerate(markdown.paragraphs(event.text)):
                for part, piece in enumerate(markdown.pieces(text)):
                    yield Prose((number, index, part), piece, has_gap=not part, goes_on=bool(part))
        case "data":
            yield Block(number, event.text)
        case "reasoning":
            yield Fold(number, event.text, name="thinking", summary=event.text[:_LONGEST_SUMMARY])
        case "tool":
            yield tool_block(number, event, result)
        case "tool_result" if result:
            yield tool_block(number, event.replaced(text=""), result)
        case "hook":
            style = "$warning" if event.failed else "$muted"
            yield Remark(number, f"hook {event.name}  {event.text}", style=style)
        case "end":
            yield from _ending(number, event, usages)


def _ending(number: int, end: AgentEvent, usages: list[AgentEvent]) -> Iterator[Block]:
    if end.reason == "tool_use":
        yield Remark(number, end.text, glyph=badges.ATTENTION, style="$warning")
    elif end.failed:
        yield Remark(number, end.text, glyph=badges.FAILED, style="$error")
    if usages:
        yield Remark((number, "tokens"), token_counts(usages))
