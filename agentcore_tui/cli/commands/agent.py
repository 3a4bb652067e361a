"""`ask`, `logs` and `describe`."""

import json
import sys
from typing import Any

import click

from agentcore_tui.cli import completing
from agentcore_tui.cli import options as opt
from agentcore_tui.cli.options import Options, examples
from agentcore_tui.cli.printing import agent_output
from agentcore_tui.cli.printing.lines import is_terminal, print_json, print_line, say
from agentcore_tui.control.agent_replies import AgentEvent
from agentcore_tui.control.agent_words import description_rows
from agentcore_tui.errors import AgentStoppedError
from agentcore_tui.text import printable


@click.command(
    epilog=examples(
        "agentcore-tui ask dev 'why is login slow?'",
        "git diff | agentcore-tui ask support_agent",
        """agentcore-tui ask search_agent --payload '{"query": "refunds"}'""",
    )
)
@click.argument("target", metavar="SESSION|TARGET", shell_complete=completing.session_names)
@click.argument("words", metavar="[PROMPT]...", nargs=-1)
@click.option("--payload", metavar="JSON", help="What a runtime gets, in place of a prompt.")
@click.option(
    "--tool-result",
    "tool_results",
    metavar="ID=TEXT",
    multiple=True,
    help="The result of an inline function that the agent waits for.",
)
@click.option("--history", is_flag=True, help="Print the conversation so far, and send nothing.")
@opt.session_id_option
@opt.qualifier_option
@opt.auth_option
@click.option("--json", "as_json", is_flag=True, help="Print the events, one JSON object a line.")
@opt.yes_option
@opt.shared_options
def ask(
    options: Options,
    target: str,
    words: tuple[str, ...],
    payload: str | None,
    tool_results: tuple[str, ...],
    history: bool,
    as_json: bool,
    **others: Any,
) -> None:
    """Give a session's agent a message, and print its answer as it comes.

    The answer goes to stdout and the tool calls to stderr. With no PROMPT it is read from stdin.
    For a TARGET a VM is started, and stopped afterwards. The status is 0 only for a whole answer.
    """
    printer = agent_output.AnswerPrinter(is_history=history)
    on_event = agent_output.print_event_as_json if as_json else printer.print
    has_message = bool(words or tool_results) or payload is not None
    if history and has_message:
        raise click.UsageError("--history sends nothing, so it takes no message.")
    try:
        if history:
            for event in _history(options, others["session_id"] or target):
                on_event(event)
            return
        options.client(printer.say).ask(
            target,
            (" ".join(words) if words else None) if has_message else _read_prompt(),
            payload=payload,
            tool_results=dict(map(_id_and_text, tool_results)),
            on_event=on_event,
            **others,
        )
    except AgentStoppedError as error:
        if error.reason != "tool_use":
            raise
        how = "In a session, `agentcore-tui ask SESSION --tool-result ID=TEXT` gives it."
        raise AgentStoppedError(f"{error} {how}") from None
    finally:
        printer.end_line()


def _history(options: Options, session: str) -> list[AgentEvent]:
    if not (events := options.client().session(session).conversation()):
        say("The server holds no conversation with this session's agent.")
    return events


def _read_prompt() -> str:
    if is_terminal("stdin"):
        say("Type the prompt, and then press Ctrl+D on a line of its own.")
    return sys.stdin.buffer.read().decode(errors="replace").rstrip("\n") if sys.stdin else ""


def _id_and_text(given: str) -> tuple[str, str]:
    tool_id, equals, text = given.partition("=")
    if not (tool_id and equals):
        raise click.UsageError("--tool-result takes ID=TEXT, with the id that `ask` printed.")
    return tool_id, text


@click.command(
    epilog=examples(
        "agentcore-tui logs dev --follow",
        "agentcore-tui logs support_agent --session-id ID --since 2h",
    )
)
@click.argument("session", shell_complete=completing.session_names)
@click.option("--follow", "-f", is_flag=True, help="Go on printing new lines.")
@click.option(
    "--since", metavar="DURATION", default="10m", help="How far back. The default is 10m."
)
@click.option("--session-id", metavar="ID", help="With a TARGET, a session that is not known here.")
@opt.qualifier_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@opt.shared_options
def logs(options: Options, session: str, since: str, as_json: bool, **others: Any) -> None:
    """Print a session's lines from CloudWatch Logs. It starts no VM."""
    from agentcore_tui.model import parse_duration

    is_empty = True
    for line in options.client().logs(session, since=parse_duration(since), **others):
        is_empty = False
        if as_json:
            print_line(json.dumps(line.as_dict()))
        else:
            agent_output.print_log_line(line)
    if is_empty:
        say(f"No line in the last {since}. New ones take some seconds; --since looks further back.")


@click.command(epilog=examples("agentcore-tui describe support_agent"))
@click.argument("target")
@opt.qualifier_option
@opt.json_option
@opt.shared_options
def describe(options: Options, target: str, qualifier: str | None, as_json: bool) -> None:
    """Describe a harness or a runtime. The values of its variables are never shown."""
    description = options.client().describe(target, qualifier=qualifier)
    if as_json:
        print_json(description.as_dict())
        return
    for label, text in description_rows(description):
        print_line(f"{label:<12}{printable(text)}")
