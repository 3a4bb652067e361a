"""Keys typed into the sidebar's filter or a secret's prompt stay there."""

import pytest

from tests.support.desk import shell_requests
from tests.support.terminal import DOWN, LEFT


@pytest.mark.parametrize(
    ("key", "text"),
    [
        *((key, "cxy") for key in ("\x15", "\x17", "\x1b\x7f")),
        *((key, "cxysu") for key in ("\x1bb", "\x01")),
        (LEFT, "scxyu"),
    ],
)
async def test_no_editing_key_ends_the_filter(desk, key, text):
    await desk.open()
    await desk.menu(f"/su{key}cxy")
    await desk.shows(f"\n {text} ", "Type to filter")
    assert "1/20" in desk.text


async def test_enter_on_no_match_opens_nothing(desk, service):
    await desk.open()
    await desk.new_shell()
    await desk.detach()
    await desk.menu(f"/zzz\r{DOWN}\rc")
    await desk.shows("\n zzzc ", "○ ~")
    assert shell_requests(service) == 2


async def test_an_alt_key_does_not_cancel_the_token_prompt(desk, service):
    await desk.shows("partner_agent")
    tab = await desk.request("partner_agent")
    await desk.shows("Bearer token")
    await desk.burst(f"{service.bearer_token[:5]}\x1bb\x05{service.bearer_token[5:]}\r")
    await desk.at_prompt(tab)
