"""`sync`, `carry`, `resume` and `setup`."""

from typing import Any

import click

from agentcore_tui.api.client import SyncError
from agentcore_tui.cli import completing
from agentcore_tui.cli import options as opt
from agentcore_tui.cli.commands.transfer import client_with_progress
from agentcore_tui.cli.options import Options, examples
from agentcore_tui.cli.printing.lines import print_json, print_line, say
from agentcore_tui.control.replies import CarriedFolder, Synced
from agentcore_tui.errors import CopyError, UserError
from agentcore_tui.text import age, byte_size, counted, printable

session_argument = click.argument("session", shell_complete=completing.session_names)


@click.command(
    epilog=examples(
        "agentcore-tui sync ./app dev:app",
        "agentcore-tui sync dev:app ./app --dry-run",
        "agentcore-tui sync ./app dev:app --watch --exclude '*.log'",
    )
)
@click.argument("source", type=click.Path(readable=False))
@click.argument("destination", type=click.Path(readable=False))
@click.option("--exclude", multiple=True, metavar="PATTERN", help="As in .gitignore. Repeatable.")
@click.option("--delete", is_flag=True, help="Delete what is gone from the source.")
@click.option("--force", is_flag=True, help="Replace even what changed at the destination.")
@click.option("--dry-run", "-n", is_flag=True, help="Only list what would be done.")
@click.option("--watch", is_flag=True, help="Then keep going, in the server, as files change.")
@click.option("--off", is_flag=True, help="End the watching of these folders.")
@opt.json_option
@opt.yes_option
@opt.shared_options
def sync(
    options: Options, source: str, destination: str, off: bool, as_json: bool, **how: Any
) -> None:
    """Make the contents of DESTINATION match those of SOURCE.

    One is SESSION:PATH. What .gitignore names is left out. A file that has changed at the
    destination is left alone and named, and the status is then 1.
    """
    if off:
        options.client().stop_watching(source, destination)
        return
    try:
        with client_with_progress(options) as (client, on_progress):
            synced = client.sync(source, destination, on_progress=on_progress, **how)
    except SyncError as error:
        synced = error.synced
    except UserError as error:
        if as_json:
            print_json({"success": False, "error": str(error)})
        raise
    is_whole = not (synced.conflicts or synced.problems)
    if as_json:
        print_json({"success": is_whole, **synced.as_dict()})
    else:
        _print_synced(synced, is_dry_run=how["dry_run"])
    if how["watch"]:
        say("The server keeps watching. To end that, run this again with --off.")
    if synced.conflicts:
        left = counted(len(synced.conflicts), "path")
        raise CopyError(
            f"{left} left alone. To keep an edit, sync it back; to drop it, use --force."
        )
    if synced.problems:
        raise CopyError(f"{counted(len(synced.problems), 'path')} failed.")


def _print_synced(synced: Synced, *, is_dry_run: bool) -> None:
    if is_dry_run:
        for verb, paths in (("copy", synced.copied), ("delete", synced.deleted)):
            for path in paths:
                print_line(f"{verb} {printable(path)}")
    for conflict in synced.conflicts:
        say(printable(f"Left alone: {conflict.path}. {conflict.reason}."))
    for problem in synced.problems:
        say(problem)
    copied, deleted = ("Would copy", "delete") if is_dry_run else ("Copied", "deleted")
    done = f"{copied} {counted(len(synced.copied), 'file')} ({byte_size(synced.size)})"
    say(f"{done}, and {deleted} {len(synced.deleted):,}." if synced.deleted else f"{done}.")


@click.command(
    epilog=examples(
        "agentcore-tui carry dev '~/app'",
        "agentcore-tui carry dev --to ./rescued",
        "agentcore-tui carry dev --off",
    )
)
@session_argument
@click.argument("folder", required=False)
@click.option("--to", metavar="DIR", help="Write the copy into this folder. It needs no VM.")
@click.option("--older", type=click.IntRange(0), metavar="N", help="With --to, an earlier copy.")
@click.option("--off", is_flag=True, help="Stop carrying. The copy stays.")
@opt.json_option
@opt.shared_options
def carry(
    options: Options,
    session: str,
    folder: str | None,
    to: str | None,
    older: int | None,
    off: bool,
    as_json: bool,
) -> None:
    """Keep a copy of a VM's FOLDER on this computer, which `resume` puts back.

    With no FOLDER, it lists what is carried.
    """
    if (off and to is not None) or (older is not None and to is None):
        raise click.UsageError("--older goes with --to, and --off with neither.")
    found = options.client().session(session)
    if to is not None:
        copied = found.extract(to, folder, older=older or 0)
        if as_json:
            print_json(copied.as_dict())
        say(f"Wrote {counted(copied.files, 'file')} into {', '.join(copied.paths)}.")
        return
    if off:
        folders = found.stop_carrying(folder)
    else:
        folders = found.carried() if folder is None else found.carry(folder)
    if as_json:
        print_json([each.as_dict() for each in folders])
    elif not folders:
        say(f"Nothing is carried. To begin, name a folder: agentcore-tui carry {session} '~/app'")
    else:
        for line in (line for each in folders for line in _described(each)):
            print_line(printable(line))


def _described(folder: CarriedFolder) -> list[str]:
    state = "carried" if folder.is_on else "no longer carried"
    when = "It has no copy yet." if folder.age_seconds is None else ""
    lines = [
        f"{folder.folder} is {state}. {when or f'Its copy is {age(folder.age_seconds or 0)} old.'}"
    ]
    for number, copy in enumerate(folder.copies):
        which = f"--older {number}" if number else "latest"
        lines.append(
            f"  {which:<9}  {copy.made_at}  {counted(copy.files, 'file')}, {byte_size(copy.size)}"
        )
    if folder.skipped:
        lines.append(f"  Caches are left out: {', '.join(folder.skipped)}.")
    return [*lines, f"  {folder.problem}"] if folder.problem else lines


@click.command(epilog=examples("agentcore-tui resume dev"))
@session_argument
@opt.json_option
@opt.yes_option
@opt.shared_options
def resume(options: Options, session: str, as_json: bool, yes: bool) -> None:
    """Start a new billed VM for a stopped session, with its carried folders and its shells.

    It runs the set-up, and no old command.
    """
    found = options.client().session(session)
    resumed = found.resume(yes=yes)
    if as_json:
        print_json(resumed.as_dict())
        return
    say(
        f"Session {found.name} is still running."
        if resumed.was_running
        else f"Resumed {found.name}."
    )
    for what, names in (("Put back", resumed.folders), ("Reopened", resumed.shells)):
        if names:
            say(printable(f"{what} {', '.join(names)}."))
    for line in resumed.missing:
        say(line)


@click.command(epilog=examples("agentcore-tui setup dev"))
@session_argument
@click.option("--skip", is_flag=True, help="End one that is running, so that the shell opens.")
@opt.shared_options
def setup(options: Options, session: str, skip: bool) -> None:
    """Print the output of the set-up that the config file gave a session's VM."""
    info = options.client().session(session).set_up(skip=skip)
    for line in info.output.splitlines():
        print_line(printable(line.expandtabs()))
    if info.state == "none":
        say("No set-up has run in that session since the server started.")
    else:
        state = "skipped" if skip else info.state
        say(f"The set-up failed. {info.problem}" if info.problem else f"The set-up is {state}.")
