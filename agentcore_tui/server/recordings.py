"""What each shell has printed since a restart, kept until the clients that follow it are back."""

import asyncio
from collections.abc import Callable

from agentcore_tui.model import ShellKey
from agentcore_tui.shell import AttachedShell, Subscriber

_KEPT_SECONDS = 30.0
# A follower hears of the restart only when it reads on, as when its pager is scrolled.
_LONGEST_KEPT_SECONDS = 8 * 3600.0
_RETURN_SECONDS = 5.0
_MOST_BYTES = 8 * 2**20
_MISSED = "output was missed while the server restarted"


class _Recording(Subscriber):
    def __init__(self) -> None:
        self.steps: list[Callable[[Subscriber], None]] = []
        self.size = 0

    def output(self, data: bytes, *, stale: bool) -> None:
        self.size += len(data)
        if self.size <= _MOST_BYTES:
            self.steps.append(lambda each: each.output(data, stale=stale))

    def gap(self, text: str, *, cuts_output: bool) -> None:
        self.steps.append(lambda each: each.gap(text, cuts_output=cuts_output))


class Recordings:
    def __init__(self) -> None:
        self._recordings: dict[tuple[str, ShellKey], _Recording] = {}
        self._awaited = 0
        self._all_back = asyncio.Event()
        self._all_back.set()

    def expect(self, followers: int) -> None:
        """Count on this many to come back soon."""
        if followers:
            self._awaited = followers
            self._all_back.clear()
            asyncio.get_running_loop().call_later(_RETURN_SECONDS, self._all_back.set)

    async def followers_back(self) -> None:
        """Wait until they have come, or have had their time. No recording outlives this server."""
        await self._all_back.wait()

    def begin(self, shell: AttachedShell, after: str) -> None:
        """Start recording. `after` is the id of the server that had the shell until now."""
        recording = self._recordings[after, shell.key] = _Recording()
        unsubscribe = shell.subscribe(recording)

        loop = asyncio.get_running_loop()
        give_up_at = loop.time() + _LONGEST_KEPT_SECONDS

        def end() -> None:
            if self._awaited > 0 and recording.size <= _MOST_BYTES and loop.time() < give_up_at:
                loop.call_later(_KEPT_SECONDS, end)
                return
            unsubscribe()
            del self._recordings[after, shell.key]

        loop.call_later(_KEPT_SECONDS, end)

    def play(self, shell: AttachedShell, after: str, follower: Subscriber) -> None:
        """Give a follower all that it has missed, or else a gap."""
        self._awaited -= 1
        if self._awaited <= 0:
            self._all_back.set()
        recording = self._recordings.get((after, shell.key))
        for step in recording.steps if recording else ():
            step(follower)
        if not recording or recording.size > _MOST_BYTES:
            follower.gap(_MISSED, cuts_output=True)
            shell.link.force_repaint()  # So that a prompt shows its mark again.
