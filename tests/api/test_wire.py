"""Messages as bytes, between versions and in any pieces."""

import itertools
import json
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcore_tui.control import replies, requests
from agentcore_tui.control.wire import Decoder, Message, Unknown, WireError, encode

SHELL = requests.ShellId(requests.SessionId("arn", "session"), "shell")
TEXT = st.text(st.characters(exclude_categories=["Cs"]) | st.just("\udcff"))
MESSAGES = st.one_of(
    st.builds(replies.Output, st.binary(), st.sampled_from(["stdout", "stderr"])),
    st.builds(replies.Finished, st.none() | st.integers(), st.none() | TEXT, st.booleans()),
    st.builds(requests.Send, st.just(SHELL), TEXT, st.lists(TEXT)),
    st.builds(requests.Stop, st.lists(st.just(SHELL.session) | TEXT)),
    st.just(replies.Done()),
)


def framed(head, data=b""):
    text = head if isinstance(head, bytes) else json.dumps(head).encode()
    return struct.pack("!II", len(text), len(data)) + text + data


def decoded(data, **options):
    decoder = Decoder(**options)
    decoder.feed(data)
    return list(iter(decoder.take, None))


@given(st.lists(MESSAGES), st.lists(st.integers(0, 400)))
def test_messages_survive_any_chunking(messages, cuts):
    data, decoder, taken = b"".join(map(encode, messages)), Decoder(), []
    edges = [0, *sorted(cuts), None]
    for start, end in itertools.pairwise(edges):
        decoder.feed(data[start:end])
        taken += iter(decoder.take, None)
    assert taken == messages


def test_the_format_is_json_without_defaults_and_then_raw_bytes():
    assert encode(replies.Output(b"\xff\0")) == framed({"type": "Output"}, b"\xff\0")
    assert encode(replies.Finished(0)) == framed({"type": "Finished", "exit_code": 0})


def test_a_client_skips_what_is_new_and_the_server_notices_it():
    new_field = framed({"type": "Prune", "yes": True, "gently": True})
    new_kind = framed({"type": "Teleport", "to": {"type": "Place"}}, b"data")
    assert decoded(new_field + new_kind) == [requests.Prune(yes=True), Unknown("Teleport")]
    assert decoded(new_field, is_strict=True) == [Unknown("Prune")]


def test_the_server_notices_what_is_new_inside_a_request():
    address = {"type": "Address", "target": "dev", "zone": "b"}
    request = framed({"type": "NewShell", "address": address})
    assert [type(message) for message in decoded(request, is_strict=True)] == [Unknown]


@pytest.mark.parametrize("head", [b"{", b"\xff", b"[]", b"7", {"type": "Find"}, {"type": []}])
def test_nonsense_is_refused(head):
    with pytest.raises(WireError):
        decoded(framed(head))


def test_no_two_messages_share_a_name():
    kinds = [kind for kind in Message.__subclasses__() if kind.__module__.startswith("agentcore")]
    assert len({kind.__name__ for kind in kinds}) == len(kinds)


def test_a_hello_does_not_show_its_variables():
    hello = requests.Hello(1, "0", ["AWS_SECRET_ACCESS_KEY=secret"], "/", 0)
    assert "secret" not in f"{hello} {[hello]}"
