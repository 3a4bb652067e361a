"""`server status`, `server stop` and `server restart`."""

import click

from agentcore_tui.cli.options import Options, examples, json_option, shared_options
from agentcore_tui.cli.printing.lines import print_json, print_line, say
from agentcore_tui.text import counted, duration, printable


@click.group(epilog=examples("agentcore-tui server status", "agentcore-tui server restart"))
def server() -> None:
    """Look at, stop or restart the process that holds your shells.

    The first command that needs it starts it, and it exits when it has nothing to hold.
    """


@server.command(epilog=examples("agentcore-tui server status --json"))
@json_option
@shared_options
def status(options: Options, as_json: bool) -> None:
    """Say whether a server is running, and what it holds."""
    found = options.client().server_status()
    if as_json:
        print_json({"running": found is not None, **(found.as_dict() if found else {})})
    elif found is None:
        print_line("No server is running.")
    else:
        holds = [
            counted(number, noun)
            for number, noun in (
                (found.windows, "window"),
                (found.shells, "connected shell"),
                (found.kept_sessions, "kept session"),
                (found.unread_shells, "unread screen"),
                (found.copies, "transfer"),
                (found.forwards, "forwarded port"),
                (found.ssh_connections, "ssh connection"),
                (found.watches, "watched folder"),
            )
            if number
        ]
        print_line(
            f"The server is running: version {printable(found.version)}, process {found.pid}, up "
            f"for {duration(found.uptime_seconds)}. It holds {', '.join(holds) or 'nothing'}."
        )


@server.command(epilog=examples("agentcore-tui server stop"))
@shared_options
def stop(options: Options) -> None:
    """End the server. Windows close, screens are dropped, and no VM is kept awake any more.

    The shells are detached, and run on until their VMs idle out.
    """
    say("Stopped the server." if options.client().stop_server() else "No server is running.")


@server.command(epilog=examples("agentcore-tui server restart"))
@shared_options
def restart(options: Options) -> None:
    """Replace the server with one of this version, keeping every screen and shell."""
    options.client().restart_server()
    say("Restarted the server.")
