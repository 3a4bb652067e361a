# Sets aside a process that will run the program, whose text comes first on its input. Only that
# process keeps the environment of the user's shell: channel.sh follows this, and has none of it.
# Without comments the two must fit in one line of a terminal.
#
# Pipes: 3 and 4 from the program, 6 to it, 5 events for the sender, 9 its process id and its end.

# The one would cut a wait for input short, and the other takes `<(…)` from a bash before 5.1.
unset TMOUT POSIXLY_CORRECT
exec 2>/dev/null
[[ -t 1 ]] || exec >/dev/tty
exec 3<> <(:) 4<> <(:) 5<> <(:) 9<> <(:)

exec 6> >(
    trap : HUP
    LC_ALL=C IFS= read -rd '' _program || exit
    # With a terminal, a program that asks for a password would read our frames.
    # What bash says as it starts, such as that a locale is missing, is not the program's.
    (
        echo $BASHPID >&9
        exec $(hash setsid && echo setsid) "$BASH" -pc \
            'exec 2>&4 4>&-; _program=$1; shift; eval "$_program"' bash "$_program" \
            >/dev/fd/3 4>/dev/fd/4 3>&- 5>&- 9>&-
    )
    echo " exited $?" >&5
    echo >&9
)
