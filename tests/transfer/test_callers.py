"""The server copies as its caller would, and goes on when a window has gone."""

import re
import shutil
import signal
import stat
from pathlib import Path

import pytest

from tests.support.servers import server_pid
from tests.support.terminal import COMMAND, PREFIX
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("network")
IDS = "s" * 33, "build"
NAMED = "support_agent", "--session-id", IDS[0], "--shell-id", IDS[1]


def home_in(service):
    return Path(f"/proc/{service.shell(*IDS).pid}/cwd").resolve()


@pytest.fixture
def launch_in(launch, tmp_path):
    """Starts the command with a umask, in a folder that is named after it."""

    def start(umask, *arguments):
        (tmp_path / umask).mkdir(exist_ok=True)
        command = "sh", "-c", f'umask {umask}; exec "$0" "$@"', COMMAND
        return launch(*arguments, command=command, cwd=tmp_path / umask)

    return start


@pytest.fixture
async def vm_home(launch_in, cli, service):
    """That of a session called dev, whose server an `attach` with the umask 077 has started."""
    starter = launch_in("077", "attach", *NAMED)
    await starter.shows("~ $")
    assert (await cli("rename", IDS[0], "dev")).returncode == 0
    folder = home_in(service)
    (folder / "tree").mkdir()
    (folder / "tree/file").write_text("remote")
    (folder / "tree").chmod(0o777)
    (folder / "tree/file").chmod(0o666)
    server = server_pid()
    yield folder
    assert server_pid() == server


def modes(folder):
    return {path.name: stat.S_IMODE(path.stat().st_mode) for path in folder.rglob("*")}


async def test_cp_uses_its_callers_folder_and_umask(vm_home, launch_in, tmp_path):
    for umask in ("002", "027"):
        assert await launch_in(umask, "cp", "-r", "dev:tree", ".").exit_status() == 0
    assert modes(tmp_path / "002") == {"tree": 0o775, "file": 0o664}
    assert modes(tmp_path / "027") == {"tree": 0o750, "file": 0o640}
    assert modes(tmp_path / "077") == {}
    (tmp_path / "002/note").write_text("local")
    assert await launch_in("002", "cp", "note", "dev:").exit_status() == 0
    assert (vm_home / "note").read_text() == "local"


async def test_a_window_copies_and_saves_in_its_own_folder(vm_home, launch_in, tmp_path):
    window = launch_in("002", "open", "dev")
    await window.runs("echo x$((6*7))", "x42")
    window.type(PREFIX + "Dtree\r\r")
    await window.says("Downloaded")
    window.type(PREFIX + "Ssaved\r")
    await until((tmp_path / "002/saved").exists)
    assert "x42" in (tmp_path / "002/saved").read_text()
    window.type(PREFIX + "Usaved\r\r")
    await window.says("Uploaded saved")
    assert "x42" in (vm_home / "saved").read_text()
    # Scrollback may hold secrets, so it is private whatever the umask.
    assert modes(tmp_path / "002") == {"tree": 0o775, "file": 0o664, "saved": 0o600}
    assert modes(tmp_path / "077") == {}


async def leave(window, ending):
    if ending:
        window.process.send_signal(ending)
    else:
        window.type(PREFIX + "q")
    await window.exit_status()


@pytest.mark.parametrize("ending", [None, signal.SIGKILL])
async def test_a_copy_outlives_its_window(launch, service, vm_programs, here, tmp_path, ending):
    (here / "f").write_bytes(content := bytes(range(256)) * 1000)
    window = launch("open", *NAMED, cwd=here)
    await window.shows("~ $")
    target = home_in(service) / "f"
    gate, bash = tmp_path / "gate", shutil.which("bash")
    vm_programs({"bash": f'until [ -e {gate} ]; do sleep .02; done; exec {bash} "$@"'})
    window.type(PREFIX + "Uf\r\r")
    await window.shows("↑ f")
    await leave(window, ending)
    assert not target.exists()
    gate.touch()
    await until(target.exists)
    assert target.read_bytes() == content


@pytest.mark.parametrize("ending", [None, signal.SIGKILL])
async def test_a_forward_outlives_its_window(launch, port, greeting_at, ending):
    window = launch("open", "support_agent", size=(200, 30))
    await window.shows("~ $")
    window.type(f"{PREFIX}L0:{port}\r")
    local = (await until(lambda: re.search(rf":(\d+)→{port}", window.text), lambda: window.text))[1]
    await leave(window, ending)
    assert await greeting_at(int(local)) == b"hello"
