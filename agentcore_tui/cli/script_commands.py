"""`new`, `run`, `send`, `capture` and `wait`. They go through whoever holds the shell."""

from __future__ import annotations

import os
import re
import shlex
import sys
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import click

from agentcore_tui.cli import lookup
from agentcore_tui.cli import options as opt
from agentcore_tui.cli.exec_command import TIMED_OUT
from agentcore_tui.cli.options import Options, examples
from agentcore_tui.cli.output import OWN_FAILURE, print_json, print_line, say, write
from agentcore_tui.model import ShellKey, UserError
from agentcore_tui.text import printable

if TYPE_CHECKING:
    from agentcore_tui.cli.watching import RunWatch
    from agentcore_tui.control.channel import Channel

T = TypeVar("T")

_LONGEST_COMMAND_BYTES = 64 * 1024
_KEY_NAMES = {
    "esc": "escape",
    "return": "enter",
    "del": "delete",
    "pgup": "pageup",
    "pgdn": "pagedown",
}


def _seconds(text: str) -> float:
    if not 0 < (seconds := float(text)) < 10**7:
        raise ValueError(f"{printable(text)} is not a number of seconds above 0.")
    return seconds


shell_argument = click.argument("shell", shell_complete=lookup.shell_names)
timeout_option = click.option(
    "--timeout",
    type=_seconds,
    metavar="SECONDS",
    help="Stop waiting after this long, with status 124.",
)


class _Shell:
    """The shell that the user named."""

    def __init__(self, options: Options, name: str, timeout: float | None = None) -> None:
        from agentcore_tui.roster.names import find_shells

        self._options = options
        self._roster = roster = lookup.read_roster()
        self._deadline = timeout and time.monotonic() + timeout
        self.key: ShellKey = lookup.the_only(roster, find_shells(roster, name), "shell", name)

    def talk(self, conversation: Callable[[Channel], Awaitable[T]]) -> T:
        """Raises TimeoutError at the deadline."""
        import asyncio

        from agentcore_tui.cli import holders

        async def in_time(channel: Channel) -> T:
            async with asyncio.timeout(self._deadline and self._deadline - time.monotonic()):
                return await conversation(channel)

        return holders.talk(self._options, self.key, in_time, self._roster)


@click.command(
    epilog=examples(
        "agentcore-tui new support_agent --name dev", "agentcore-tui new dev --name logs"
    )
)
@click.argument("target", metavar="TARGET|SESSION", shell_complete=lookup.session_names)
@click.option("--name", help="The shell's name. With a TARGET, the new session's too.")
@opt.qualifier_option
@opt.json_option
@opt.yes_option
@opt.shared_options
def new(
    options: Options, target: str, name: str | None, qualifier: str | None, as_json: bool, yes: bool
) -> None:
    """Open a shell for scripts, and print its id once it is ready.

    With a TARGET this starts a new billed VM.
    """
    from agentcore_tui.cli import holders, listing
    from agentcore_tui.control.messages import NewShell, Ready

    roster = lookup.read_roster()
    session, name = lookup.session_named(roster, target), name and name.strip()
    request = NewShell(session or target, name, qualifier, yes)
    key = holders.talk(options, session, lambda channel: channel.ask(request, Ready)).key
    if as_json:
        roster = lookup.read_roster()
        print_json(listing.describe(roster.slots(key.session), roster.require_shell(key)))
    else:
        print_line(key.shell_id)


@click.command(
    epilog=examples(
        "agentcore-tui run dev -- 'cd app && make'", "agentcore-tui run dev --json -- pwd"
    )
)
@shell_argument
@click.argument("command", nargs=-1, required=True)
@timeout_option
@click.option("--plain", is_flag=True, help="Leave out colours and other escape sequences.")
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
    from agentcore_tui.cli.exec_output import Gathered, Streamed
    from agentcore_tui.cli.watching import RunWatch
    from agentcore_tui.terminal.plain import PlainText

    output, watch = Gathered() if as_json else Streamed(), None
    text = PlainText()

    def show(data: bytes) -> None:
        output.write("stdout", text.feed(data) if plain else data)

    status: int | None = None
    left = "It is still running: use `wait --prompt`, or `send --key ctrl+c`."
    try:
        key = (named := _Shell(options, shell, timeout)).key
        watch = RunWatch(key, _line(command), os.urandom(6).hex(), show)
        named.talk(watch.follow)
        status, problem = _result_of(watch)
        exit_status = OWN_FAILURE if problem or status is None else status
    except TimeoutError:
        fate = left if watch and watch.has_begun else "Look with `capture` before you run it again."
        problem, exit_status = f"The command timed out. {fate}", TIMED_OUT
    except KeyboardInterrupt:
        problem, exit_status = f"Interrupted. {left * bool(watch and watch.has_begun)}", 130
    except UserError as error:
        typed = " The command had been typed, and how it ended is unknown."
        problem, exit_status = f"{error}{typed * bool(watch and watch.has_begun)}", OWN_FAILURE
    output.write("stdout", text.finish())
    if problem:
        say(f"agentcore-tui: {problem}")
    output.finish(status, problem)
    sys.exit(exit_status)


def _line(command: tuple[str, ...]) -> bytes:
    line = os.fsencode(command[0] if len(command) == 1 else shlex.join(command))
    if not line.strip():
        raise UserError("The command is empty. Give one after --.")
    if len(line) > _LONGEST_COMMAND_BYTES:
        raise UserError("The command is over 64 KB. Build a script in the VM with several.")
    return line


def _result_of(watch: RunWatch) -> tuple[int | None, str | None]:
    status = watch.exit.status if watch.exit else watch.reader.status
    if status is None:
        why = f"a gap in its output ({watch.gap})" if watch.gap else "the end of its shell"
        return None, f"After {why}, whether the command ran is unknown. It was not typed again."
    if watch.gap:
        return status, f"A gap cut the output: {watch.gap}. The exit status was {status}."
    return status, None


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
    from agentcore_tui.control.messages import Done, Send

    names = (*map(_key_name, keys), *["enter"] * enter)
    if not text and not names:
        raise click.UsageError("Give some TEXT, a --key or --enter.")
    named = _Shell(options, shell)
    named.talk(lambda channel: channel.ask(Send(named.key, os.fsencode(text), names), Done))


def _key_name(given: str) -> str:
    from agentcore_tui.tty.keys import encode_key

    name = given if len(given) == 1 else "".join(given.lower().split())
    name = re.sub(r"^(control|ctrl|c)[+-](?=.)|^\^(?=.)", "ctrl+", name)
    name = re.sub(r"^(alt|meta|m)[+-](?=.)", "alt+", _KEY_NAMES.get(name, name))
    if encode_key(name, application_cursor=False) is None:
        raise UserError(
            f"'{printable(given)}' is not a key. Use one such as enter, escape, tab, backspace, "
            "up, pagedown, f5, ctrl+c or alt+b."
        )
    return name


@click.command(epilog=examples("agentcore-tui capture dev", "agentcore-tui capture dev --follow"))
@shell_argument
@click.option("--scrollback", is_flag=True, help="Begin with all that has scrolled away.")
@click.option("--ansi", is_flag=True, help="Keep colours and styles.")
@click.option("--follow", is_flag=True, help="Go on printing lines until the shell ends.")
@opt.shared_options
def capture(options: Options, shell: str, scrollback: bool, ansi: bool, follow: bool) -> None:
    """Print what is on a shell's screen."""
    from agentcore_tui.control.messages import Capture, Output

    named, out = _Shell(options, shell), partial(write, "stdout")
    if follow:
        from agentcore_tui.cli.watching import PrintingWatch

        watch = PrintingWatch(named.key, out, scrollback=scrollback, styled=ansi)
        named.talk(watch.follow)
        watch.finish()
    else:
        out(named.talk(lambda c: c.ask(Capture(named.key, scrollback, ansi), Output)).data)


@click.command(
    epilog=examples(
        "agentcore-tui wait dev --for '\\d+ passed' --timeout 600",
        "agentcore-tui wait dev --prompt",
    )
)
@shell_argument
@click.option("--for", "pattern", metavar="REGEX", help="Until this is, or comes, on the screen.")
@click.option("--new", "only_new", is_flag=True, help="Match only what is printed from now on.")
@click.option(
    "--quiet",
    type=_seconds,
    metavar="SECONDS",
    help="Until nothing has been printed for this long.",
)
@click.option("--prompt", is_flag=True, help="Until a shell from `new` is at its prompt.")
@timeout_option
@opt.shared_options
def wait(
    options: Options,
    shell: str,
    pattern: str | None,
    only_new: bool,
    quiet: float | None,
    prompt: bool,
    timeout: float | None,
) -> None:
    """Wait for a shell. A time-out exits with 124."""
    from agentcore_tui.cli.watching import PatternWatch, QuietWatch
    from agentcore_tui.control.messages import AwaitPrompt, Done

    if (pattern is not None) + (quiet is not None) + prompt != 1:
        raise click.UsageError("Give one of --for, --quiet and --prompt.")
    if only_new and pattern is None:
        raise click.UsageError("--new goes with --for.")
    compiled, named = _compiled(pattern or ""), _Shell(options, shell, timeout)
    try:
        if prompt:
            named.talk(lambda channel: channel.ask(AwaitPrompt(named.key), Done))
            return
        watch = (
            QuietWatch(named.key, quiet)
            if quiet
            else PatternWatch(named.key, compiled, only_new=only_new)
        )
        named.talk(watch.follow)
    except TimeoutError:
        say(f"agentcore-tui: Gave up after {timeout:g} s. `capture` shows the screen.")
        sys.exit(TIMED_OUT)
    if not watch.is_over:
        raise UserError("The shell ended first.")


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern, re.MULTILINE)
    except (re.error, OverflowError) as error:
        raise UserError(
            f"'{printable(pattern)}' is not a regular expression: {error}. "
            "Put a backslash before a character that is meant as itself."
        ) from None
