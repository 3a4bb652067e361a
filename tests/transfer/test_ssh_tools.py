"""The tools that people bring, over ssh, with the connection cut under them."""

import asyncio
import contextlib
import os
import re
import shutil
import sys
from pathlib import Path
from random import Random

import asyncssh
import pytest

from tests.support.programs import needs
from tests.support.waiting import until
from tests.transfer.test_copying import picture, plant

pytestmark = needs("ssh")
DATA = Random(0).randbytes(3_000_000)
# The steps of Remote-SSH's own script, as its logs show them.
INSTALL = """echo "id: running"; uname -sm
mkdir -p ~/.vscode-server; cd ~/.vscode-server; exec 9>lock; flock 9
if [ ! -e server.py ]; then
    echo "id:trigger_server_download"
    until [ -e cli.tar.gz.done ]; do sleep 0.05; done
    tar xf cli.tar.gz
    nohup python3 -u server.py >log 2>&1 </dev/null 9>&- &
    until grep -q . log; do sleep 0.05; done
fi
exec 9>&-; echo "listeningOn==$(cat log)=="; echo "id: end"
while true; do sleep 180; echo -n ' '; done
"""
SERVER = """import socket
server = socket.create_server(("127.0.0.1", 0)); print(server.getsockname()[1])
while True:
    with server.accept()[0] as client: client.sendall(client.recv(99).upper())
"""


@pytest.fixture
def cutting(dev, service, network):
    """Cuts the helper's connection whenever another `every` bytes have crossed it."""

    def carried():
        shells = [service.shell(dev.key.session_id, each) for each in dev.helpers]
        return sum(shell.bytes_received + shell.bytes_produced for shell in shells)

    @contextlib.asynccontextmanager
    async def cut(every, most=2):
        cuts = []

        async def keep_cutting():
            while len(cuts) < most:
                await until(lambda: carried() > (cuts or [0])[-1] + every)
                network.reset("helper-")
                cuts.append(carried())

        task = asyncio.create_task(keep_cutting())
        yield
        task.cancel()
        assert cuts

    return cut


async def succeeds(sh, line, given=b""):
    status, output, errors = await sh(line, given)
    assert status == 0, output + errors
    return output.decode()


async def test_scp(sh, dev, here, cutting):
    (here / "t/sub").mkdir(parents=True)
    for name, content in {"big": DATA, "sub/two words": b"x", "empty": b""}.items():
        (here / "t" / name).write_bytes(content)
    for path in (here / "t").rglob("*"):
        os.utime(path, (1_500_000_000,) * 2)
    async with cutting(2_000_000):
        await succeeds(sh, "scp -rp t dev.agentcore:~/; scp -rp dev.agentcore:t back")
    assert picture(dev.home / "t") == picture(here / "back") == picture(here / "t")
    assert b"No such file" in (await sh("scp dev.agentcore:none ."))[2]


async def test_sftp(sh, dev, here, cutting):
    (here / "f").write_bytes(DATA)
    (here / "part").write_bytes(DATA[:1000])
    batch = """mkdir d\ncd d\nput -f f\nrename f g\nchmod 600 g\nln g hard\nln -s g soft
    reget g part\nls -l\ndf\nrm hard\n-rmdir ../d\npwd"""
    async with cutting(2_000_000):
        printed = await succeeds(sh, "sftp -b - dev.agentcore", batch.encode())
    assert re.search(r"-rw------- +2 \S+ +\S+ +3000000 .* g\n", printed), printed
    assert f"directory: {dev.home}/d" in printed
    assert sorted(picture(dev.home / "d")) == ["g", "soft"]
    assert (dev.home / "d/soft").read_bytes() == (here / "part").read_bytes() == DATA


async def test_what_sshfs_asks_of_sftp(sh, dev):
    hello, unknown = b"\0\0\0\5\1\0\0\0\3", b"\0\0\0\5\x63\0\0\0\7"
    replies = (await sh("ssh -s dev.agentcore sftp", hello + unknown))[1]
    assert replies.endswith(b"\x65\0\0\0\7\0\0\0\x08\0\0\0\x15Operation unsupported\0\0\0\0")
    proxy = await succeeds(sh, "ssh -G dev.agentcore | sed -n 's/^proxycommand //p'")
    options = {"proxy_command": proxy.strip().replace("%h", "dev"), "known_hosts": None}
    async with (
        asyncssh.connect("dev", config=None, client_keys=None, **options) as connection,
        connection.start_sftp_client() as sftp,
    ):
        async with sftp.open("f", "x+b") as file:
            await file.write(b"0123456789", 5)
            await file.truncate(8)
            assert (await file.read(99, 0), (await file.stat()).size) == (bytes(5) + b"012", 8)
        async with sftp.open("f", "ab") as file:
            await file.write(b"!")
        (dev.home / "old").touch()
        with pytest.raises(asyncssh.SFTPFailure):
            await sftp.rename("f", "old")
        await sftp.posix_rename("f", "old")
        with pytest.raises(asyncssh.SFTPNoSuchFile):
            await sftp.lstat("f")
        assert {".", "..", "old"} <= set(await sftp.listdir())
    assert (dev.home / "old").read_bytes() == bytes(5) + b"012!"


@needs("rsync")
async def test_rsync(sh, dev, here, cutting):
    original = picture(plant(here / "tree"))
    async with cutting(1_500_000):
        await succeeds(sh, "rsync -a tree/ dev.agentcore:app/; rsync -az dev.agentcore:app/ back/")
    assert picture(dev.home / "app") == picture(here / "back") == original


@needs("git")
async def test_git(sh, here, cutting):
    (here / "f").write_bytes(DATA)
    script = """git init -qb main; git add f; git -c user.name=a -c user.email=a@b commit -qm one
    ssh dev.agentcore git init -qb main --bare repo.git
    git push -q dev.agentcore:repo.git main; git clone -q dev.agentcore:repo.git clone"""
    async with cutting(2_000_000):
        await succeeds(sh, script)
    assert (here / "clone/f").read_bytes() == DATA


async def test_ansible(sh, dev, here, cutting, tmp_path_factory):
    ansible = shutil.which("ansible-playbook", path=Path(sys.executable).parent)
    (here / "f").write_bytes(DATA)
    (here / "play.yml").write_text(
        """[{hosts: all, gather_facts: false, tasks: [{copy: {src: f, dest: "~/copied"}}]}]"""
    )
    os.environ.update(
        LC_ALL="C.UTF-8",
        ANSIBLE_PYTHON_INTERPRETER=sys.executable,
        ANSIBLE_SSH_CONTROL_PATH=f"{tmp_path_factory.mktemp('s')}/c",
    )
    # Ansible kills a slow worker's process group, and so may have ended the connection itself.
    leave = "ssh -S $ANSIBLE_SSH_CONTROL_PATH -O exit dev.agentcore || true"
    async with cutting(1_000_000):
        await succeeds(sh, f"trap '{leave}' EXIT; {ansible} -i dev.agentcore, play.yml")
    assert (dev.home / "copied").read_bytes() == DATA


@needs("flock")
async def test_the_steps_of_vs_codes_remote_ssh(sh, dev, here, network, free_port):
    """Feed a script to a shell, copy a server in beside it, and reach that through SOCKS."""
    (here / "server.py").write_text(SERVER)
    ports = []
    for _ in range(2):  # An editor that reconnects finds its server still running.
        socks = free_port()
        ssh = await sh.start(f"exec ssh -T -D {socks} -o ConnectTimeout=15 dev.agentcore")
        ssh.stdin.write(INSTALL.encode())
        while not (line := await ssh.stdout.readline()).startswith(b"listeningOn"):
            assert line
            if b"trigger_server_download" in line:
                pack = "tar czf cli.tar.gz server.py; touch cli.tar.gz.done"
                await succeeds(
                    sh, f"{pack}; scp cli.tar.gz* dev.agentcore:{dev.home}/.vscode-server"
                )
        ports.append(int(line.split(b"==")[1]))
        reader, writer = await asyncio.open_connection("127.0.0.1", socks)
        writer.write(b"\5\1\0")
        await reader.readexactly(2)
        writer.write(b"\5\1\0\1\x7f\0\0\1" + ports[-1].to_bytes(2, "big"))
        await reader.readexactly(10)
        network.reset("helper-")
        writer.write(b"open the folder")
        assert await reader.read() == b"OPEN THE FOLDER"
        writer.close()
        ssh.terminate()
        await ssh.communicate()
    assert ports[0] == ports[1]
