"""Prefix V, with a real clipboard on an X server of the test's own."""

import contextlib
import io
import os
import random
import re
import signal
import subprocess
from pathlib import Path

import pytest
from PIL import Image

from agentcore_tui.api import clipboard_image
from agentcore_tui.errors import UserError
from tests.support.desk import transcript
from tests.support.programs import needs
from tests.support.terminal import PREFIX
from tests.support.waiting import until

pytestmark = needs("Xvfb", "xclip")
PATH = re.compile(r"/\S+/clipboard-[0-9a-f]{8}\.png")
# Noise, so that the PNG takes several pieces.
PICTURE = Image.frombytes("RGB", (600, 400), random.Random(0).randbytes(600 * 400 * 3))


class Clipboard:
    def __init__(self, display, stack):
        self.display = display
        self._stack = stack

    async def hold(self, data, kind):
        command = ["xclip", "-display", self.display, "-selection", "clipboard"]
        owner = subprocess.Popen(
            [*command, "-quiet", "-t", kind], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self._stack.enter_context(owner)
        self._stack.callback(owner.kill)
        owner.stdin.write(data)
        owner.stdin.close()
        asking = [*command, "-o", "-t", "TARGETS"]
        await until(lambda: kind.encode() in subprocess.run(asking, capture_output=True).stdout)
        return owner

    async def hold_picture(self):
        PICTURE.save(png := io.BytesIO(), "PNG")
        return await self.hold(png.getvalue(), "image/png")


@pytest.fixture
def clipboard():
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "8x8x8"]
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(server.terminate)
        yield Clipboard(f":{server.stdout.readline().strip()}", stack)


def take_picture(path):
    """Check the file in the VM, and remove it, since the local VM's /tmp is this computer's."""
    path = Path(path)
    with Image.open(path) as arrived:
        assert (arrived.format, arrived.tobytes()) == ("PNG", PICTURE.tobytes())
    assert path.stat().st_mode & 0o077 == 0
    path.unlink()


async def test_the_windows_own_clipboard_is_uploaded_and_its_path_typed(
    service, network, launch, clipboard, tmp_path, home, monkeypatch
):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    first = launch("open", "support_agent")  # So the server has no display either.
    await first.shows("~ $")
    first.type(PREFIX + "V")
    await first.says("This window has no desktop")

    app = launch(size=(240, 24), env={"DISPLAY": clipboard.display})
    await app.shows("~ $")
    app.type(PREFIX + "V")
    await app.says("The clipboard holds no image.")
    await clipboard.hold_picture()
    for count in (1, 2):
        app.type(PREFIX + "V")
        await until(lambda n=count: len(set(PATH.findall(app.text))) == n, lambda: app.text)
    for path in set(PATH.findall(app.text)):
        take_picture(path)
    files = [path for it in (home, temporary) for path in it.rglob("*") if path.is_file()]
    assert not [path for path in files if b"\x89PNG" in path.read_bytes()]
    assert "type the path" not in app.text


async def test_the_path_goes_to_the_tab_that_asked(new_desk, network, clipboard, monkeypatch):
    monkeypatch.setenv("DISPLAY", clipboard.display)
    await clipboard.hold_picture()
    desk = new_desk(size=(240, 24))
    first = await desk.open()
    second = await desk.new_shell()
    await desk.burst(f"{PREFIX}V{PREFIX}1")
    take_picture((await until(lambda: PATH.search(transcript(second)), lambda: desk.text))[0])
    assert desk.tab is first and "clipboard" not in transcript(first)


async def test_text_a_missing_program_and_a_hung_owner_are_explained(clipboard, monkeypatch):
    monkeypatch.setenv("DISPLAY", clipboard.display)
    owner = await clipboard.hold(b"a password", "UTF8_STRING")
    with pytest.raises(UserError, match=r"^The clipboard holds no image\.$"):
        clipboard_image.read()
    with monkeypatch.context() as patch, pytest.raises(UserError, match="install xclip"):
        patch.setenv("PATH", os.devnull)
        clipboard_image.read()
    owner.send_signal(signal.SIGSTOP)
    monkeypatch.setattr(clipboard_image, "_READ_SECONDS", 1)
    with pytest.raises(UserError, match="did not answer"):
        clipboard_image.read()
