"""`run` and `wait --new`, through the installed command."""

import json
import shlex
from random import Random

from agentcore_tui.protocol.prompts import MARK
from tests.support.programs import needs

QUERIES = (
    b"\x1b[c\x1b[>c\x1b[=c\x1b[5n\x1b[6n\x1b[?6n\x1b[>q\x1b[?u\x1b[?25$p\x1b[18t\x1b[?996n"
    b"\x1b]11;?\x07\x1b]4;1;?\x1b\\\x1bP$qm\x1b\\\x1b[?1004h"
)
# Long enough for an answer to cross loopback and be echoed. It ends early if one does.
LISTEN = "read -rn1 -t0.3 heard"


async def test_a_query_gets_no_answer_until_the_run_is_over(run, cli, home):
    (home / "queries").write_bytes(QUERIES)
    assert await run(f"cat {home}/queries; {LISTEN}; printf b") == (0, QUERIES + b"b")
    assert await run(f"cat {home}/queries") == (0, QUERIES)
    assert await run('echo "[$heard]"') == (0, b"[]\n")
    await cli("send", "dev", "--enter", r"printf '\e[5n'; read -rsdn a; echo answer${a: -1}")
    assert (await cli("wait", "dev", "--for", "answer0", "--timeout", "20")).returncode == 0


async def test_a_program_that_is_typed_into_gets_its_answers(run, cli, start):
    line = r"echo ready; read; stty -echo; printf '\e[5n'; read -rdn a; stty echo; echo ${a: -1}"
    process = await start("run", "dev", "--timeout", "20", "--", line)
    await process.stdout.readline()
    await cli("send", "dev", "--enter")
    assert await process.communicate() == (b"\n\x1b[5n0\n", b"")


async def test_a_real_terminal_that_watches_is_not_asked(run, launch):
    attached = launch("attach", "dev/dev")
    await attached.shows("~ $")
    line = rf"printf 'a\e[c\e[6n'; {LISTEN}; echo b"
    assert await run(line) == (0, b"a\x1b[c\x1b[6nb\n")
    await attached.shows("ab")
    assert b"a\x1b[c" not in attached.received


async def test_any_bytes_come_back_and_leave_the_shell_usable(run, home):
    marks = b"\x1b]133;B;%s\x07\x1b]133;D;0;other\x07" % MARK.encode()
    left_open = b"\x1b[?1049h\x1b[?2026h\x1b(0\x1bP"
    data = Random(0).randbytes(50_000) + b"\r\n\r\r\n\0" + marks + left_open
    (home / "data").write_bytes(data)
    assert await run(f"cat {home}/data") == (0, data)
    assert await run("echo next") == (0, b"next\n")


async def test_a_prompts_mark_in_the_output_is_no_prompt(run, cli, start):
    process = await start("run", "dev", "--", rf"printf '\e]133;B;{MARK}\a\n'; read")
    await process.stdout.readline()
    assert (await cli("wait", "dev", "--prompt", "--timeout", "1")).returncode == 124


async def test_strict_options_and_a_theme_leave_the_shell_usable(run):
    theme = """paint() { PS1='[main] $ '; }; PROMPT_COMMAND="$PROMPT_COMMAND;paint\""""
    assert await run(f"set -euo pipefail; {theme}") == (0, b"")
    assert await run("test -f absent && echo found") == (1, b"")
    assert await run("echo $?") == (0, b"1\n")


@needs("git")
async def test_git_pages_for_a_person_or_when_asked(run, cli):
    pager = shlex.quote("sed s/^/paged:/")
    await run(
        f"git init -q repo; cd repo; git config core.pager {pager}; "
        "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m first"
    )
    assert await run("git log --format=%s") == (0, b"first\n")
    for name in ("PAGER", "GIT_PAGER"):
        assert await run(f"{name}={pager} git log --format=%s") == (0, b"paged:first\n")
    await cli("send", "dev", "--enter", "git log --format=by-hand:%s")
    assert (await cli("wait", "dev", "--for", "paged:by-hand", "--timeout", "20")).returncode == 0


async def test_plain_leaves_out_escape_sequences(run):
    line = r"printf '\e[31mred\e[m\t\e]8;;http://a\e\\link\e]8;;\a\n'; false"
    assert await run(line, "--plain") == (1, b"red\tlink\n")
    assert json.loads((await run(line, "--plain", "--json"))[1])["stdout"] == "red\tlink\n"


async def test_wait_for_what_is_new(run, cli, start):
    await run("echo 3 passed")
    pattern = "--for", r"^\d passed"
    assert (await cli("wait", "dev", *pattern)).returncode == 0
    assert (await cli("wait", "dev", *pattern, "--new", "--timeout", "1")).returncode == 124
    waiting = await start("wait", "dev", *pattern, "--new", "--timeout", "20")
    while waiting.returncode is None:
        await run("echo 3 passed")
    assert waiting.returncode == 0
    assert (await cli("wait", "dev", "--prompt", "--new")).returncode == 2
