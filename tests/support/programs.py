"""Skipping tests whose outside programs are missing."""

import os
import shutil
import subprocess

import pytest


def needs(*programs):
    missing = [program for program in programs if shutil.which(program) is None]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


def in_tmux(folder, *words):
    """Give a command to a tmux server of the test's own, whose socket is in `folder`."""
    command = ["tmux", "-u", "-S", folder / "t", "-f", os.devnull, *words]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout
