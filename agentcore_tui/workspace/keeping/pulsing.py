"""Sending pulses."""

import asyncio
from collections.abc import Callable

from agentcore_tui.clock import Clock
from agentcore_tui.model import SessionRecord
from agentcore_tui.protocol import policy, pulse
from agentcore_tui.protocol.failures import FailureError
from agentcore_tui.workspace.gateway import Gateway
from agentcore_tui.workspace.underway import Underway

_COMMAND_SECONDS = 20
_LONGEST_OUTPUT = 4096


class _Listener:
    """Called from the request's own thread."""

    def __init__(self, clock: Clock, deadline: float, is_wanted: Callable[[], bool]) -> None:
        self._clock = clock
        self._deadline = deadline
        self._is_wanted = is_wanted
        self.text = ""

    def sending(self) -> None:
        # Getting credentials may have waited for the user, or the computer may have slept.
        if self._clock.now() > self._deadline or not self._is_wanted():
            raise FailureError(policy.NO_ANSWER)

    def never_sent(self) -> None:
        """The failure that follows says so."""

    def heard(self, output: dict[str, str]) -> None:
        self.text = (self.text + output.get("stdout", ""))[-_LONGEST_OUTPUT:]


class Pulses:
    """Sends pulses, and follows each to its end, even if its sender has given up on it."""

    def __init__(self, underway: Underway, clock: Clock) -> None:
        self._underway = underway
        self._clock = clock

    async def send(
        self,
        gateway: Gateway,
        session: SessionRecord,
        deadline: float,
        is_wanted: Callable[[], bool],
    ) -> pulse.PulseReport:
        """Try once to send a pulse. After `deadline` the VM may have stopped, so nothing is sent.

        `is_wanted` is asked at the last moment, from another thread, since a stop may have begun.
        """
        from agentcore_tui.protocol.command import in_bash

        aws, session = await gateway.aws(), await gateway.settle(session)
        text = in_bash(pulse.new_pulse(), session.key.arn.kind)
        listener = _Listener(self._clock, deadline, is_wanted)
        call = aws.sessions.run_command(session, text, _COMMAND_SECONDS, listener)
        task = asyncio.create_task(self._clock.within(_COMMAND_SECONDS * 1.5, call))
        self._underway.follow_pulse(session.key, task)
        await asyncio.wait([task])  # Cancelling it would not stop the request's thread.
        try:
            task.result()
        except TimeoutError:
            raise FailureError(policy.NO_ANSWER) from None
        return pulse.read_report(listener.text)
