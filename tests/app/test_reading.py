"""Searching as you type, word motions, and what a copy holds, through a real PTY."""

import pytest

from tests.support.terminal import ESCAPE, PREFIX
from tests.support.waiting import until

REGEX = "\x12"


@pytest.fixture
async def app(service, network, launch):
    app = launch("open", "support_agent", size=(100, 24))
    await app.shows("~ $")
    return app


async def test_a_search_follows_the_typing_and_esc_goes_back(app):
    await app.runs(
        "for w in cart car.s carbs; do echo $w$((1)); seq 50; done; echo end$((1))", "end1"
    )
    app.type(f"{PREFIX}fcar")
    await app.shows("carbs1", "regex off")
    app.type("t1")
    await app.shows("\ncart1")
    app.type("\x7f\x7f.s1")
    await app.shows("\ncar.s1", "match 1 of 1")
    app.type(REGEX)
    await app.shows("carbs1", "match 2 of 2", "regex on")
    app.type("(")
    await app.shows("Bad regex")
    app.type(ESCAPE)
    await app.shows("\nend1", "connected")
    await app.runs("echo x$((6*7))", "x42")


async def test_a_runaway_expression_is_given_up(app):
    await app.runs("printf 'a%.0s' {1..60}; echo; echo end$((1))", "end1")
    app.type(f"{PREFIX}f{REGEX}(a+)+b\r")
    await app.shows("takes too long")
    app.type(ESCAPE)
    await app.shows("connected")


async def test_words_are_moved_over_copied_and_pasted(app):
    await app.runs(r"clear; printf 'one two.py 日本 four\n'; echo end$((1))", "end1")
    app.type(f"{PREFIX}fone\rwvEy")
    await until(lambda: app.clipboard == ["two.py"], lambda: app.clipboard)
    app.type(f"{PREFIX}ffour\rbbvbby")
    await until(lambda: app.clipboard[1:] == ["two.p"], lambda: app.clipboard)
    await app.runs(f"echo [{PREFIX}]]$((1))", "[two.p]1")


async def test_a_tab_is_copied_as_a_tab(app):
    await app.runs(r"clear; printf 'all:\n\t\tcc  a\tb\n'; echo end$((1))", "end1")
    assert " " * 16 + "cc  a   b" in app.lines
    app.type(f"{PREFIX}fall:\rVjy")
    await until(lambda: app.clipboard == ["all:\n\t\tcc  a\tb"], lambda: app.clipboard)
