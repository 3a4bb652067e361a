import pytest


@pytest.fixture
async def run(keeping, network, cli, start):
    """Runs a command in a new shell called `dev`, and gives its status and output."""
    result = await cli("new", "support_agent", "--name", "dev")
    assert (result.returncode, result.stderr) == (0, "")

    async def run_in_dev(line, *options):
        process = await start("run", "dev", "--timeout", "20", *options, "--", line)
        output, errors = await process.communicate()
        assert errors == b""
        return process.returncode, output

    return run_in_dev
