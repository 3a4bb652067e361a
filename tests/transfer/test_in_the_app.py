"""Prefix U, D and L, and links that lead into the VM."""

import socket
from pathlib import Path

import pytest

from agentcore_tui.api import desktop
from agentcore_tui.errors import UserError
from agentcore_tui.transfer.ports import Ports
from agentcore_tui.transfer.typed_paths import local_sources as sources_for
from agentcore_tui.workspace.helpers.pool import IDLE_SECONDS
from tests.support.isolation import present_environment
from tests.support.terminal import PREFIX
from tests.support.waiting import until


def local_sources(text):
    return sources_for(text, present_environment())


def home_of(desk):
    return Path(f"/proc/{desk.service.shell(*desk.ids).pid}/cwd").resolve()


def helpers(desk):
    return [it for it in desk.service.shells(desk.ids[0]) if it.startswith("helper-")]


async def left_idle(desk):
    await desk.shows("⇅ helper", " idle")
    desk.app.state.workspace.clock.advance(IDLE_SECONDS)
    await until(lambda: not helpers(desk))


async def test_a_screenshot_is_uploaded_and_its_path_typed(service, network, launch, here):
    (here / "Screen Shot.png").write_bytes(b"picture")
    terminal = launch("open", "support_agent", cwd=here, size=(80, 24))
    await terminal.shows("~ $")
    await terminal.runs(r"mkdir w; cd w; printf '\e]7;file://vm%s\a' $PWD; echo in$((1))", "in1")
    terminal.type(PREFIX + "UScr\t")
    await terminal.shows("Screen Shot.png", "/w ")
    terminal.type("\r\rcat ")
    await terminal.says("Uploaded", "Ctrl+] T types the path")
    terminal.type(PREFIX + "T")
    await terminal.shows("/w/Screen Shot.png'")
    await terminal.runs("", "picture")


async def test_a_download_completes_paths_in_the_vm(here, desk):
    await desk.open()
    (home_of(desk) / "logs").mkdir()
    for name in ("run-[b]1.log", "run-[b]2.log"):
        (home_of(desk) / "logs" / name).write_text(name)
    await desk.menu("Dlo\t")
    await desk.shows("logs/", "⇅ helper", "copying files")
    await desk.type("\t")
    await desk.shows("run-[b]1.log  run-[b]2.log", "logs/run-[b]")
    await desk.type("2\t")
    await desk.shows("logs/run-[b]2.log")
    await desk.type("\r\r")
    await desk.says("Downloaded run-[b]2.log (1 file, 12 bytes).")
    assert [path.name for path in here.iterdir()] == ["run-[b]2.log"]

    await desk.menu("Dlgs\r\r")
    await desk.says("lgs: No such file or directory.")
    await desk.menu("D\x1b[F\x7f\x7f\t")
    await desk.shows("logs/", "⇅ helper")
    await desk.escape()
    await left_idle(desk)
    await desk.shows("1/20")


async def test_a_copy_runs_in_the_background_and_can_be_cancelled(here, desk):
    await desk.open()
    with (here / "big").open("wb") as file:
        file.truncate(2**30)
    await desk.menu("Unone\r\r")
    await desk.shows("There is no 'none' here")
    await desk.type("\x15big\r\r")
    await desk.shows("↑ big", "% of 1024.0 MB", "Ctrl+] C cancel")
    await desk.runs("echo typed$((1))", "typed1")
    await desk.menu("C")
    await desk.says("Cancelled copying big.")
    assert list(home_of(desk).iterdir()) == []


async def test_forwards_are_added_shown_and_removed(desk, port, greeting_at):
    await desk.open()
    await desk.menu(f"L{port}\r")
    await desk.says(f"Port {port} on this computer is in use.")
    await desk.type(f"\x150:{port}\r")
    (ports,) = desk.app.state.jobs.forwardings[desk.tab.key.session].ports
    assert await greeting_at(ports.listen) == b"hello"
    desk.app.state.messages.dismiss()
    await desk.shows(f":{ports.listen}→{port} forwarded", "forwarding")
    await desk.menu("L1")
    await left_idle(desk)
    with pytest.raises(ConnectionRefusedError), socket.socket() as client:
        client.connect(("127.0.0.1", ports.listen))


async def test_the_tenth_forward_is_stopped_by_the_key_0(desk):
    key = (await desk.open()).key.session
    await desk.menu("L")
    await desk.says("Forward a port")
    await desk.type("0:8001\r")
    forwarding = await until(lambda: desk.app.state.jobs.forwardings.get(key))
    for port in range(8002, 8012):
        forwarding.add(Ports(0, port))
    tenth = list(forwarding.ports)[9]
    await desk.menu("L0")
    assert (len(forwarding.ports), tenth in forwarding.ports) == (10, False)


async def test_a_link_to_the_vms_loopback_is_forwarded_and_not_just_opened(
    desk, port, greeting_at, monkeypatch
):
    opened = []
    monkeypatch.setattr(desktop, "open_in_browser", opened.append)
    await desk.open()
    await desk.runs(f"echo http://127.0.0.1:$(({port}))/app", f":{port}/app")
    await desk.menu("u\r")
    await desk.says(f"It leads to port {port} inside the VM.")
    await desk.type("o")
    (ports,) = desk.app.state.jobs.forwardings[desk.tab.key.session].ports
    assert (opened, ports.listen != port) == ([f"http://127.0.0.1:{ports.listen}/app"], True)
    assert await greeting_at(ports.listen) == b"hello"
    session_id = desk.ids[0]
    await desk.quit()
    assert len(desk.service.shells(session_id)) == 1


def test_paths_as_they_are_typed_or_dropped(here, home):
    for path in (here / "a b.png", here / "c.png", here / "it's", home / "h"):
        path.touch()
    for text in ["a b.png", " 'a b.png' ", "a\\ b.png ", "“a b.png”"]:
        assert local_sources(text) == ["a b.png"]
    assert local_sources("*.png") == local_sources("a\\ b.png c.png") == ["a b.png", "c.png"]
    assert local_sources(f"file://{here}/a%20b.png") == [f"{here}/a b.png"]
    assert local_sources("it's") + local_sources("~/h") == ["it's", f"{home}/h"]
    with pytest.raises(UserError, match=r"There is no 'c\.png d'"):
        local_sources("c.png d")
