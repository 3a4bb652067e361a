"""What a helper carries, whatever the image's start-up files have set."""

import asyncio
import contextlib
import io
import shutil
import sys
from collections import defaultdict
from random import Random

import pytest

from agentcore_tui.model import HelperPurpose
from agentcore_tui.transfer.forwarding import Forwarding
from agentcore_tui.transfer.piping import run_with_input
from agentcore_tui.transfer.ports import Ports
from agentcore_tui.workspace.helpers import launching
from agentcore_tui.workspace.helpers.shared import SharedHelper
from tests.support.waiting import until

DATA = Random(0).randbytes(400_000)
SETTINGS = {
    "time-out": "declare -rx TMOUT=0.001",
    "bash variables": """
        echo 'echo noise; exit' >$BASH_SOURCE.env
        export SECONDS=9999 FUNCNEST=1 POSIXLY_CORRECT=1 BASH_COMPAT=31 IFS=0123456789 \\
            GLOBIGNORE='*' CDPATH=/ BASH_ENV=$BASH_SOURCE.env ENV=$BASH_SOURCE.env TMPDIR=/nowhere
    """,
    "our names": "export tag=1 code=2 lacks=3 text=4 payload=5 frames=6 stages=7 request=8",
    "options": """
        set -aefuCk -o pipefail -o vi +B; shopt -s failglob nocasematch xpg_echo extglob
        export SHELLOPTS BASHOPTS; HISTFILE=~/history; readonly HISTFILE
    """,
    "functions": """
        for name in exec unset trap read printf dd cat; do eval "$name() { echo no; }"; done
        export -f read printf dd cat; alias builtin=false
    """,
    "locale and terminal": """
        export LC_ALL=xx_XX.UTF-8 LANGUAGE=de QUOTING_STYLE=c TZ=Asia/Tokyo
        stty olcuc tostop ixoff min 0 time 1; exec > >(tr a-z A-Z) 3</dev/null 7>&-
    """,
}


async def piped(dev, command, data=b""):
    source, streams = io.BytesIO(data), defaultdict(bytearray)

    async def read():
        return source.read(50_000)

    async def write(name, more):
        streams[name].extend(more)

    result = await run_with_input(dev.workspace, dev.key, command, read, write, None)
    return result.exit_code, streams["stdout"], streams["stderr"]


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.usefixtures("either_helper")
async def test_input_and_files_arrive_exactly(dev, bashrc, here, name):
    bashrc(SETTINGS[name])
    # While the command reads nothing, many pieces of its input wait their turn.
    assert await piped(dev, b"sleep 0.2; cat; exit 3", DATA) == (3, DATA, b"")
    (here / "t").mkdir()
    contents = {"large": DATA, ".small": DATA[:20_000]}
    for file, content in contents.items():
        (here / "t" / file).write_bytes(content)
    reports = await dev.upload("t", ""), await dev.download("t*", "back")
    assert [report.problems for report in reports] == [[], []]
    assert {path.name: path.read_bytes() for path in (here / "back").iterdir()} == contents
    assert [path.name for path in dev.home.iterdir()] == ["t"]


@pytest.mark.usefixtures("either_helper")
async def test_a_command_has_the_shells_environment_without_its_time_out(dev, bashrc):
    bashrc("export tag=1 code=2 LC_ALL=C.UTF-8 TMOUT=5; cd /usr")
    command = b'echo "$tag $code $LC_ALL ${TMOUT-none} $PWD $#"'
    assert await piped(dev, command) == (0, b"1 2 C.UTF-8 none /usr 0\n", b"")


@pytest.mark.usefixtures("either_helper")
async def test_a_command_does_not_inherit_ignored_signals(dev, bashrc):
    bashrc("trap '' HUP PIPE TERM")
    assert await piped(dev, b"yes | head -1; trap -p; kill -HUP $$") == (129, b"y\n", b"")


@pytest.mark.parametrize(
    ("stand_in", "finds_python"),
    [(f'exec {sys.executable} "$@"', True), ("echo Not set up", False)],
)
async def test_a_version_managers_stand_in_for_python(
    dev, bashrc, tmp_path, monkeypatch, stand_in, finds_python
):
    (python := tmp_path / "python3").write_text(f"#!{shutil.which('bash')}\n{stand_in}\n")
    python.chmod(0o755)
    monkeypatch.setattr(launching, "PYTHONS", [str(python)])
    bashrc("echo 'echo noise; exit' >$BASH_SOURCE.env; export BASH_ENV=$BASH_SOURCE.env")
    async with dev.workspace.use_helper(dev.key, HelperPurpose.EXEC) as helper:
        assert isinstance(helper, SharedHelper) is finds_python


async def test_pythons_settings_do_not_reach_the_helper(dev, bashrc, tmp_path, port, greeting_at):
    for name in ("asyncio", "sitecustomize"):
        (tmp_path / f"{name}.py").write_text("print('noise')")
    bashrc(f"cd {tmp_path}; export PYTHONPATH=$PWD PYTHONHOME=/nowhere PYTHONINSPECT=1 TMOUT=0.001")
    with contextlib.closing(Forwarding(dev.workspace, dev.key)) as forwarding:
        running = asyncio.create_task(forwarding.run())
        await until(lambda: forwarding.is_ready.is_set() or (running.done() and running.result()))
        assert await greeting_at(forwarding.add(Ports(0, port)).listen) == b"hello"
        running.cancel()
        await asyncio.wait([running])
