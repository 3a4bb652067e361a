"""The installed command on a real PTY."""

import json
import os
import re
from functools import partial

import pytest

from agentcore_tui.control import places
from agentcore_tui.local import TARGET_SECRET
from tests.support.desk import shell_requests
from tests.support.programs import in_tmux, needs
from tests.support.terminal import COMMAND, DOWN, ESCAPE, PREFIX
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("network")


async def test_ten_tabs_outlive_a_detach_and_a_restart(launch, service, cli):
    app = launch(size=(120, 40))
    await app.shows("support_agent", "search_agent", "UPDATING", "123456789012 · us-west-2")
    assert "harness_" not in app.text
    await app.click("support_agent")
    await app.shows("+ new session")
    assert shell_requests(service) == 0
    await app.click("+ new session")
    for number in range(1, 11):
        app.type((PREFIX + "c") * (number > 1) + f"{PREFIX}rtab{number}.\r")
        await app.runs(f"mine=value-$(({number})); echo set-$mine", f"set-value-{number}")
    app.type(PREFIX + "c")
    await app.says("allows 10 attached shells")
    assert shell_requests(service) == 11  # One is the trial of what a replay holds.
    for keys, number in (("3", 3), ("n", 4), ("p", 3), ("0", 10), ("l", 3)):
        await app.runs(f"{PREFIX}{keys}clear; echo {keys}-$mine", f"{keys}-value-{number}")

    await app.runs(f"{PREFIX}decho neighbour-$mine", "neighbour-value-4")
    await app.shows("○ tab3.", "10/20")
    await app.runs(f"{PREFIX}s\recho back-$mine", "back-value-3")
    assert "l-value-3" in app.text

    app.type(PREFIX + "q")
    assert await app.exit_status() == 0
    assert "agentcore-tui attach tab7." in app.text
    assert "15 minutes" in app.text
    listed = json.loads((await cli("ls", "--json")).stdout)
    assert [shell["state"] for shell in listed] == ["detached"] * 10

    app = launch(size=(120, 40))
    await app.shows("Reattach 10 shells")
    assert shell_requests(service) == 12
    await app.click("tab7.")
    await app.shows("│~ $")
    await app.runs("echo again-$mine", "again-value-7")
    assert [service.count(kind) for kind in ("killed", "shell_started", "violation")] == [0, 10, 0]


@needs("vim")
async def test_vim_saves_a_file_and_the_earlier_screen_comes_back(launch, service):
    app = launch("open", "support_agent")
    await app.runs("echo earlier-$((1))", "earlier-1")
    await app.runs("vim -u NONE -N note.txt", "[New]")
    assert "earlier-1" not in app.text
    # In steps, so that vim has had the answers to its queries before it quits.
    for keys, shown in (("iwritten", "written"), (" in", "written in")):
        app.type(keys)
        await app.shows(shown)
    app.type(f" vim{ESCAPE}:wq\r")
    await app.shows("earlier-1")
    await app.runs("tr a-z A-Z < note.txt", "WRITTEN IN VIM")


@needs("vim")
async def test_a_full_screen_program_is_made_to_repaint_after_a_restart(launch, service):
    ids = "--session-id", "s" * 33, "--shell-id", "editor"
    app = launch("open", service.arn("support_agent"), *ids)
    await app.runs("vim -u NONE -N note.txt", "[New]")
    await app.runs("istill here", "still here")
    app.type(PREFIX + "q")
    await app.exit_status()
    await launch("open", service.arn("support_agent"), *ids).shows("still here", "Same shell")


async def test_the_size_matches_the_pane_and_only_the_window_or_z_changes_it(launch, service):
    app = launch("open", service.arn("search_agent"), size=(120, 30))
    await app.runs("stty size", "26 92")
    await app.runs("trap 'n=$((n+1))' WINCH; echo x$((6*7))", "x42")
    for keys, shown in (("", "Detach this shell"), ("s", "Esc back"), ("h", "Every key goes")):
        app.type(PREFIX + keys)
        await app.shows(shown)
        app.type(ESCAPE)
        await app.no_longer_shows(shown)
    await app.runs("echo resized:${n:-0}", "resized:0")
    await app.runs(PREFIX + "zstty size", "26 120")
    app.resize(90, 20)
    await until(lambda: app.lines[-1].endswith("menu") and len(app.lines[-1]) == 89)
    await app.runs("stty size", "16 90")


async def test_a_tiny_window_does_no_harm(launch, service):
    app = launch("open", service.arn("support_agent"), size=(3, 2))
    await until(lambda: service.count("attached"))
    for size in ((1, 1), (20, 5), (2, 40), (300, 3)):
        app.resize(*size)
        for keys in ("h", " ", "i", "x", "r", "s", "v"):
            app.type(f"{PREFIX}{keys}{DOWN}")
            written = len(app.received)
            app.click_at(0, 0)
            app.type("\x03")
        await until(lambda written=written: len(app.received) > written)
    app.resize(120, 30)
    await until(lambda: app.lines[-1].endswith("menu"), lambda: app.text)
    await app.shows("HARNESSES")
    await app.runs(f"{PREFIX}1clear; echo x$((6*7))", "x42")


async def test_nothing_secret_reaches_the_disk_or_the_log(launch, service, home, tmp_path):
    key, secret, token = service.issue_credentials()
    os.environ.update(AWS_ACCESS_KEY_ID=key, AWS_SECRET_ACCESS_KEY=secret, AWS_SESSION_TOKEN=token)
    os.environ["AGENTCORE_TUI_BEARER_TOKEN"] = service.bearer_token
    for arguments in (["support_agent", "--auth", "presigned"], ["partner_agent"]):
        app = launch("--log-file", home / "log", "open", *arguments)
        await app.runs("mkdir in-secret; cd in-secret", "1 ~/in-secret")
        await app.runs(
            r"run-secret() { printf '\e]2;title-%s\atext-%s' secret secret; read; }", "}"
        )
        await app.runs("run-secret", "text-secret")
        await app.shows("1 run-secret")
        app.type(PREFIX + "q")
        await app.exit_status()
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    for private in (secret, token, service.bearer_token, TARGET_SECRET, "-secret", "Signature"):
        assert private.encode() not in stored
    assert re.search(r"connected request=\S+\n.*\n.*ATTACHED", (home / "log").read_text())


async def test_the_demo_touches_nothing_of_the_user_s(launch, service, home, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    app = launch("--demo", env={"AWS_PROFILE": "missing", "TMPDIR": str(scratch)})
    await app.shows("shells run on this computer", "○ clock", "○ notes", "3/20")
    await app.runs("echo x$((6*7))", "x42")
    await app.click("○ notes")
    await app.runs("echo $note | tr a-z A-Z", "SET BEFORE THE DETACH")
    app.type(PREFIX + "q")
    assert await app.exit_status() == 0
    assert app.text.strip().startswith("The demo is over"), app.text
    assert not places.state_folder().exists()
    assert (list(scratch.iterdir()), service.journal) == ([], [])


async def test_serve_gives_everything_that_a_client_needs(launch, served):
    app = launch("open", "partner_agent", env=served)
    await app.runs("echo x$((6*7))", "x42")


@pytest.mark.parametrize(
    ("options", "has", "lacks"),
    [
        ({}, b"38;5;111", b"38;5;25;"),
        ({"light": True}, b"38;5;25;", None),
        ({"env": {"NO_COLOR": "1"}}, b"\x1b[7;", b"8;5;"),
    ],
)
async def test_the_colours_suit_the_terminal(launch, options, has, lacks):
    app = launch(**options | {"env": {"COLORTERM": ""} | options.get("env", {})})
    await app.shows("support_agent")
    assert has in app.received
    assert not lacks or lacks not in app.received


@needs("tmux")
async def test_inside_tmux(service, tmp_path):
    tmux = partial(in_tmux, tmp_path)
    tmux("new", "-d", "-x80", "-y24", f"{COMMAND} open {service.arn('support_agent')}")
    try:
        await until(lambda: "~ $" in tmux("capture-pane", "-p"))
        tmux("send-keys", "F12", "c", r"printf '\346\274\242|%s\n' x$((6*7))", "Enter")
        await until(lambda: "\n漢|x42" in tmux("capture-pane", "-p"))
        await until(lambda: "│ 2 ~ " in tmux("capture-pane", "-p"))
    finally:
        tmux("kill-server")
