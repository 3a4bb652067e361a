"""The parts that turn bytes into events and events into rows, with no service."""

import json

import pytest

from agentcore_tui.agent.endings import without_secrets
from agentcore_tui.agent.runtime_reader import RuntimeReader
from agentcore_tui.control.agent_replies import AgentEvent
from agentcore_tui.model import SessionKey
from agentcore_tui.ui.widgets.side import markdown
from agentcore_tui.ui.widgets.side.blocks import Fold, Prose
from agentcore_tui.ui.widgets.side.chat_blocks import ChatBlocks
from agentcore_tui.ui.widgets.side.document import Document, Place, Query
from agentcore_tui.workspace.chats import Chat


def read(content_type, data, size):
    reader = RuntimeReader(content_type)
    pieces = [data[at : at + size] for at in range(0, len(data), size)]
    events = [event for piece in pieces for event in reader.feed(piece)] + [*reader.flush()]
    return [(event.kind, event.text) for event in events], reader.end


@pytest.mark.parametrize("size", [1, 2, 7, 1000])
def test_an_event_stream_reads_the_same_however_it_is_cut(size):
    delta = json.dumps({"event": {"contentBlockDelta": {"delta": {"text": "model"}}}})
    stream = f': ping\r\n\r\ndata: "né"\r\n\r\nevent: x\ndata: a\r\ndata: b\n\ndata: {delta}\n\n'
    events, end = read("text/event-stream; charset=utf-8", f"{stream}data:[1]".encode(), size)
    assert events == [("text", "né"), ("data", "a\nb"), ("text", "model"), ("data", "[1]")]
    assert not end.failed


def test_a_model_s_limit_inside_a_runtime_s_stream_is_a_failure():
    stop = b'data: {"event": {"messageStop": {"stopReason": "max_tokens"}}}\n\n'
    assert read("text/event-stream", stop, 9)[1].reason == "max_tokens"


def test_other_replies_are_shown_as_they_are():
    assert read("application/json", b'"just text"', 3)[0] == [("text", "just text")]
    assert read("application/json", b"{broken", 3)[0] == [("data", "{broken")]
    assert read("", b"a\xff", 9)[0] == [("text", "a\ufffd")]


def test_secrets_are_hidden_and_names_are_not():
    secret = "A1b2C3d4" * 3
    for text in f"Bearer {secret}", f"?X-Amz-Security-Token={secret}&", f"pull {secret * 4}":
        assert secret not in without_secrets(text)
    harmless = "The bearer token of arn:aws:bedrock-agentcore:us-west-2:1:harness/a_agent-a2147a46"
    assert without_secrets(harmless) == harmless


def test_paragraphs_keep_a_fence_and_a_list_s_item_whole():
    fence, item = "````\na\n\n```\n\nb\n````", "1. one\n\n   more"
    parts = list(markdown.paragraphs(f"\nfirst\n\n{fence}\n\n\n{item}\n\n2. two"))
    assert parts == ["first", fence, item, "2. two"]


def test_a_table_too_wide_for_columns_loses_nothing():
    table = "| Folder | Size |\n|---|---|\n| /var/cache/packages | 9.1 GB |"
    rows = [row.plain for row in markdown.rows_of(table, 22)]
    assert max(map(len, rows)) <= 22
    assert " ".join(" ".join(rows).split()) == "• Folder: /var/cache/packages Size: 9.1 GB"


def test_a_search_crosses_rows_and_markup_opens_a_fold_and_goes_round():
    document = Document()
    document.width, prose = 12, Prose(1, "The disk is **nearly** full")
    document.blocks = [prose, Fold(2, "it is nearly so", name="tool"), Fold(3, "no", name="tool")]
    query = Query("is nearly")
    assert (found := document.find(query, Place(2, 9), -1)) == Place(1, 1)
    assert document.opened == {2}
    assert document.find(query, Place(0, 1), 1) == found
    assert document.find(query, Place(2, 0), 1) == Place(0, 0)
    assert document.find(Query("Is nearly"), found, -1) is None


def test_a_long_conversation_drops_its_oldest_and_a_new_word_redoes_one_paragraph():
    chat = Chat(SessionKey(None, "s"))
    for _ in range(5):
        chat.add(AgentEvent("prompt", "x" * 1_000_000))
    chat.add(AgentEvent("text", "one\n\ntwo"))
    blocks = ChatBlocks(chat)
    before = blocks.current()
    chat.add(AgentEvent("text", " more"))
    after = blocks.current()
    assert (chat.dropped, "dropped" in after[0].text) == (2, True)
    assert (after[:-1], after[-1].text) == (before[:-1], "two more")
