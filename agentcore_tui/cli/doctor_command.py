"""`doctor`."""

from __future__ import annotations

import contextlib
import locale
import os
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agentcore_tui import __version__
from agentcore_tui.cli import lookup, places
from agentcore_tui.cli import options as opt
from agentcore_tui.cli.options import Address, Options
from agentcore_tui.cli.output import print_json, say
from agentcore_tui.model import Kind, UserError
from agentcore_tui.text import counted, printable

if TYPE_CHECKING:
    from agentcore_tui.diagnostics.doctor import Finding
    from agentcore_tui.workspace.workspace import Workspace

_COLORS = {"ok": "green", "skipped": None, "warning": "yellow", "failed": "red"}


@click.command(
    epilog=opt.examples(
        "agentcore-tui doctor",
        "agentcore-tui doctor support_agent",
        "agentcore-tui doctor support_agent --probe > report.txt",
    )
)
@click.argument("target", required=False)
@click.option(
    "--probe",
    is_flag=True,
    help="Instead, test the service's undocumented behaviour in a throwaway, billed VM.",
)
@click.option(
    "--long",
    "is_long",
    is_flag=True,
    help="With --probe, also wait out the idle time-out. By default that takes an hour.",
)
@opt.json_option
@opt.yes_option
@opt.shared_options
def doctor(
    options: Options, target: str | None, probe: bool, is_long: bool, as_json: bool, yes: bool
) -> None:
    """Check everything that a connection depends on. Opens no shell."""
    from agentcore_tui.cli import wiring

    if is_long and not probe:
        raise UserError("--long goes with --probe: `agentcore-tui doctor TARGET --probe --long`.")
    if not probe:
        sys.exit(wiring.run_loop(_examine(options, target, as_json)))
    if target is None:
        raise UserError("--probe needs a target: `agentcore-tui doctor TARGET --probe`.")
    wiring.in_workspace(
        options, lambda space: _probe(space, options, target, is_long, as_json, yes)
    )


async def _examine(options: Options, target: str | None, as_json: bool) -> bool:
    """Whether any check failed."""
    from agentcore_tui.cli import wiring
    from agentcore_tui.config import Config, load_config
    from agentcore_tui.diagnostics.doctor import Finding, examine

    findings: list[Finding] = []

    def report(finding: Finding) -> None:
        findings.append(finding)
        if not as_json:
            color = None if os.environ.get("NO_COLOR") else _COLORS[finding.status]
            status = click.style(f"{finding.status:8}", fg=color)
            click.echo(f"{status}{finding.check:14}{printable(finding.detail)}")
            if finding.fix:
                click.echo(f"{'':22}Fix: {printable(finding.fix)}")

    config, path = Config(), places.config_file()
    try:
        config = load_config(path)
        report(Finding("config", "ok", str(path) + " (none)" * (not path.exists())))
    except UserError as error:
        report(Finding("config", "failed", str(error)))
    try:
        shells = counted(len(list(lookup.read_roster().all_shells())), "shell")
        report(Finding("roster", "ok", f"{shells} in {places.state_folder()}"))
    except UserError as error:
        report(Finding("roster", "failed", str(error)))
    report(_terminal())
    # A roster of its own, so that a damaged one does not stop the other checks.
    with tempfile.TemporaryDirectory() as folder:
        async with wiring.open_workspace(options, folder=Path(folder), config=config) as workspace:
            async for finding in examine(workspace, target):
                report(finding)
    if as_json:
        print_json([asdict(finding) for finding in findings])
    return any(finding.status == "failed" for finding in findings)


def _terminal() -> Finding:
    from agentcore_tui.diagnostics.doctor import Finding
    from agentcore_tui.tty.device import terminal_size

    name, (columns, rows) = os.environ.get("TERM", ""), terminal_size()
    true_color = os.environ.get("COLORTERM") in ("truecolor", "24bit")
    colors = "true colour" if true_color else "256 colours" if "256" in name else "16 colours"
    detail = f"TERM={name}, {columns}x{rows}, {colors}"
    problems = (
        (not sys.stdout.isatty(), "this is not a terminal", "Run doctor in one to check it."),
        (name in ("", "dumb"), "it cannot draw the app", "Set TERM, say to xterm-256color."),
        ("utf" not in locale.getencoding().lower(), "not UTF-8", "Set LANG to a UTF-8 locale."),
        (columns < 80 or rows < 24, "it is small", "Make the window at least 80x24."),
        (colors == "16 colours", "few colours", "Set COLORTERM=truecolor if it has more."),
    )
    for is_so, problem, fix in problems:
        if is_so:
            return Finding("terminal", "warning", f"{detail}: {problem}", fix)
    return Finding("terminal", "ok", detail)


async def _probe(
    workspace: Workspace, options: Options, target: str, is_long: bool, as_json: bool, yes: bool
) -> None:
    from agentcore_tui.cli import console, wiring
    from agentcore_tui.diagnostics.probe import probe

    request = await wiring.request_for(workspace, options, target, Address())
    arn = request.arn
    machines = "two billed VMs" if arn.kind is Kind.RUNTIME else "a billed VM"
    body = [f"This starts {machines}, opens up to 21 shells, and then stops what it started."]
    console.confirm(f"Probe {arn.name}?", body, "Go on?", yes=yes)
    takes = "about four idle time-outs; keep this computer awake" if is_long else "a few minutes"
    say(f"Probing. This takes {takes}.")
    # No account, ARN or session id: the report is for sending to others.
    heading = {"version": __version__, "kind": str(arn.kind), "region": arn.region}
    observations = []
    if not as_json:
        click.echo(f"agentcore-tui {__version__} probe of a {arn.kind} in {arn.region}")
    async with contextlib.aclosing(probe(workspace, request, is_patient=is_long)) as probing:
        async for seen in probing:
            observations.append(asdict(seen))
            if not as_json:
                value = f"unknown: {seen.note}" if seen.value is None else str(seen.value).lower()
                click.echo(f"{seen.name:36}{value}")
    if as_json:
        print_json({**heading, "observations": observations})
