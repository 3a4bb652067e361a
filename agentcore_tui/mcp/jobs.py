"""Commands that outlast the call that began them."""

import asyncio
import contextlib
from collections.abc import Coroutine
from time import monotonic
from typing import Any

from agentcore_tui.api.shell import AsyncShell
from agentcore_tui.errors import NotAtPromptError, UserError
from agentcore_tui.mcp.calls import Calls
from agentcore_tui.mcp.output import Output, Outputs
from agentcore_tui.text import printable

Condition = Coroutine[Any, Any, str]
"""Ends when a wait should, with a sentence that says why."""

# Time for the last command to end, as it does just after Ctrl+C.
_TURN_SECONDS = 2.0
# Time for the server to reconnect a shell and wait for its prompt, or else to refuse the command.
_TYPING_SECONDS = 15.0
_QUESTION_LOOK_SECONDS = 0.5
_BUSY = (
    "The shell is not certainly at an empty prompt, so nothing was typed. Use wait, type into "
    "it with send, or open another with new_shell."
)
_SHELL_ENDED = (
    "The shell ended with it, as after `exit` or under `set -e`. Its VM runs on: for another "
    "shell there, give new_shell the session's name as its target."
)


class Job:
    """One command, whose output is gathered whether or not a call is waiting for it."""

    def __init__(self, shell: AsyncShell, command: str, calls: Calls) -> None:
        self.output = Output()
        self.given = 0
        """How much of the output the agent has had."""
        self.typed_at = 0
        """How much of it had come when the agent last typed something."""
        self.earlier_ends: list[str] = []
        """How the commands before it ended, until a reply has said so."""
        self.waiters = 0
        self.question: str | None = None
        """The last that the agent was told of, until it types something."""
        self.was_typed = asyncio.Event()
        self._shell = shell
        self._grew = asyncio.Event()
        self.typed_by = monotonic() + _TYPING_SECONDS
        self.task = calls.spawn(self._run(command))

    async def _run(self, command: str) -> str | UserError:
        try:
            result = await self._shell.run(
                command, plain=True, on_output=self._take, on_typed=self.was_typed.set
            )
        except NotAtPromptError:
            return NotAtPromptError(_BUSY)  # The API's advice names the command line's options.
        except UserError as error:
            return error
        finally:
            self.output.add(b"", is_last=True)
        status = f"Exit status {result.exit_code}."
        return f"{status} {_SHELL_ENDED}" if result.ended_shell else status

    def _take(self, _: str, data: bytes) -> None:
        self.was_typed.set()  # A server that runs on after an upgrade may not have said so.
        self.output.add(data)
        self._grew.set()

    async def until_end_or(self, other: asyncio.Task[Any], seconds: float) -> None:
        await asyncio.wait([self.task, other], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)

    async def until_printed(self, text: str) -> str:
        offset = self.typed_at
        while text not in self.output.since(offset):
            offset = max(offset, self.output.end - len(text))
            self._grew.clear()
            await self._grew.wait()
        return "It has printed that text."

    async def until_asked(self) -> str:
        """Wait for a new question. One that is ignored must not cut every later wait short."""
        while True:
            await asyncio.sleep(_QUESTION_LOOK_SECONDS)
            with contextlib.suppress(UserError):  # The command's own end says what went wrong.
                question = (await self._shell.wait_attention()).question
                if question and question != self.question:
                    self.question = question
                    return asking(question)


class Jobs:
    """Each shell's last command, until the agent has heard how it ended."""

    def __init__(self, calls: Calls, outputs: Outputs) -> None:
        self._calls = calls
        self._outputs = outputs
        self._jobs: dict[tuple[str, str], Job] = {}

    def of(self, shell: AsyncShell) -> Job | None:
        return self._jobs.get(_key(shell))

    async def start(self, shell: AsyncShell, command: str, seconds: float) -> Job:
        """Begin a command once the shell's last one has ended.

        Behind another call that is still waiting, it waits its turn for up to `seconds`.
        """
        give_up_at = monotonic() + seconds
        while (last := self.of(shell)) and not last.task.done():
            await asyncio.wait([last.task], timeout=_TURN_SECONDS)
            if not (last.task.done() or (last.waiters and monotonic() < give_up_at)):
                raise NotAtPromptError(_BUSY)
        job = self._jobs[_key(shell)] = Job(shell, command, self._calls)
        if last and not last.waiters:
            job.earlier_ends = [*last.earlier_ends, self._unheard_end(last)]
        return job

    def note_typing(self, shell: AsyncShell) -> None:
        """Let a question be told again, and let a wait be for the keys if the job is over."""
        if not (job := self.of(shell)):
            return
        job.question, job.typed_at = None, job.output.end
        if job.task.done() and not job.waiters:
            self._tell_earlier_ends(job)
            self._calls.note(self._unheard_end(job))
            del self._jobs[_key(shell)]

    def _tell_earlier_ends(self, job: Job) -> None:
        while job.earlier_ends:
            self._calls.note(job.earlier_ends.pop(0))

    def _unheard_end(self, job: Job) -> str:
        note = f"The command before this had ended: {job.task.result()}"
        if job.given == job.output.end:
            return note
        return f"{note} The rest of its output: {self._outputs.call_to_read(job.output, job.given)}"

    async def follow(self, shell: AsyncShell, job: Job, until: Condition, seconds: float) -> str:
        """Wait for a job's end or for a condition, and return how it stands and what is new.

        However short `seconds` is, it first waits a while to learn whether the command is refused.
        """
        return_at = monotonic() + seconds
        condition, typing = self._calls.spawn(until), self._calls.spawn(job.was_typed.wait())
        job.waiters += 1
        try:
            await job.until_end_or(typing, job.typed_by - monotonic())
            await job.until_end_or(condition, return_at - monotonic())
        finally:
            job.waiters -= 1
            typing.cancel()
            condition.cancel()
        self._tell_earlier_ends(job)  # Only now, since a call that is cancelled gets no reply.
        if not job.task.done():
            why = condition.result() if condition.done() else "Call wait for more."
            state = (
                "Still running." if job.was_typed.is_set() else "It may not have been typed yet."
            )
            return f"{state} {why}\n{self._new_output(job)}"
        if self.of(shell) is job:
            del self._jobs[_key(shell)]
        if isinstance(end := job.task.result(), UserError):
            self._calls.note(job.output.since(job.given))
            raise end
        return f"{end}\n{self._new_output(job)}"

    def _new_output(self, job: Job) -> str:
        offset, job.given = job.given, job.output.end
        return self._outputs.excerpt(job.output, offset)


def asking(question: str) -> str:
    return f"It seems to ask something, which send can answer: {printable(question)}"


def _key(shell: AsyncShell) -> tuple[str, str]:
    return shell.session.id, shell.id
