"""The first word of `ask`, beside the bare call that botocore makes."""

import os
import statistics
import subprocess
import sys
from time import perf_counter, sleep

import botocore.session

from agentcore_tui import Client
from benchmarks import table
from benchmarks.distant_service import distant_service
from benchmarks.processes import SETTLING_SECONDS
from tests.support.terminal import COMMAND

ROUNDS = table.count(15, quick=2)
# Longer than the server keeps a connection, as between two messages that a person types.
PAUSE_SECONDS = table.count(11, quick=0)
PAUSED_ROUNDS = table.count(3, quick=1)
MOST_ADDED_SECONDS = 0.1
PROMPT = "hello"


def bare_call(client, session):
    """Time a botocore client that is built and connected already, which is its best case."""
    started, first = perf_counter(), None
    messages = [{"role": "user", "content": [{"text": PROMPT}]}]
    reply = client.invoke_harness(
        harnessArn=session.target, runtimeSessionId=session.id, messages=messages
    )
    for event in reply["stream"]:
        first = first or ("contentBlockDelta" in event and perf_counter())
    return first - started


def through_the_api(session):
    started, heard = perf_counter(), {}
    session.ask(PROMPT, on_event=lambda event: heard.setdefault(event.kind, perf_counter()))
    return heard["text"] - started


def through_the_command(session):
    """Time it from before its process starts."""
    started, command = perf_counter(), [COMMAND, "ask", session.name, PROMPT]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert os.read(process.stdout.fileno(), 1)
        seconds = perf_counter() - started
        process.stdout.read()
    return seconds


def after_a_pause(session):
    sleep(PAUSE_SECONDS)
    return through_the_command(session)


async def first_word():
    with distant_service() as arn:
        session = Client(on_notice=lambda _: None).new_shell(arn, name="dev").session
        client = botocore.session.get_session().create_client("bedrock-agentcore", "us-west-2")
        sleep(SETTLING_SECONDS)
        rounds = [
            (bare_call(client, session), through_the_api(session), through_the_command(session))
            for _ in range(ROUNDS)
        ]
        paused = statistics.median(after_a_pause(session) for _ in range(PAUSED_ROUNDS))
    bare, api, command = map(statistics.median, zip(*rounds, strict=True))
    ways = {"`session.ask`": api, "`ask`": command, f"`ask`, after {PAUSE_SECONDS} s idle": paused}
    for name, seconds in ways.items():
        added = seconds - bare
        figures = f"{seconds * 1000:.0f} ms; bare {bare * 1000:.0f} ms; adds {added * 1000:.0f} ms"
        yield f"First word of {name}", figures, "adds under 100 ms", added < MOST_ADDED_SECONDS


if __name__ == "__main__":
    sys.exit(table.main(__doc__, {"first_word": first_word}))
