"""Having bash mark its prompts with OSC 133, and the line that runs one command between marks.

It is written for bash 3.2 and later, under whatever options and traps the user has set. The marks:

    A   Before a prompt, with the last status, the time and the home folder. OSC 7 has the folder.
    B   The end of a prompt.
    C   No longer at an empty prompt. With a tag, the start of a run.
    D   The end of a run.
    E   A command begins, at this time. It needs bash 4.4.
    T   The text of a run, for a replay to show.
"""

import re
from typing import NamedTuple

from agentcore_tui.protocol.quoting import quoted

MARK = "agentcore-tui-2"
"""Other programs mark their prompts too, as do other versions of `set_up`. Those are not ours."""


def _unseen(step: str, last_word: str) -> str:
    """A step that prints nothing under `set -x` or a DEBUG trap, and leaves `last_word` in `$_`.

    Before `&&`, the status that it passes on sets off neither `set -e` nor an ERR trap.
    """
    return f'{{ __ac {step} "{last_word}" && : "$_"; }} &>/dev/null'


_HOOK = _unseen("prompt", "$_")
_BEFORE_COMMAND = _unseen("begin", "$__ac_word")
_AFTER_EVAL = _unseen("leave", "$__ac_word")
AFTER_COMMAND = '{ __ac end "$_" || :; } &>/dev/null'
"""The line that follows the command inside `eval`, and that `set -v` therefore prints."""

_STEPS = rf"""
__ac_mark={MARK} __ac_tag=
__ac_hook='{_HOOK}'
__ac_before_command='{_BEFORE_COMMAND}'
__ac_after_command='{AFTER_COMMAND}'
# Takes a step without the options that would trip it up, and returns `status`.
__ac() {{
    local status=$? options=${{-//[^aeu]}}
    set +aeu
    "__ac_$1" "$2" "$3" "$4"
    [[ $options ]] && set "-$options"
    return $status
}}
"""

_PROMPTS = r"""
__ac_prompt() {
    local now
    __ac_end "$1"
    printf -v now '%(%s)T' -1
    __ac_escape "$PWD"
    printf '\e]7;file://%s%s\a' "$HOSTNAME" "$__ac_text" >/dev/tty
    __ac_escape "$HOME"
    printf '\e]133;A;%s\a' "${__ac_mark%%;*};$status;$now;$__ac_text" >/dev/tty
    # This time bash still runs the hooks in their old order, so one may yet replace PS1.
    [[ ${PROMPT_COMMAND[*]} == *"$__ac_hook" ]] ||
        printf '\e]133;%s;%s\a' C "$__ac_mark" B "$__ac_mark" >/dev/tty
    __ac_install
}
__ac_escape() {
    __ac_text=${1//'%'/%25}
    __ac_text=${__ac_text//$'\n'/%0A}
    __ac_text=${__ac_text//[[:cntrl:]]/ }
}
# The mark is a variable that is not exported, so a nested shell does not print it. It holds the
# last run's tag and status, which a repaint then shows again after a gap.
__ac_install() {
    local mark='${__ac_mark-}' ending='${__ac_ending-}' repair
    # PS1 may be exported, and another kind of shell would print bash's escapes as they are.
    __ac_ending=$'\1\e]133;B;'$__ac_mark$'\a\2'
    # As it is expanded, this puts back a hook that was lost along with the whole array.
    __ac_surround_hooks && repair='${__ac_mark+${__ac_mark#"${PROMPT_COMMAND[999]:=$__ac_hook}"}}'
    shopt -q promptvars || mark=$__ac_mark ending=$__ac_ending repair=
    __ac_end_with 0 "\e]133;E;$mark;\D{%s}\a\e]133;C;${repair:-$mark}\a"
    __ac_end_with 1 "$ending"
    __ac_end_with 2 "\[\e]133;C;$mark\a\]"
}
__ac_end_with() {
    local name=PS$1 text
    text=${!name}
    text=${text//"${__ac_endings[$1]}"}
    text=${text//"$2"}
    __ac_is_writable "$name" && printf -v "$name" %s "$text$2"
    __ac_endings[$1]=$2
}
__ac_is_writable() { local "$1"; } 2>/dev/null
# Ours goes first, to end a run before other hooks print, and last, to mark what they make of PS1.
# From bash 5.1 the last is an element of its own, which assigning to the variable does not reach.
# It succeeds only then.
__ac_surround_hooks() {
    local newline=$'\n' first=$PROMPT_COMMAND hooks=() hook
    __ac_is_writable PROMPT_COMMAND || return
    first=${first#"$__ac_hook$newline"}
    first=${first%"$newline$__ac_hook"}
    [[ $first == "$__ac_hook" ]] && first=
    PROMPT_COMMAND=$__ac_hook${first:+$newline$first}
    if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 501)); then
        PROMPT_COMMAND+=$newline$__ac_hook
        return 1
    fi
    for hook in "${PROMPT_COMMAND[@]}"; do
        [[ $hook == "$__ac_hook" && ${#hooks[@]} -gt 0 ]] || hooks+=("$hook")
    done
    PROMPT_COMMAND=("${hooks[@]}" [999]="$__ac_hook")
}
"""

_PAGERS = r"""
# Scripts set a pager to plain `cat` themselves, and our values must be told from theirs.
__ac_stop_paging() {
    local name
    __ac_set_pager PAGER /bin/cat
    # These programs prefer a setting of their own to PAGER.
    __ac_set_pager GIT_PAGER 'eval "${PAGER:-cat}"'
    __ac_set_pager AWS_PAGER /bin/cat
    __ac_set_pager GH_PAGER /bin/cat
    __ac_set_pager SYSTEMD_PAGER 'cat '
    for name in MANPAGER BAT_PAGER DELTA_PAGER PSQL_PAGER; do
        [[ ${!name+set} ]] && __ac_set_pager "$name" /bin/cat
    done
}
# Adds to `__ac_undo`, which leaves the variable alone if the command has given it another value.
__ac_set_pager() {
    local undo="unset $1"
    if [[ ${!1+set} ]]; then
        printf -v undo '%s=%q' "$1" "${!1}"
        [[ $(declare -p "$1") == 'declare -x'* ]] || undo+="; export -n $1"
    fi
    export "$1=$2" || return
    printf -v __ac_undo '%s[[ $%s == %q ]] && { %s; }\n' "$__ac_undo" "$1" "$2" "$undo"
}
"""

_RUNS = r"""
# `eval` sets `$_`, and fails when its last command does, even where bash would let that pass.
# So a step of ours comes last inside it, unless the command is unfinished and would swallow that.
__ac_run() {
    __ac_tag=$1 __ac_status=$status __ac_word=$3 __ac_command=${2:0:1000}
    __ac_forget "__ac run $1 "
    __ac_line=$__ac_before_command$'\n'$2
    [[ $(shopt -s extglob; eval $'echo whole; builtin exit; {\n'"$2"$'\n}') == *whole* ]] &&
        __ac_line+=$'\n'$__ac_after_command
} 2>/dev/null
__ac_begin() {
    # Nothing could give the pagers back in the bash that replaces this one.
    [[ $__ac_command == 'exec '*bash* ]] || __ac_stop_paging
    __ac_escape "$__ac_command"
    printf '\e]133;%s\a' "T;${__ac_mark%%;*};$__ac_text" "C;${__ac_mark%%;*};$__ac_tag" >/dev/tty
    status=$__ac_status
}
__ac_end() {
    [[ $__ac_tag ]] || return
    __ac_mark="${__ac_mark%%;*};$__ac_tag;$status" __ac_status=$status __ac_word=$1
    # The second mark cancels any prompt's mark that the command printed.
    printf '\e]133;%s\a' "D;$status;$__ac_tag" "C;$__ac_mark" >/dev/tty
    eval "$__ac_undo"
    __ac_tag= __ac_line= __ac_undo=
    __ac_install
}
__ac_leave() {
    __ac_end "$1"
    status=$__ac_status
}
"""

_HISTORY = r"""
# Takes our own line out of the history, unless HISTCONTROL has kept it out.
__ac_forget() {
    local last
    last=$(HISTTIMEFORMAT= builtin history 1)
    [[ $last == *"$1"* ]] || return
    last=${last#"${last%%[0-9]*}"}
    builtin history -d "${last%%[!0-9]*}"
}
"""

_START = r"""
# Twice, for the line of an earlier try that a broken connection cut short.
__ac forget 'read -rst10' && __ac forget 'read -rst10' || :
__ac install || :
[[ $__ac_options == *a* ]] && set -a
unset __ac_options
"""

END_OF_PROGRAM = b"\x15"
"""Ctrl+U, which wipes the program from the line if anything but `PROBE` is reading it."""
PROBE = (
    rb" test $BASH_VERSION && read -rst10 -d$'\25' -p$'\e]133;R\a' __ac_code"
    b' && eval "eval $__ac_code"\r'
)
"""Only bash answers it, with `READY`, and then reads what `set_up` gives."""
READY = b"\x1b]133;R\x07"
SET_UP_ENDED = re.compile(rb"\x1b\]133;S;(\d+)\x07")
"""It has the status of taking up the `Surroundings`."""
BEFORE_PROMPT_MARK = b"\x1b]133;A;" + MARK.encode()
PROMPT_MARK = b"\x1b]133;B;" + MARK.encode()
COMMAND_MARK = b"\x1b]133;E;%s\x07" % MARK.encode()


class Surroundings(NamedTuple):
    """Where a new shell starts, and with which variables. Their names have been checked."""

    folder: str | None = None
    variables: tuple[tuple[str, str], ...] = ()


def set_up(surroundings: Surroundings) -> bytes:
    """Return the program for `PROBE` to read, as one word with no line end."""
    whole = "__ac_options=$-; set +a" + _STEPS + _PROMPTS + _PAGERS + _RUNS + _HISTORY + _START
    lines = [line for line in map(str.strip, whole.splitlines()) if line and line[0] != "#"]
    steps = [
        b"export %s=%s" % (name.encode(), _word(text)) for name, text in surroundings.variables
    ]
    if folder := surroundings.folder:
        at_home = f"{folder}/".startswith("~/")
        path = b"~/" + _word(folder[2:]) if at_home else _word(folder)
        steps.insert(0, b"CDPATH= builtin cd -- " + path)
    program = b"{\n%s\n%s && __ac_code=0 || __ac_code=1\n} &>/dev/null\n%s" % (
        "\n".join(lines).encode(),
        b" && ".join(steps) or b":",
        rb"""printf '\e]133;S;%s\a' "$__ac_code"; unset __ac_code""",
    )
    return quoted(program) + END_OF_PROGRAM


def _word(text: str) -> bytes:
    return quoted(text.encode(errors="surrogateescape"))


def start_mark(tag: str) -> bytes:
    return b"\x1b]133;C;%s;%s\x07" % (MARK.encode(), tag.encode())


def end_mark(tag: str) -> bytes:
    """Return the mark that ends a run which succeeded."""
    return b"\x1b]133;D;0;%s\x07" % tag.encode()


def run_line(command: bytes, tag: str) -> bytes:
    """What to type at a marked prompt. `RunReader` finds the output by the same `tag`."""
    return b' __ac run %s %s "$_" || :; eval "$__ac_line"; %s\r' % (
        tag.encode(),
        quoted(command),
        _AFTER_EVAL.encode(),
    )
