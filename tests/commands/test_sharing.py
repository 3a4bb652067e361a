"""One shell in several `attach`es and a window at once."""

import pytest

from tests.support.terminal import PREFIX
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("network")
NAMED = "support_agent", "--session-id", "s" * 33, "--shell-id", "build"
# At each line in the pipe, it asks where the cursor is. It records all that it is sent.
ASKER = (
    r"stty raw -echo; (while read n; do printf '\e[6nasked%s\r\n' $n; done <> {pipe} &); "
    "echo on$((1)); exec cat > {heard}"
)


@pytest.fixture
async def views(launch):
    """Two `attach`es and a window, each of its own size."""
    first = launch("attach", *NAMED, size=(100, 30))
    await first.runs("echo x$((6*7))", "x42")
    others = launch("attach", "build", size=(90, 20)), launch("open", *NAMED, size=(140, 40))
    for view in others:
        await view.shows("x42")
    return first, *others


async def test_all_show_the_shell_and_the_one_typed_into_sets_its_size(views, service):
    first, second, window = views
    for view, size in ((first, "30 100"), (second, "20 90"), (window, "3. 1..")):
        name = f"view{views.index(view)}"
        view.type(f"until [[ $(stty size) =~ {size.replace(' ', '.')} ]]; do :; done; ")
        view.type(f"echo {name}-$((1))\r")
        for each in views:
            await each.shows(f"{name}-1")
    first.type(PREFIX)
    assert await first.exit_status() == 0
    await second.runs("echo still$((1))", "still1")
    await window.shows("still1")
    assert service.count("shell_started") == 1


async def test_a_query_is_answered_once_whichever_view_has_the_keys(views, tmp_path):
    first, second, window = views
    pipe, heard = tmp_path / "pipe", tmp_path / "heard"
    heard.touch()
    await first.runs(f"mkfifo {pipe}; {ASKER.format(pipe=pipe, heard=heard)}", "on1")

    async def answers(number, watching):
        """A key that is typed behind a terminal's answer arrives behind it."""
        before = heard.read_bytes().count(b"R")
        pipe.write_text(f"{number}\n")
        for view in watching:
            await view.shows(f"asked{number}")
        for view in watching:
            await press(view)
        return heard.read_bytes().count(b"R") - before

    async def press(view):
        before = heard.read_bytes().count(b".")
        view.type(".")
        await until(lambda: heard.read_bytes().count(b".") > before)

    for number, view in enumerate(views):
        await press(view)
        assert await answers(number, views) == 1
    await press(first)
    first.type(PREFIX)
    await first.exit_status()
    assert await answers(3, [second, window]) == 1


async def test_a_stalled_terminal_holds_nobody_up_and_is_drawn_again(launch):
    stalling = launch("attach", *NAMED)
    await stalling.runs("echo x$((6*7))", "x42")
    other = launch("attach", "build")
    await other.shows("x42")
    with stalling.stalled():
        await other.runs(r"head -c 2000000 /dev/zero | tr '\0' '\r'; echo over$((1))", "over1")
        assert "over1" not in stalling.text
    await stalling.shows("over1")
    assert b"This terminal stalled, and missed output" in stalling.received
    await stalling.runs("echo again$((1))", "again1")
