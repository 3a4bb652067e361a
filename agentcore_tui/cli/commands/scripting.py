"""`new`, `run`, `send`, `capture` and `wait`."""

import contextlib
import sys

import click

from agentcore_tui.api.result import Result
from agentcore_tui.cli import completing
from agentcore_tui.cli import options as opt
from agentcore_tui.cli.options import Options, examples
from agentcore_tui.cli.printing.command_output import TIMED_OUT, Gathered, Streamed, status_of
from agentcore_tui.cli.printing.lines import print_json, print_line, say, write
from agentcore_tui.errors import TimedOutError
from agentcore_tui.text import printable


def _seconds(text: str) -> float:
    if not 0 < (seconds := float(text)) < 10**7:
        raise ValueError(f"{printable(text)} is not a number of seconds above 0.")
    return seconds


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError("Write it as NAME=VALUE.")
    return name, value


shell_argument = click.argument("shell", shell_complete=completing.shell_names)
timeout_option = click.option(
    "--timeout",
    type=_seconds,
    metavar="SECONDS",
    help="Stop waiting after this long, with status 124.",
)


@click.command(
    epilog=examples(
        "agentcore-tui new support_agent --name dev", "agentcore-tui new dev --name logs"
    )
)
@click.argument("target", metavar="TARGET|SESSION", shell_complete=completing.session_names)
@click.option("--name", help="The shell's name. With a TARGET, the new session's too.")
@click.option("--cwd", metavar="FOLDER", help="Start in this folder of the VM.")
@click.option(
    "--env", type=_variable, multiple=True, metavar="NAME=VALUE", help="Export this. Repeatable."
)
@click.option("--no-setup", is_flag=True, help="Leave out the config's set-up of a new VM.")
@opt.qualifier_option
@opt.json_option
@opt.yes_option
@opt.shared_options
def new(
    options: Options,
    target: str,
    name: str | None,
    cwd: str | None,
    env: tuple[tuple[str, str], ...],
    no_setup: bool,
    qualifier: str | None,
    as_json: bool,
    yes: bool,
) -> None:
    """Open a shell for scripts, and print its id once it is ready.

    With a TARGET this starts a new billed VM.
    """
    shell = options.client().new_shell(
        target, name=name, cwd=cwd, env=dict(env), qualifier=qualifier, set_up=not no_setup, yes=yes
    )
    if as_json:
        print_json(shell.info().as_dict())
    else:
        print_line(shell.id)


@click.command(
    epilog=examples(
        "agentcore-tui run dev -- 'cd app && make'", "agentcore-tui run dev --json -- pwd"
    )
)
@shell_argument
@click.argument("command", nargs=-1, required=True)
@timeout_option
@click.option("--plain", is_flag=True, help="Print text only, without escape sequences.")
@opt.json_option
@opt.shared_options
def run(
    options: Options,
    shell: str,
    command: tuple[str, ...],
    timeout: float | None,
    plain: bool,
    as_json: bool,
) -> None:
    """Run a command in a shell from `new`, and exit with its status.

    One argument is a shell line; several arrive exactly as given. The shell's directory and
    variables persist. After a time-out (124) the command is left running. Any other failure that
    is not the command's own exits with 255.
    """
    output = Gathered() if as_json else Streamed()
    line = command[0] if len(command) == 1 else command

    def run_it() -> Result:
        found = options.client().shell(shell)
        return found.run(line, timeout=timeout, plain=plain, on_output=output.write)

    sys.exit(status_of(run_it, output))


@click.command(
    epilog=examples(
        "agentcore-tui send dev --enter 'make test'", "agentcore-tui send dev --key ctrl+c"
    )
)
@shell_argument
@click.argument("text", required=False, default="")
@click.option("--key", "keys", multiple=True, metavar="KEY", help="Press it after the text.")
@click.option("--enter", is_flag=True, help="Press Enter at the end.")
@opt.shared_options
def send(options: Options, shell: str, text: str, keys: tuple[str, ...], enter: bool) -> None:
    """Type into a shell. It fails unless the service confirms that it has the keys."""
    if not (text or keys or enter):
        raise click.UsageError("Give some TEXT, a --key or --enter.")
    options.client().shell(shell).send(text, keys=keys, enter=enter)


@click.command(epilog=examples("agentcore-tui capture dev", "agentcore-tui capture dev --follow"))
@shell_argument
@click.option("--scrollback", is_flag=True, help="Begin with all that has scrolled away.")
@click.option("--ansi", is_flag=True, help="Keep colours and styles.")
@click.option("--follow", is_flag=True, help="Go on printing lines until the shell ends.")
@opt.shared_options
def capture(options: Options, shell: str, scrollback: bool, ansi: bool, follow: bool) -> None:
    """Print what is on a shell's screen."""
    found = options.client().shell(shell)
    if not follow:
        write("stdout", found.capture(scrollback=scrollback, ansi=ansi).encode())
        return
    with contextlib.closing(found.follow(scrollback=scrollback, ansi=ansi)) as pieces:
        for lines in pieces:
            write("stdout", lines.encode(errors="replace"))


@click.command(
    epilog=examples(
        "agentcore-tui wait dev --for '\\d+ passed' --timeout 600",
        "agentcore-tui wait dev --prompt",
    )
)
@shell_argument
@click.option("--for", "pattern", metavar="REGEX", help="Until this is, or comes, on the screen.")
@click.option("--new", "only_new", is_flag=True, help="With --for, match only what comes from now.")
@click.option(
    "--quiet",
    type=_seconds,
    metavar="SECONDS",
    help="Until nothing has been printed for this long.",
)
@click.option("--prompt", is_flag=True, help="Until it is at its prompt.")
@click.option("--attention", is_flag=True, help="Until it needs you or finishes. Prints which.")
@timeout_option
@opt.shared_options
def wait(
    options: Options,
    shell: str,
    pattern: str | None,
    only_new: bool,
    quiet: float | None,
    prompt: bool,
    attention: bool,
    timeout: float | None,
) -> None:
    """Wait for a shell. A time-out exits with 124."""
    if (pattern is not None) + (quiet is not None) + prompt + attention != 1:
        raise click.UsageError("Give one of --for, --quiet, --prompt and --attention.")
    if only_new and pattern is None:
        raise click.UsageError("--new goes with --for.")
    found = options.client().shell(shell)
    try:
        if pattern is not None:
            found.wait_for(pattern, new=only_new, timeout=timeout)
        elif quiet is not None:
            found.wait_quiet(quiet, timeout=timeout)
        elif attention:
            awaited = found.wait_attention(timeout=timeout)
            print_line(": ".join(filter(None, [awaited.attention, awaited.question])))
        else:
            found.wait_prompt(timeout=timeout)
    except TimedOutError as error:
        say(f"agentcore-tui: {error}")
        sys.exit(TIMED_OUT)
