"""`run`'s line and marks in a real bash, against the same commands typed into another."""

import re
from random import Random

import pytest

from tests.scripting.bash import Bash

OPTIONS = [
    *(f"set {sign}{option}" for sign in "-+" for option in "aeuvxCEfT"),
    "set -euo pipefail",
    "set +e +o pipefail",
    "set -o posix",
    "set +o posix",
    "shopt -s nocasematch extglob nullglob",
    "shopt -u promptvars",
    "shopt -u expand_aliases",
    "IFS=_c",
]
TRAPS = [
    """trap 'echo "$BASH_COMMAND failed with $?"' ERR""",
    """trap 'echo "next is $BASH_COMMAND"' DEBUG""",
    "trap 'echo returned' RETURN",
    "trap 'echo leaving' EXIT",
    "trap - ERR DEBUG RETURN",
]
PAINT = "{ PS1=paint$((++painted)); } &>/dev/null"
HOOKS = [
    f"PROMPT_COMMAND='{PAINT}'",
    f"""PROMPT_COMMAND="${{PROMPT_COMMAND:+$PROMPT_COMMAND;}}"'{PAINT}'""",
    f"""PROMPT_COMMAND='{PAINT}'"${{PROMPT_COMMAND:+;$PROMPT_COMMAND}}\"""",
    f"PROMPT_COMMAND=('{PAINT}' '{PAINT}')",
    f"PROMPT_COMMAND+=('{PAINT}')",
    "export PROMPT_COMMAND",
    "unset PROMPT_COMMAND",
    "PROMPT_COMMAND=; PS1='plain> '",
    "unset PS0 PS1 PS2 PROMPT_COMMAND",
]
COMMANDS = [
    "true",
    "false",
    "(exit 7)",
    "test -f absent && echo found",
    "! true",
    "! false",
    "false || echo other",
    "{ false | true; } 2>/dev/null",
    "if false; then :; fi",
    "{ false && true; }",
    "for n in 1 2; do test $n = 1 && echo $n; done",
    "f() { return 3; }; f && echo never",
    "g() { false; echo after; }; g",
    "echo $unset_variable",
    "no-such-program",
    'echo "it\'s done!now" # a comment',
    "mkdir -p sub; : last word",
    r"printf 'a\r\nb\r\0\377\e[1m\e]133;D;0\a{ '",
    "cat <<EOF\n\tone\nEOF",
    "echo one\nfalse && true",
    "echo $painted",
    "status=5; echo $status ${-//[^aeuvxCEfT]}",
    "bash -c 'echo exported ${!__ac_*}'",
    "echo error >&2",
]
PROBE = 'echo "ended with $? after $_"'


@pytest.fixture
def bash(tmp_path):
    shell = Bash(tmp_path / "run")
    shell.set_up()
    yield shell
    shell.close()


@pytest.fixture
def typed_into(tmp_path):
    shell = Bash(tmp_path / "typed")
    yield shell
    shell.close()


def comparable(output):
    """Without the hooks that `set -v` prints afterwards, or the `+` that `eval` adds to a trace.

    As bash exits it unwinds `eval`, and so names that as the command.
    """
    if output.endswith(b"leaving\n"):
        output = re.sub(rb"next is .*", b"next is", output)
    output = re.sub(rb"(?:%s[;\n]+)+\Z" % re.escape(PAINT.encode()), b"", output)
    return re.sub(rb"\++ ", b"+ ", output)


def without_marks(output):
    return re.sub(rb"\x1b\][^\x07]*\x07", b"", output)


def compare(bash, typed_into, commands):
    for at, command in enumerate(["painted=0", *commands]):
        story = commands[:at]
        expected, (status, output) = typed_into.type(command), bash.run(command)
        assert comparable(output) == comparable(expected), story
        assert bash.exit_status == typed_into.exit_status, story
        if bash.exit_status is not None:
            return
        expected = typed_into.type(PROBE)
        assert comparable(bash.run(PROBE)[1]) == comparable(expected), story
        assert b"ended with %d after" % status in expected, story


@pytest.mark.parametrize("seed", range(40))
def test_a_mix_of_options_traps_hooks_and_commands(bash, typed_into, seed):
    random = Random(seed)
    # A trace of these would show our hooks in the variable.
    hooks = [f"{{ {hook}; }} &>/dev/null" for hook in HOOKS]
    kinds = random.choices([OPTIONS, TRAPS, hooks, COMMANDS], [3, 1, 2, 6], k=25)
    compare(bash, typed_into, [random.choice(kind) for kind in kinds])


@pytest.mark.parametrize("setting", ["set -euo pipefail", TRAPS[0], TRAPS[1], "set -xv"])
def test_a_status_that_bash_lets_pass(bash, typed_into, setting):
    passing = ["test -f absent && echo found", "! true", "{ false && true; }", "echo alive"]
    compare(bash, typed_into, [setting, *passing])
    assert bash.exit_status is None


def test_set_e_still_ends_the_shell(bash):
    bash.run("set -e")
    assert bash.run("(exit 6); echo never") == (6, b"")
    assert bash.exit_status == 6


def test_a_job_that_has_ended_is_still_there_for_the_next_run(bash):
    bash.run("mkfifo go done; (exec 3>done <go; exit 4) &")
    bash.run("exec 3<done 4>go")
    assert bash.run("exec 4>&-; read <&3; wait $!")[0] == 4


@pytest.mark.parametrize(
    "command", ["if", "echo 'a", "echo a &&", "echo a |", "}; echo a; {", "echo $(", "cat <<E\na"]
)
def test_an_unfinished_command_takes_nothing_of_ours_with_it(bash, command):
    status, output = bash.run(command)
    assert (status == 0, b"__ac" in output) == ("<<" in command, False)
    assert bash.run("echo $?") == (0, b"%d\n" % status)


THEMES = [
    'PROMPT_COMMAND="$PROMPT_COMMAND;paint"',
    'PROMPT_COMMAND="paint;$PROMPT_COMMAND"',
    "PROMPT_COMMAND+=$'\\npaint'",
    "PROMPT_COMMAND=paint",
    "PROMPT_COMMAND+=(paint)",
    'PROMPT_COMMAND=(paint "${PROMPT_COMMAND[@]}" paint)',
    "kept=$PROMPT_COMMAND; PROMPT_COMMAND='eval \"$kept\"; paint'",
    "again() { PROMPT_COMMAND=again; paint; }; PROMPT_COMMAND=again",
    "unset PROMPT_COMMAND; PROMPT_COMMAND=(paint)",
]


@pytest.mark.parametrize("by_hand", [False, True])
@pytest.mark.parametrize("theme", THEMES)
def test_the_marks_survive_a_theme(bash, theme, by_hand):
    bash.run("paint() { PS1='[main] $ '; }")
    if by_hand:
        bash.type(theme)
        if theme.startswith("unset"):  # Nothing of ours runs until the next command.
            bash.type("true")
        bash.wait_for_mark()
    else:
        assert bash.run(theme) == (0, b"")
    assert bash.run("echo one; false") == (1, b"one\n")
    assert bash.run("echo two") == (0, b"two\n")
    bash.read_past(b"[main] $ ")


def test_a_theme_sees_the_status_and_prints_outside_the_output(bash):
    bash.run("PROMPT_COMMAND='seen=$?; echo painting'")
    assert bash.run("(exit 9)") == (9, b"")
    assert bash.run("echo $seen") == (0, b"9\n")


def test_a_hook_that_is_read_only_is_left_alone(typed_into):
    typed_into.type("readonly PROMPT_COMMAND=true PAGER=cat")
    typed_into.set_up()
    assert typed_into.run("echo $PROMPT_COMMAND; false") == (1, b"true\n")
    assert b"readonly" not in typed_into.type("true")


def test_an_interrupted_run_ends_and_gives_the_pager_back(bash):
    bash.begin_run("PROMPT_COMMAND=true; sh -c 'echo begun >&2; exec sleep 99' 2>&1")
    bash.wait_for(b"\x07begun")
    bash.press(b"\x03")
    assert bash.finish_run()[0] == 130
    assert b"[none]" in bash.type('echo "[${PAGER-none}]"')


def test_the_users_pagers_come_back_as_they_were(bash):
    show = "declare -p PAGER GIT_PAGER MANPAGER SYSTEMD_PAGER AWS_PAGER"
    bash.type("export PAGER='less -R' AWS_PAGER=; MANPAGER=\"it's\"")
    before = without_marks(bash.type(show))
    line = "for v in PAGER MANPAGER SYSTEMD_PAGER AWS_PAGER; do echo $v | $(printenv $v); done"
    assert bash.run(line) == (0, b"PAGER\nMANPAGER\nSYSTEMD_PAGER\nAWS_PAGER\n")
    assert without_marks(bash.type(show)) == before
    bash.run("export PAGER=cat GIT_PAGER=more")
    assert b"[cat more]" in bash.type('echo "[$PAGER $GIT_PAGER]"')
