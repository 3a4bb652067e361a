"""What MCP adds to `run`, beside the Python API's own call."""

import os
import sys
from statistics import median
from time import perf_counter

from mcp import Client, StdioServerParameters

from agentcore_tui import AsyncClient
from benchmarks import table
from benchmarks.distant_service import distant_service
from tests.support.terminal import COMMAND

ROUNDS = table.count(40, quick=2)
# The second prints 589 KB, which is cut.
COMMANDS = "true", "seq 100000"


async def milliseconds_for(call):
    started = perf_counter()
    result = await call
    return (perf_counter() - started) * 1000, result


async def compare(shell, agent, command):
    """Time the two in turns, so that a busy moment falls on both."""
    bare, through_mcp = [], []
    for _ in range(ROUNDS):
        taken, result = await milliseconds_for(shell.run(command, plain=True))
        assert result.exit_code == 0
        bare.append(taken)
        call = agent.call_tool("run", {"shell": shell.name, "command": command})
        taken, reply = await milliseconds_for(call)
        assert reply.content[0].text.startswith("Exit status 0.")
        through_mcp.append(taken)
    return median(bare), median(through_mcp)


async def run():
    with distant_service() as arn:
        shell = await AsyncClient().new_shell(arn, name="dev")
        server = StdioServerParameters(command=COMMAND, args=["mcp", "dev"], env=dict(os.environ))
        async with Client(server) as agent:
            medians = {command: await compare(shell, agent, command) for command in COMMANDS}
    for command, (bare, through_mcp) in medians.items():
        added = through_mcp - bare
        figures = f"{through_mcp:.0f} ms; `shell.run` {bare:.0f} ms; adds {added:.0f} ms"
        yield f"`run` of `{command}` through MCP, median", figures, "adds under 100 ms", added < 100


if __name__ == "__main__":
    sys.exit(table.main(__doc__, {"run": run}))
