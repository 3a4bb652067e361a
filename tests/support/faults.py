"""Putting a fault into the real server's process."""

import os

_FAULTY = """
import pathlib, sys

if "agentcore_tui.server" in sys.orig_argv:
    from agentcore_tui.{module} import {kind}

    original = {kind}.{method}
    switch = pathlib.Path(__file__).with_name("fail")

    def faulty(self, *arguments, **options):
        if switch.exists():
            secret = switch.read_text()
            raise ZeroDivisionError
        return original(self, *arguments, **options)

    {kind}.{method} = faulty
"""


class ServerFault:
    """Makes a method raise while it is on, in a server whose first client was given `env`."""

    def __init__(self, folder, module, kind, method):
        folder.mkdir()
        source = _FAULTY.format(module=module, kind=kind, method=method)
        (folder / "sitecustomize.py").write_text(source)
        self.env = {"PYTHONPATH": str(folder)}
        self._switch = folder / "fail"

    def turn_on(self):
        """The frame that raises holds the secret key in a local variable."""
        self._switch.write_text(os.environ["AWS_SECRET_ACCESS_KEY"])

    def turn_off(self):
        self._switch.unlink()
