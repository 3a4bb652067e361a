"""`doctor`."""

import contextlib
import locale
import os
import sys
from collections.abc import Iterator

import click

from agentcore_tui.api.blocking import Client
from agentcore_tui.api.relay import terminal_size
from agentcore_tui.cli import options as opt
from agentcore_tui.cli.options import Options
from agentcore_tui.cli.printing.lines import print_json
from agentcore_tui.control.replies import Finding, Probing
from agentcore_tui.errors import UserError
from agentcore_tui.text import printable
from agentcore_tui.version import VERSION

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
    if is_long and not probe:
        raise UserError("--long goes with --probe: `agentcore-tui doctor TARGET --probe --long`.")
    if not probe:
        sys.exit(_examine(options.client(), target, as_json))
    if target is None:
        raise UserError("--probe needs a target: `agentcore-tui doctor TARGET --probe`.")
    _probe(options.client(), target, is_long, as_json, yes)


def _examine(client: Client, target: str | None, as_json: bool) -> bool:
    """Print the findings, and say whether any check failed."""
    findings = []
    for finding in _findings(client, target):
        findings.append(finding)
        if not as_json:
            color = None if os.environ.get("NO_COLOR") else _COLORS[finding.status]
            status = click.style(f"{finding.status:8}", fg=color)
            click.echo(f"{status}{finding.check:14}{printable(finding.detail)}")
            if finding.fix:
                click.echo(f"{'':22}Fix: {printable(finding.fix)}")
    if as_json:
        print_json([finding.as_dict() for finding in findings])
    return any(finding.status == "failed" for finding in findings)


def _findings(client: Client, target: str | None) -> Iterator[Finding]:
    """Give the checks of this computer first, beginning with the config, and then those of AWS."""
    found, before_config = client.doctor(target), []
    for finding in found:
        if finding.check == "config":
            yield finding
            break
        before_config.append(finding)
    yield from before_config
    yield _terminal()
    yield from found


def _terminal() -> Finding:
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


def _probe(client: Client, target: str, is_long: bool, as_json: bool, yes: bool) -> None:
    """Print no account, ARN or session id: the report is for sending to others."""
    heading, observations = {"version": VERSION}, []
    with contextlib.closing(client.probe(target, long=is_long, yes=yes)) as probing:
        for seen in probing:
            if isinstance(seen, Probing):
                heading |= seen.as_dict()
                line = f"agentcore-tui {VERSION} probe of a {seen.kind} in {seen.region}"
            else:
                observations.append(seen.as_dict())
                value = f"unknown: {seen.note}" if seen.value is None else str(seen.value).lower()
                line = f"{seen.name:36}{value}"
            if not as_json:
                click.echo(line)
    if as_json:
        print_json({**heading, "observations": observations})
