"""What a program that imports the API sees, and the manual's examples."""

import asyncio
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import agentcore_tui
from agentcore_tui import errors

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/python.md").read_text()
EXAMPLES = re.findall(r"(?ms)^```python\n(.*?)^```", MANUAL)
TYPED_SCRIPT = """from typing import assert_type
from agentcore_tui import AsyncClient, Client, Event, Shell

with Client(profile="dev") as client:
    shell = client.new_shell("support_agent", name="ci")
    assert_type(shell, Shell)
    assert_type(shell.run("true", timeout=600).exit_code, int)
    assert_type(shell.session.exec(["true"]).stdout_bytes, bytes)
    assert_type(next(client.events()), Event)
    client.new_shell(shell.session)
    shell.run("true", time_out=600)  # type: ignore[call-arg]
    shell.session.keep("4h")  # type: ignore[arg-type]
    Client(profil="dev")  # type: ignore[call-arg]

async def main() -> None:
    async with AsyncClient() as client:
        shell = await client.shell("ci")
        assert_type((await shell.run("true")).exit_code, int)
        await shell.run("true", time_out=600)  # type: ignore[call-arg]
"""


def methods_of(kind):
    functions = inspect.getmembers(kind, inspect.isfunction)
    return {name: inspect.signature(each) for name, each in functions if not name.startswith("_")}


@pytest.mark.parametrize("name", ["Client", "Session", "Shell", "Forward"])
def test_both_kinds_have_the_same_methods_and_the_manual_lists_them(name):
    methods = methods_of(getattr(agentcore_tui, name))
    assert methods == methods_of(getattr(agentcore_tui, f"Async{name}"))
    assert [each for each in methods if f"`{name.lower()}.{each}(" not in MANUAL] == []


def test_the_manual_lists_every_exception():
    names = [name for name, _ in inspect.getmembers(errors, inspect.isclass)]
    assert [name for name in names if f"| `{name}` |" not in MANUAL] == []


async def test_importing_and_using_it_loads_nothing_heavy(server):
    script = (
        "import sys; from agentcore_tui import AsyncClient, Client\n"
        "Client().new_shell('support_agent').run('true'); print(*sys.modules)"
    )
    loaded = await asyncio.to_thread(subprocess.check_output, [sys.executable, "-c", script])
    heavy = {"textual", "rich", "botocore", "websockets", "asyncio", "click"}
    assert heavy & set(loaded.decode().split()) == set()


def test_mypy_types_a_users_script(tmp_path):
    """Strict mypy also fails if it finds nothing wrong on a line that says to ignore an error."""
    (tmp_path / "script.py").write_text(TYPED_SCRIPT)
    command = [sys.executable, "-m", "mypy", "--strict", tmp_path / "script.py"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
async def test_an_example_works_twice_and_leaves_no_vm(example, server, service, tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/main.py").write_text("print('hello')\n")
    for _ in range(2):
        result = await asyncio.to_thread(
            subprocess.run,
            [sys.executable, "-c", example],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=50,
        )
        assert (result.returncode, result.stderr, bool(result.stdout)) == (0, "", True)
        assert service.count("vm_started") == service.count("vm_stopped")
