"""An exception for each cause."""

import contextlib
import os

import pytest

from agentcore_tui import AsyncClient, PartlyListedError, errors
from tests.server.helping import after
from tests.support.isolation import DEAD_LOOPBACK_ENDPOINT


@pytest.fixture
def new_client():
    """The two kinds share the code that raises."""
    return AsyncClient


@contextlib.contextmanager
def raises_just(kind):
    with pytest.raises(errors.UserError) as caught:
        yield caught
    assert caught.type is kind, caught.value


async def test_names(client, shell):
    for find in (client.shell, client.session, client.find, client.new_shell):
        with raises_just(errors.NotFoundError):
            await find("absent")
    with raises_just(errors.NameTakenError):
        await client.new_shell("support_agent", name="ci")
    other = await client.new_shell("support_agent")
    with raises_just(errors.NameTakenError):
        await other.session.rename("ci")
    await other.rename("ci")
    with raises_just(errors.AmbiguousNameError):
        await client.shell("ci")


async def test_bad_input(client, shell):
    for attempt in (
        lambda: shell.run(" "),
        lambda: shell.run("a\0b"),
        lambda: shell.send(keys="hyper+q"),
        lambda: shell.wait_for("("),
        lambda: shell.session.keep(float("nan")),
        lambda: shell.session.keep(float("inf")),
        lambda: shell.session.keep(1e30),
        lambda: shell.session.forward(),
        lambda: shell.session.forward(70_000),
        lambda: shell.session.exec("true", timeout=0),
        lambda: shell.session.upload([]),
        lambda: client.exec("ci", "true", auth="password"),
        lambda: client.exec("ci", "true", output="loud"),
        lambda: client.url("ci", expires=0),
        lambda: client.stop(),
    ):
        with raises_just(errors.UserError):
            await attempt()
    assert (await shell.session.info()).kept


async def test_a_shell_that_is_busy_or_gone(shell):
    with raises_just(errors.TimedOutError) as caught:
        await shell.run("echo so far; cat", timeout=3)
    assert (caught.value.stdout_bytes, caught.value.exit_code) == (b"so far\n", None)
    with raises_just(errors.NotAtPromptError):
        await shell.run("true")
    with raises_just(errors.TimedOutError):
        await shell.wait_prompt(timeout=0.05)
    with raises_just(errors.NotConfirmedError):
        await shell.kill(yes=False)
    await shell.kill()
    for attempt in (lambda: shell.run("true"), lambda: shell.wait_for("never")):
        with raises_just(errors.GoneError):
            await attempt()


async def test_a_gap_in_a_commands_output(shell, service, network, home):
    def cut(*_):
        if not (home / "go").exists():
            network.reset()
            (home / "go").touch()

    with raises_just(errors.IncompleteError) as caught:
        await shell.run(f"echo begun; {after(home / 'go')}; (exit 4)", on_output=cut)
    assert caught.value.exit_code == 4


async def test_what_the_service_refuses(client, service):
    for kind, refusal in (
        (errors.NoRoomError, (402, "ServiceQuotaExceededException")),
        (errors.ServiceError, (400, "ValidationException")),
        (errors.AccessDeniedError, (403, "AccessDeniedException")),
    ):
        service.refuse_next(*refusal)
        with raises_just(kind):
            await client.new_shell("support_agent")
    assert await client.shells() == []
    service.denied = {"ListAgentRuntimes"}
    with raises_just(PartlyListedError) as caught:
        await client.targets()
    assert {target.kind for target in caught.value.targets} == {"harness"}


async def test_a_login_or_a_network_that_does_not_work(server, service):
    arn = service.arn("support_agent")
    for client in (
        AsyncClient(profile="absent"),
        AsyncClient(env=os.environ | {"AWS_SECRET_ACCESS_KEY": "wrong"}),
    ):
        with raises_just(errors.LoginError):
            await client.exec(arn, "true")
    dead = {name: DEAD_LOOPBACK_ENDPOINT for name in os.environ if "ENDPOINT_URL" in name}
    with raises_just(errors.NetworkError):
        await AsyncClient(env=os.environ | dead).targets()


async def test_a_state_folder_that_cannot_be_used(home):
    (home / "file").touch()
    with raises_just(errors.RosterError):
        await AsyncClient(state_folder=home / "file/state").targets()


async def test_a_server_that_ends_during_a_call(shell, server):
    lines = shell.follow(scrollback=True)
    await shell.run("echo followed")
    await anext(lines)
    await server.end()
    with raises_just(errors.ServerError):
        async for _ in lines:
            pass


async def test_a_wrong_type_is_named_and_is_no_fault_of_ours(client, shell, new_client):
    async def never(_):
        return False

    for call, words in [
        (lambda: shell.session.keep("4h"), "wrong type"),
        (lambda: shell.send(1), "text has a wrong type"),
        (lambda: shell.send(b"x"), "wrong type"),
        (lambda: client.stop(["ci"]), r"wrong type \(list\)"),
        (lambda: client.exec(shell, "true"), "such as shell.session"),
        (lambda: shell.session.exec("cat", input=7), "text, bytes or an open file"),
        (lambda: shell.run("true", on_output=never), "not async def"),
    ]:
        with pytest.raises(errors.UserError, match=words):
            await call()
    with pytest.raises(errors.UserError, match="not async def"):
        new_client(confirm=never)


async def test_exec_asks_before_it_starts_a_vm_for_a_stopped_session(client, shell, service):
    await client.stop(shell.session)
    with pytest.raises(errors.NotConfirmedError, match="Start a new VM"):
        await client.exec("ci", "true")
    assert service.count("vm_started") == 1
    assert (await shell.session.exec("echo again", yes=True)).stdout == "again\n"
    assert (await shell.session.exec("true")).exit_code == 0
