"""Having bash mark its prompts with OSC 133, and the line that runs one command between marks.

It is written for bash 3.2 and later, under whatever options and traps the user has set.
"""

from agentcore_tui.protocol.quoting import quoted

MARK = "agentcore-tui-2"
"""Other programs mark their prompts too, as do other versions of `SET_UP`. Those are not ours."""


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
    __ac_end "$1"
    # This time bash still runs the hooks in their old order, so one may yet replace PS1.
    [[ ${PROMPT_COMMAND[*]} == *"$__ac_hook" ]] ||
        printf '\e]133;%s;%s\a' C "$__ac_mark" B "$__ac_mark" >/dev/tty
    __ac_install
}
# The mark is a variable that is not exported, so a nested shell does not print it. It holds the
# last run's tag and status, which a repaint then shows again after a gap.
__ac_install() {
    local mark='${__ac_mark-}' repair
    # As it is expanded, this puts back a hook that was lost along with the whole array.
    __ac_surround_hooks && repair='${__ac_mark+${__ac_mark#"${PROMPT_COMMAND[999]:=$__ac_hook}"}}'
    shopt -q promptvars || mark=$__ac_mark repair=
    __ac_end_with 0 "\e]133;C;${repair:-$mark}\a"
    __ac_end_with 1 "\[\e]133;B;$mark\a\]"
    __ac_end_with 2 "\[\e]133;C;$mark\a\]"
}
__ac_end_with() {
    local name=PS$1 text
    text=${!name}
    text=${text//"${__ac_endings[$1]}"}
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
    __ac_tag=$1 __ac_status=$status __ac_word=$3
    __ac_line=$__ac_before_command$'\n'$2
    [[ $(shopt -s extglob; eval $'echo whole; builtin exit; {\n'"$2"$'\n}') == *whole* ]] &&
        __ac_line+=$'\n'$__ac_after_command
} 2>/dev/null
__ac_begin() {
    __ac_stop_paging
    printf '\e]133;C;%s\a' "${__ac_mark%%;*};$__ac_tag" >/dev/tty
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

_START = r"""
__ac install || :
printf '\e[H\e[2J\e[3J'
"""

_LINES_A_WORD = 8


def _as_typed(program: str) -> bytes:
    """Lay one command out in short lines, since a terminal cuts a long one before the prompt."""
    stripped = map(str.strip, program.splitlines())
    lines = [f"{line}\n" for line in stripped if line and not line.startswith("#")]
    words = ("".join(lines[at : at + _LINES_A_WORD]) for at in range(0, len(lines), _LINES_A_WORD))
    return b" eval %s\r" % b" \\\r".join(quoted(word.encode()) for word in words)


SET_UP = _as_typed(_STEPS + _PROMPTS + _PAGERS + _RUNS + _START)


def run_line(command: bytes, tag: str) -> bytes:
    """What to type at a marked prompt. `RunReader` finds the output by the same `tag`."""
    return b' __ac run %s %s "$_" || :; eval "$__ac_line"; %s\r' % (
        tag.encode(),
        quoted(command),
        _AFTER_EVAL.encode(),
    )
