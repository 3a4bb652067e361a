"""Putting a fault into the real server's process."""

import os
import pkgutil

from tests.support.forked_server import start_server


class ServerFault:
    """Starts a server in which a method raises while the fault is on."""

    def __init__(self, folder, module, kind, method):
        self._kind = f"agentcore_tui.{module}:{kind}"
        self._method = method
        self._switch = folder / "fail"
        start_server(prepare=self._install)

    def turn_on(self):
        """The frame that raises holds the secret key in a local variable."""
        self._switch.write_text(os.environ["AWS_SECRET_ACCESS_KEY"])

    def turn_off(self):
        self._switch.unlink()

    def _install(self):
        kind = pkgutil.resolve_name(self._kind)
        original = getattr(kind, self._method)

        def faulty(*arguments, **options):
            if self._switch.exists():
                secret = self._switch.read_text()  # noqa: F841
                raise ZeroDivisionError
            return original(*arguments, **options)

        setattr(kind, self._method, faulty)
