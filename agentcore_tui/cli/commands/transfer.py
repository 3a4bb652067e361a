"""`cp` and `forward`."""

import contextlib
from collections.abc import Iterator
from typing import Any

import click

from agentcore_tui.api.blocking import Client
from agentcore_tui.api.session import OnProgress
from agentcore_tui.cli import completing
from agentcore_tui.cli.options import Options, examples, shared_options, yes_option
from agentcore_tui.cli.printing.lines import ReaderLeftError, is_terminal, print_line, say
from agentcore_tui.errors import CopyError, UserError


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
    if len(paths) < 2:
        raise click.UsageError("Give a source and a destination, such as `report.pdf dev:`.")
    *sources, destination = paths
    try:
        with client_with_progress(options) as (client, on_progress):
            client.copy(sources, destination, recursive=recursive, on_progress=on_progress, yes=yes)
    except CopyError as error:
        *problems, summary = str(error).split("\n")
        for problem in problems:
            say(problem)
        raise CopyError(summary) from None


@contextlib.contextmanager
def client_with_progress(options: Options) -> Iterator[tuple[Client, OnProgress | None]]:
    """Give a client, and on a terminal the function that draws a copy's progress."""
    if not is_terminal("stderr"):
        yield options.client(), None
        return
    from agentcore_tui.cli.printing.progress import ProgressBar

    with contextlib.closing(ProgressBar()) as bar:
        yield options.client(on_notice=bar.print_above), bar.show


@click.command(
    epilog=examples(
        "agentcore-tui forward dev 3000",
        "agentcore-tui forward dev 0:8080 15432:db.internal:5432",
        "agentcore-tui forward dev --reverse 11434",
    )
)
@click.argument("session", shell_complete=completing.session_names)
@click.argument("ports", metavar="[LISTEN:][HOST:]PORT...", nargs=-1, required=True)
@click.option("--reverse", is_flag=True, help="Listen in the VM, and connect from this computer.")
@click.option("--bind", metavar="ADDRESS", help="Listen there, and not on loopback.")
@yes_option
@shared_options
def forward(options: Options, session: str, ports: tuple[str, ...], **others: Any) -> None:
    """Reach ports in a session's VM from this computer, until Ctrl+C.

    Each listens on 127.0.0.1 and ::1, at LISTEN if that is given; 0 picks a free port. HOST is one
    that the VM can reach. The VM needs python3.
    """
    with options.client().session(session).forward(*ports, **others) as forwarding:
        with contextlib.suppress(UserError, ReaderLeftError):  # Nobody need be reading.
            for each in forwarding.ports:
                print_line(each.description or f"127.0.0.1:{each.local} -> {each.remote}")
        say("Forwarding. Ctrl+C ends it.")
        forwarding.wait()
