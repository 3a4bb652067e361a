"""A private sshd on loopback, and a shared connection to it, as a yardstick."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from benchmarks.distant_port import distant_port
from tests.support.waiting import until_blocking

# HOME is set so that ssh is not slowed by the user's own start-up files.
SSHD_CONFIG = """
ListenAddress 127.0.0.1:{port}
HostKey {folder}/host_key
AuthorizedKeysFile {folder}/user_key.pub
AuthenticationMethods publickey
PidFile {folder}/sshd.pid
StrictModes no
UsePAM no
PermitUserRC no
SetEnv HOME={folder}
Subsystem sftp internal-sftp
LogLevel ERROR
"""
SSH_CONFIG = """
HostName 127.0.0.1
Port {port}
HostKeyAlias host
IdentityFile {folder}/user_key
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile {folder}/known_hosts
ControlPath {folder}/shared
BatchMode yes
"""


@contextlib.contextmanager
def shared_connection(round_trip):
    """Give the words of `ssh host`, which goes through a ControlMaster that is connected."""
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for name in "host_key", "user_key":
            keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name]
            subprocess.run(keygen, check=True)
        (folder / "known_hosts").write_text(f"host {(folder / 'host_key.pub').read_text()}")
        port = stack.enter_context(distant_port(stack.enter_context(_sshd(folder)), round_trip))
        (folder / "ssh_config").write_text(SSH_CONFIG.format(folder=folder, port=port))
        ssh = ["ssh", "-F", str(folder / "ssh_config")]
        stack.enter_context(_running([*ssh, "-M", "-N", "host"], (folder / "shared").exists))
        # Without the shared connection, ssh must fail and not quietly make a slower one.
        yield [*ssh, "-o", "ProxyCommand=false", "host"]


@contextlib.contextmanager
def _sshd(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    pid_file, config = folder / "sshd.pid", folder / "sshd_config"
    config.write_text(SSHD_CONFIG.format(folder=folder, port=port))
    if os.geteuid() == 0:  # Root's sshd needs this empty folder, which its start-up script makes.
        Path("/run/sshd").mkdir(mode=0o755, parents=True, exist_ok=True)
    sshd = shutil.which("sshd") or "/usr/sbin/sshd"
    with _running([sshd, "-D", "-e", "-f", config], pid_file.exists):
        yield port


@contextlib.contextmanager
def _running(command, is_ready):
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
        try:
            until_blocking(lambda: is_ready() or process.poll() is not None)
            assert process.poll() is None, f"{command[0]} did not start."
            yield
        finally:
            process.terminate()
