"""The block that tells ssh how to reach `*.agentcore`, and the one line that includes it."""

import os
import re
import shlex
import stat
import sys
import tempfile
from pathlib import Path

from agentcore_tui.api.caller import Caller
from agentcore_tui.api.ssh_proxy import DOMAIN
from agentcore_tui.errors import UserError

_FILE = "agentcore-tui.conf"
_INCLUDE = f"Include ~/.ssh/{_FILE}"
_IS_INCLUDED = re.compile(rb"(?im)^\s*Include\b[^#\n]*\b" + re.escape(_FILE.encode()))
# ssh before 9.6 gives a host's name to a shell as it is, so none may match that could end a quote.
_BLOCK = r"""# From `agentcore-tui ssh-config`. SSH ends on this computer, behind a socket
# that only you can reach, so there is no key to check.
Host *{domain} "!*'*" "!*\\*"
    ProxyCommand {command} -- '%h'
    StrictHostKeyChecking no
    UserKnownHostsFile /dev/null
    LogLevel ERROR
    CanonicalizeHostname no
    ForwardAgent no
    ForwardX11 no
"""


def block(caller: Caller) -> str:
    """Return the block. It names all that it needs, since an editor has none of your variables."""
    hello = caller.hello()
    options = {"--profile": hello.profile, "--token-command": hello.token_command}
    words = [sys.executable, "-P", "-m", "agentcore_tui", "ssh-proxy"]
    words += ["--state-folder", str(caller.files.folder)]
    words += (word for name, value in options.items() if value for word in (name, value))
    if config_home := caller.variables.get("XDG_CONFIG_HOME"):
        words = ["env", f"XDG_CONFIG_HOME={config_home}", *words]
    if "\n" in (command := shlex.join(words)):
        raise UserError("A path or an option has a line break, which ssh's config cannot hold.")
    return _BLOCK.format(domain=DOMAIN, command=command.replace("%", "%%"))


def install(caller: Caller) -> list[Path]:
    """Write the block to a file of its own, and include that. Returns the files that changed."""
    folder = Path(caller.variables.get("HOME") or Path.home(), ".ssh")
    config, ours = folder / "config", folder / _FILE
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        old = config.read_bytes() if config.exists() else b""
        # At the top, since after a `Host` line it would apply to that host alone.
        new = old if _IS_INCLUDED.search(old) else f"{_INCLUDE}\n".encode() + old
        wanted = {ours: os.fsencode(block(caller)), config: new}
        return [path for path, content in wanted.items() if _replace(path, content)]
    except OSError as error:
        raise UserError(
            f"Cannot write in {folder}: {error.strerror}. Put what `agentcore-tui ssh-config` "
            "prints at the top of your ssh config instead."
        ) from None


def _replace(path: Path, content: bytes) -> bool:
    """Give a file this content all at once, and say whether that changed it. A link stays one."""
    path = path.resolve()
    if path.exists() and path.read_bytes() == content:
        return False
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        new = Path(folder, path.name)
        new.write_bytes(content)
        new.chmod(stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o600)
        new.replace(path)
    return True
