"""Sending one pulse."""

from collections.abc import Callable

from agentcore_tui.clock import Clock
from agentcore_tui.model import SessionRecord
from agentcore_tui.protocol import policy, pulse
from agentcore_tui.protocol.failures import FailureError
from agentcore_tui.workspace.gateway import Gateway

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


async def send_pulse(
    gateway: Gateway,
    clock: Clock,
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
    listener = _Listener(clock, deadline, is_wanted)
    call = aws.sessions.run_command(session, text, _COMMAND_SECONDS, listener)
    try:
        await clock.within(_COMMAND_SECONDS * 1.5, call)
    except TimeoutError:
        raise FailureError(policy.NO_ANSWER) from None
    return pulse.read_report(listener.text)
