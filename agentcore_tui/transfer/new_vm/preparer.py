"""Making one new VM ready: the config's set-up, and then the carried folders."""

import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath

from agentcore_tui.errors import UserError
from agentcore_tui.model import HelperPurpose, SessionKey
from agentcore_tui.protocol.failures import FailureError
from agentcore_tui.set_up_steps import SetUpSteps
from agentcore_tui.text import counted, printable
from agentcore_tui.transfer.carry.carrier import Carrier, Found
from agentcore_tui.transfer.carry.carrying import Carrying
from agentcore_tui.transfer.carry.store import Folder
from agentcore_tui.transfer.copying import CopyRequest, copy, vm_side
from agentcore_tui.transfer.files.report import CopyReport
from agentcore_tui.transfer.new_vm.preparation import Preparation
from agentcore_tui.transfer.piping import run_with_input
from agentcore_tui.transfer.vm_names import from_home
from agentcore_tui.vm.tasks import first_of
from agentcore_tui.vm.trees import MARKS
from agentcore_tui.workspace.workspace import Workspace

_LONGEST_RUN_SECONDS = 1800
_KEPT_OUTPUT_BYTES = 256 * 1024
_DONE_BEFORE = 99
# A VM that was thought to have stopped may be the old one, and it is set up only once.
_CLAIM = f"[[ -e ~/{MARKS}/set-up ]] && exit {_DONE_BEFORE}; mkdir -p ~/{MARKS}/set-up; cd"
_MOST_NAMED = 3


@dataclass
class Preparer:
    workspace: Workspace
    session: SessionKey
    carrying: Carrying
    preparation: Preparation
    take_step: Callable[[str], None]

    async def run(self, steps: SetUpSteps) -> None:
        """Do it all, and note in `preparation` how it went."""
        preparation = self.preparation
        self.workspace.helpers.allow_new_vm(self.session)
        try:
            carrier = await self._carrier(steps)
            due = await self._look_at_folders(carrier) if carrier else {}
            await self._set_up_unless_skipped(steps)
            if carrier and (due or carrier.empty_folders):
                await self._put_back(carrier, due)
        except UserError as error:
            cause = error if isinstance(error, FailureError) else error.__cause__
            if isinstance(cause, FailureError) and not preparation.step:
                preparation.unreachable, preparation.state = cause, "none"
            else:
                preparation.state, preparation.problem = "failed", str(error)
        finally:
            self.workspace.helpers.forbid_new_vm(self.session)

    async def _carrier(self, steps: SetUpSteps) -> Carrier | None:
        if not steps.carry:
            return self.carrying.find(self.session)
        carrier = self.carrying.of(self.session)
        for name in steps.carry:
            carrier.store.folders.setdefault(str(from_home(name)), Folder())
        await carrier.save()
        return carrier

    async def _look_at_folders(self, carrier: Carrier) -> dict[str, Found]:
        """Look before the set-up runs, since what that writes is no work of the user's."""
        if not carrier.has_copies:
            return {}
        async with carrier.visit(self.workspace, HelperPurpose.COPY) as visit:
            return await carrier.look_before_putting_back(visit, is_fresh=self.preparation.is_fresh)

    async def _set_up_unless_skipped(self, steps: SetUpSteps) -> None:
        preparation = self.preparation
        if not (steps.files or steps.run):
            preparation.state = "none"
            return
        status = await self._bash("; ".join([_CLAIM, *map(_making_folder_of, steps.files)]))
        if status == _DONE_BEFORE:
            preparation.state = "none"
            return
        problems = await first_of(self._set_up(steps), preparation.skip.wait())
        if preparation.skip.is_set():
            preparation.state = "skipped"
        else:
            preparation.problem = " ".join(problems) or None
            preparation.state = "failed" if problems else "done"

    async def _set_up(self, steps: SetUpSteps) -> list[str]:
        """Return what went wrong."""
        problems = []
        try:
            if steps.files:
                self.take_step(f"Setting up: copying {counted(len(steps.files), 'file')}")
                problems += await self._copy(steps)
            for number, command in enumerate(steps.run, 1):
                which = f"command {number} of {len(steps.run)}" if steps.run[1:] else "its command"
                self.take_step(f"Setting up: running {which}")
                if status := await self._bash(f"exec 2>&1; cd; set -e\n{command}"):
                    return [*problems, f"{which.capitalize()} exited with status {status}."]
        except UserError as error:
            problems.append(str(error))
        return problems

    async def _copy(self, steps: SetUpSteps) -> list[str]:
        environment, report = self.workspace.caller.environment, CopyReport()
        async with vm_side(self.workspace, self.session) as vm:
            for target, text in steps.files.items():
                source = environment.expand(text)
                # Path.is_dir would raise where it may not look. The copy says so in plain words.
                source += "/." if os.path.isdir(source) else ""  # noqa: PTH112
                await copy(vm, CopyRequest([source], target, is_upload=True), report, environment)
        return report.problems

    async def _bash(self, command: str) -> int:
        async def no_input() -> bytes:
            return b""

        async def keep(_: str, data: bytes) -> None:
            self.preparation.output += data
            del self.preparation.output[:-_KEPT_OUTPUT_BYTES]

        line, seconds = os.fsencode(command), _LONGEST_RUN_SECONDS
        result = await run_with_input(self.workspace, self.session, line, no_input, keep, seconds)
        if result.exit_code is None:
            raise UserError(result.problem)
        return result.exit_code

    async def _put_back(self, carrier: Carrier, due: dict[str, Found]) -> None:
        preparation = self.preparation
        async with carrier.visit(self.workspace, HelperPurpose.COPY) as visit:
            for name, found in due.items():
                self.take_step(f"Putting back {printable(name)}")
                matched = await carrier.put_back(visit, name, found)
                preparation.put_back.append(name)
                preparation.missing += matched.report.problems[:_MOST_NAMED]
                if left := list(matched.conflicts):
                    some = ", ".join(left[:_MOST_NAMED])
                    some += ", …" if len(left) > _MOST_NAMED else ""
                    text = f"In {name}, what the VM had may be newer, and was left alone: {some}."
                    preparation.missing.append(printable(text))
            for name in carrier.empty_folders:
                self.take_step(f"Putting back {printable(name)}")
                await carrier.make_empty(visit, name)
                preparation.put_back.append(name)


def _making_folder_of(target: str) -> str:
    folder = str(PurePosixPath(target).parent).removeprefix("~/")
    return f"mkdir -p -- {shlex.quote('.' if folder == '~' else folder)}"
