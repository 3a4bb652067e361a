"""OpenSSH's programs, reading the test's config and never the developer's own."""

import os
import shutil
from pathlib import Path


def use_the_tests_config(folder):
    """ssh finds ~/.ssh/config by the password file, and not by HOME. So each is given `-F`."""
    folder.mkdir()
    for name in filter(shutil.which, ("ssh", "scp", "sftp")):
        config = Path.home() / ".ssh/config"
        (folder / name).write_text(f'#!/bin/sh\nexec {shutil.which(name)} -F {config} "$@"\n')
        (folder / name).chmod(0o755)
    os.environ["PATH"] = f"{folder}:{os.environ['PATH']}"
    os.environ.pop("SSH_AUTH_SOCK", None)
