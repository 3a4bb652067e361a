"""What goes to one client, in order: the confirmation, the replay, echoes and live output."""

import asyncio
import time
from collections import deque
from collections.abc import Callable

from agentcore_tui.local import frames
from agentcore_tui.local.client_socket import ClientSocket
from agentcore_tui.local.context import Alarm, Context
from agentcore_tui.local.shell import Shell

_OUTPUT_BYTES = 16 * 1024
# How long a replay waits for the heartbeat that is meant to overtake it.
_OVERTAKING_SECONDS = 0.5
# In real time, so that a jump of the clock does not condemn a client that is keeping up.
_SHORTEST_STALL_SECONDS = 0.5


class Sender:
    """Sends a newly attached shell's output. Sends never suspend, so each round is atomic."""

    def __init__(
        self,
        context: Context,
        client: ClientSocket,
        shell: Shell,
        *,
        confirms: bool,
        reconnected: bool,
        on_stall: Callable[[], None],
    ) -> None:
        self._context = context
        self._client = client
        self._shell = shell
        self._backlog = shell.backlog
        self._reconnected = reconnected
        self._on_stall = on_stall
        self._started_at = context.clock.monotonic()
        self._replay_end = shell.backlog.produced
        self._owes_confirmation = confirms
        self._owes_dropped_count = confirms
        self._awaits_heartbeat = self._replaying and not context.settings.heartbeat_after_replay
        self._echoes: deque[bytes] = deque()
        self._injected: deque[bytes | str] = deque()
        self._stalled_since: tuple[float, float] | None = None
        self._woken = asyncio.Event()
        self._alarm = Alarm(context.clock, self.wake)
        self._stall_alarm = Alarm(context.clock, self._check_stall)
        if not confirms:
            shell.backlog.dropped = 0

    def wake(self) -> None:
        self._woken.set()

    def echo(self, heartbeat: bytes) -> None:
        self._echoes.append(heartbeat)
        self._awaits_heartbeat = False
        self.wake()

    def inject(self, message: bytes | str) -> None:
        self._injected.append(message)
        self.wake()

    async def run(self) -> None:
        """Send until cancelled."""
        try:
            while True:
                self._woken.clear()
                await self._send_what_is_due()
                await self._woken.wait()
        finally:
            self._alarm.cancel()
            self._stall_alarm.cancel()

    async def send_injected(self) -> None:
        while self._injected:
            await self._client.send(self._injected.popleft())

    async def send_the_rest(self) -> None:
        """The shell has ended, so nothing is left to wait for or to slow down."""
        if self._owes_confirmation and not self._context.settings.output_before_confirmation:
            await self._confirm()
        while self._backlog.unsent:
            await self._send_output(self._backlog.unsent)

    @property
    def _replaying(self) -> bool:
        return self._backlog.position < self._replay_end

    async def _send_what_is_due(self) -> None:
        settings = self._context.settings
        early_output = settings.output_before_confirmation
        if not early_output:
            await self._confirm_when_due()
        if not settings.heartbeat_after_replay:
            await self._send_echoes()
        may_send_output = (early_output or not self._owes_confirmation) and not (
            self._awaits_heartbeat and self._must_wait(_OVERTAKING_SECONDS)
        )
        while may_send_output and self._replaying and not self._client.congested:
            await self._send_output(self._replay_end - self._backlog.position)
        if not self._replaying:
            if early_output and (self._reconnected or self._backlog.position):
                await self._confirm_when_due()
            if self._owes_dropped_count and not self._owes_confirmation:
                await self._report_dropped()
            await self._send_echoes()
        await self.send_injected()
        while may_send_output and self._backlog.unsent and not self._client.congested:
            await self._send_output(self._backlog.unsent)
            if self._owes_confirmation:
                self.wake()
        self._shell.regulate_output()
        self._watch_for_stall()

    def _must_wait(self, seconds: float) -> bool:
        deadline = self._started_at + seconds
        if self._context.clock.monotonic() >= deadline:
            return False
        self._alarm.set(deadline)
        return True

    async def _confirm_when_due(self) -> None:
        delay = self._context.settings.confirm_delay_seconds
        if self._owes_confirmation and not self._must_wait(delay):
            await self._confirm()

    async def _confirm(self) -> None:
        self._owes_confirmation = False
        dropped = 0 if self._context.settings.dropped_after_replay else self._backlog.dropped
        await self._send_confirmation(dropped)

    async def _report_dropped(self) -> None:
        self._owes_dropped_count = False
        if self._backlog.dropped:
            await self._send_confirmation(self._backlog.dropped)

    async def _send_confirmation(self, dropped: int) -> None:
        await self._client.send(
            frames.confirmation(self._shell.id, reconnected=self._reconnected, dropped=dropped)
        )
        self._backlog.dropped -= dropped

    async def _send_echoes(self) -> None:
        while self._echoes:
            await self._client.send(self._echoes.popleft())

    async def _send_output(self, most: int) -> None:
        data = self._backlog.peek(min(most, _OUTPUT_BYTES))
        await self._client.send(frames.OUTPUT + data)
        self._backlog.mark_sent(len(data))

    def _watch_for_stall(self) -> None:
        if self._client.congested and self._client.connected:
            if self._stalled_since is None:
                self._stalled_since = (self._context.clock.monotonic(), time.monotonic())
                self._client.when_drained(self._drained)
            self._check_stall()

    def _drained(self) -> None:
        self._stalled_since = None
        self._stall_alarm.cancel()
        self.wake()

    def _check_stall(self) -> None:
        if self._stalled_since is None:
            return
        by_clock, in_real_time = self._stalled_since
        now = self._context.clock.monotonic()
        left = max(
            by_clock + self._context.settings.slow_reader_seconds - now,
            in_real_time + _SHORTEST_STALL_SECONDS - time.monotonic(),
        )
        if left > 0:
            self._stall_alarm.set(now + left)
        else:
            self._on_stall()
