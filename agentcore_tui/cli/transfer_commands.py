"""`cp` and `forward`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from agentcore_tui.cli import lookup
from agentcore_tui.cli.options import Options, examples, shared_options, yes_option
from agentcore_tui.cli.output import ReaderLeftError, print_line, say
from agentcore_tui.model import UserError
from agentcore_tui.text import counted

if TYPE_CHECKING:
    from agentcore_tui.workspace.workspace import Workspace


@click.command(
    "cp",
    epilog=examples(
        "agentcore-tui cp report.pdf dev:",
        "agentcore-tui cp -r src dev:~/project/",
        "agentcore-tui cp 'dev:logs/*.log' .",
    ),
)
@click.argument("paths", metavar="SOURCE... DESTINATION", nargs=-1, type=click.Path(readable=False))
@click.option("-r", "-R", "--recursive", is_flag=True, help="Copy folders, with all in them.")
@yes_option
@shared_options
def copy_files(options: Options, paths: tuple[str, ...], recursive: bool, yes: bool) -> None:
    """Copy files to or from a session's VM.

    One side is SESSION:PATH, where a relative PATH starts from the home folder. As with scp,
    sources go into a DESTINATION that is a folder, and otherwise the one source takes its name.
    """
    from agentcore_tui.cli import copy_arguments, wiring
    from agentcore_tui.cli.copy_progress import showing_progress
    from agentcore_tui.transfer.files.copying import copy
    from agentcore_tui.transfer.files.report import Report
    from agentcore_tui.transfer.files.vm_side import vm_side

    if len(paths) < 2:
        raise click.UsageError("Give a source and a destination, such as `report.pdf dev:`.")
    report = Report()

    async def work(workspace: Workspace) -> None:
        session, request = copy_arguments.read(workspace.roster, paths, recursive=recursive)
        await wiring.reach_for_helper(workspace, options, session, yes=yes)
        async with vm_side(workspace, session) as vm, showing_progress(report, workspace):
            await copy(vm, request, report)

    try:
        wiring.in_workspace(options, work)
    except (UserError, SystemExit):
        report.remarks += filter(None, [report.so_far])
        raise
    finally:
        for line in report.problems + report.remarks:
            say(line)
    if report.problems:
        copied = counted(report.done_files, "file")
        raise UserError(f"{counted(len(report.problems), 'path')} failed; {copied} copied.")


@click.command(
    epilog=examples("agentcore-tui forward dev 3000", "agentcore-tui forward dev 15432:5432 0:8080")
)
@click.argument("session", shell_complete=lookup.session_names)
@click.argument("ports", metavar="[LOCAL:]PORT...", nargs=-1, required=True)
@yes_option
@shared_options
def forward(options: Options, session: str, ports: tuple[str, ...], yes: bool) -> None:
    """Reach ports in a session's VM from this computer, until Ctrl+C.

    Each listens on 127.0.0.1 and ::1, at LOCAL if that is given; 0 picks a free port. The VM needs
    Python 3.
    """
    import contextlib

    from agentcore_tui.background import spawn
    from agentcore_tui.cli import wiring
    from agentcore_tui.roster.names import find_sessions
    from agentcore_tui.transfer.forwarding import Forwarding
    from agentcore_tui.transfer.ports import LOOPBACK, parse_ports

    wanted = dict.fromkeys(map(parse_ports, ports))

    async def announce(forwarding: Forwarding) -> None:
        await forwarding.is_ready.wait()
        with contextlib.suppress(UserError, ReaderLeftError):  # Nobody need be reading.
            for each in forwarding.ports:
                print_line(f"{LOOPBACK}:{each.local} -> {each.remote}")
        say("Forwarding. Ctrl+C ends it.")

    async def work(workspace: Workspace) -> None:
        roster = workspace.roster
        key = lookup.the_only(roster, find_sessions(roster, session), "session", session)
        with contextlib.closing(Forwarding(workspace, key)) as forwarding:
            for each in wanted:
                forwarding.add(each)
            await wiring.reach_for_helper(workspace, options, key, yes=yes)
            workspace.start()
            spawn(announce(forwarding))
            await forwarding.run()

    wiring.in_workspace(options, work)
