"""`mcp` and `skill`."""

from functools import partial
from pathlib import Path

import click

from agentcore_tui.api.client import AsyncClient
from agentcore_tui.cli import completing
from agentcore_tui.cli import options as opt
from agentcore_tui.cli.options import Options, examples
from agentcore_tui.cli.printing.lines import is_terminal, say, write
from agentcore_tui.errors import UserError
from agentcore_tui.mcp.settings import MAX_OUTPUT, MAX_SESSIONS, Settings

_FROM_THE_EXTRA = "mcp", "pydantic"


@click.command(
    epilog=examples(
        "agentcore-tui mcp",
        "agentcore-tui mcp --target support_agent --max-sessions 1",
        "agentcore-tui mcp dev --max-sessions 0",
    )
)
@click.argument(
    "sessions", metavar="[SESSION]...", nargs=-1, shell_complete=completing.session_names
)
@click.option("--all-sessions", is_flag=True, help="Let it use every session of this machine.")
@click.option(
    "--target",
    "targets",
    multiple=True,
    metavar="TARGET",
    help="Let it start VMs of this target only. Repeatable.",
)
@click.option(
    "--max-sessions",
    type=click.IntRange(min=0),
    default=MAX_SESSIONS,
    show_default=True,
    metavar="N",
    help="How many VMs of its own may run at once.",
)
@click.option(
    "--max-output",
    type=click.IntRange(min=1000),
    default=MAX_OUTPUT,
    show_default=True,
    metavar="N",
    help="Cut a reply's output to this many characters.",
)
@click.option(
    "--folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Move files only from and to here. By default, the present folder.",
)
@opt.shared_options
def mcp(
    options: Options,
    sessions: tuple[str, ...],
    all_sessions: bool,
    targets: tuple[str, ...],
    max_sessions: int,
    max_output: int,
    folder: Path | None,
) -> None:
    """Serve shells to a coding agent, by MCP on stdio.

    The agent reaches only the sessions that it starts, which are billed, and each SESSION that you
    name. When it leaves, its own are let go and idle out.
    """
    import asyncio

    try:
        from agentcore_tui.mcp.server import serve
    except ImportError as error:
        if (error.name or "").partition(".")[0] not in _FROM_THE_EXTRA:
            raise
        raise UserError(
            "This needs version 2 of the MCP SDK, which comes with the `mcp` extra. In "
            "agentcore-tui's source folder, run `pipx install --force '.[mcp]'`, or the same "
            "with the installer that you used."
        ) from None
    if is_terminal("stdin"):
        say("This is for a coding agent to start, and now waits for MCP messages. Ctrl+C ends it.")
    new_client = partial(
        AsyncClient,
        profile=options.profile,
        region=options.region,
        token_command=options.token_command,
        log_file=options.log_file,
    )
    settings = Settings(sessions, all_sessions, targets, max_sessions, max_output, folder)
    asyncio.run(serve(new_client, settings, say))


@click.command(epilog=examples("agentcore-tui skill > .claude/skills/agentcore-tui/SKILL.md"))
def skill() -> None:
    """Print a guide to the commands, as a SKILL.md for coding agents."""
    from importlib.resources import files

    write("stdout", files("agentcore_tui.mcp").joinpath("SKILL.md").read_bytes())
