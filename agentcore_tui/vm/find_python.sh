# Becomes boot.py, in the first Python that can run it. Its arguments are the tag, that program,
# and the Pythons to try. With none, it says so and runs the next line that is typed.

# The one would cut a wait for input short, and the other changes bash's syntax.
unset TMOUT POSIXLY_CORRECT
for _python in "${@:3}"; do
    # A version manager's stand-in is slow, and changes PATH. So the real program is started.
    # The stand-in is often a bash script, which would first run the file that BASH_ENV names.
    # asyncio is loaded, not just looked for, since a trimmed Python may lack what it needs.
    _python=$(BASH_ENV= "$_python" -ISc 'import asyncio, sys, termios, zlib
    sys.version_info < (3, 8) or print(sys.executable)' </dev/null 2>/dev/null) &&
        [[ -x $_python ]] && exec "$_python" -ISX utf8 -c "$2" "$1" "$BASH" "$2"
done
stty raw -echo 2>/dev/null
printf '\n#%s bash ;\n' "$1" >&0
while IFS= read -r _line; do eval "${_line##*$'\x15'}"; done
