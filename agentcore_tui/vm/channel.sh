# The VM's end of the channel, on the pipes that launch.sh made. protocol/channel/ is the other end.

tag=$1
say() { printf '\n#%s %s ;\n' "$tag" "$*"; }

for need in stty dd tee base64 md5sum; do
    type $need >/dev/null || lacks+=" $need"
done
((BASH_VERSINFO * 100 + BASH_VERSINFO[1] >= 402)) || lacks+=" bash_4_2"
if [[ ! $lacks && $(dd iflag=fullblock status=none < <(echo) | base64 -w0) != Cg== ]]; then
    lacks=" newer_dd_and_base64"
fi
if [[ $lacks ]]; then
    say lacks$lacks
    exit
fi

stty raw -echo

# Each event starts with a spare space, since a read that times out can lose a byte.
tell() { echo " $*" >&5; }

show() { printf '\n#%s %s\n' "$tag" "${frames[$1]}"; }

# What is waiting on standard input, in a few reads at most, and never waiting for more.
take() {
    for ((reads = limit - sent < 400000 ? 2 : 4; reads--;)); do
        dd bs=$((limit - sent < 150000 ? 16384 : 65536)) count=1
        read -t0 || break
    done
}

# A frame is its kind, its offset, its payload and the payload's checksum.
send() {
    local text=$({ "${@:2}" | base64 -w0 | tee /dev/fd/7 | md5sum; } 7>&1)
    frames[sent]="$1 $sent $text"
    show $sent
    ((sent += ${#text} - 34, naps = 0))
}

# The only writer to the terminal. bash cannot wait on several pipes, so it looks at the
# program's between naps, which an event cuts short.
sender() {
    sent=0 limit=0 delivered=0 naps=0 status= frames=()
    say ready
    # An hour of silence means that the client has gone for good.
    while ((SECONDS - heard < 3600)); do
        while read -t0 -u5 && read -ru5 verb a b; do
            case $verb in
                took) delivered=$a naps=0; say took $a;;
                got) limit=$b; for at in ${!frames[@]}; do ((at < a)) && unset frames[$at]; done;;
                again) for at in ${!frames[@]}; do ((at >= a)) && show $at; done;;
                poll) heard=$SECONDS; say state $a $b $delivered $sent;;
                lost) say lost;;
                # A background job may write for ever, so only what a pipe can hold is waited for.
                exited) status=$a last=$((sent + 3000000));;
            esac
        done
        before=$sent
        ((sent < limit)) && read -t0 -u3 && send o take <&3
        ((sent < limit)) && read -t0 -u4 && send e take <&4
        if [[ $status ]] && { ((sent > last)) || ! { read -t0 -u3 || read -t0 -u4; }; }; then
            send x echo $status
            status=
        fi
        if ((sent == before)); then
            ((naps++))
            read -rN1 -u5 -t 0.0$((naps > 40))$((naps > 300 ? 9 : 2))
        fi
    done
    kill -HUP 0
}

set -f
heard=0
sender 6>&- &
trap : HUP
exec 8< <(echo) < <(exec dd bs=65536 6>&-)

# This loop must never wait for the program, or acknowledgements would be stuck behind its input.
# So each payload waits in a process of its own, until the one before it says that it is done.
# If a hang-up has killed that one, writing would leave a gap in the program's input.
expected=0
header="^#$tag ([a-z]+) ([0-9]+) ([0-9]+) ([0-9a-f]+);$"
while read -rd $'\x15' line; do
    [[ $line =~ $header ]] || continue
    set -- ${BASH_REMATCH[@]:1}
    case $1 in
        quit) break;;
        poll) tell poll $2 $expected;;
        data)
            payload=
            (($3)) && read -rN $3 payload
            if (($2 == expected)) && [[ $(printf %s "$payload" | md5sum) == $4* ]]; then
                ((expected += $3 + 1))
                (($3)) || exec 6>&-
                exec 8< <(
                    read -u8 || exit
                    printf %s "$payload" | base64 -d >&6
                    tell took $expected
                    echo
                )
            elif (($2 >= expected)); then
                tell lost
            fi;;
        *) tell $1 $2 $3;;
    esac
done

# As when a terminal closes. The program gets a moment to tidy up.
read -t0 -u9 && read -u9 program
kill -HUP 0 ${program:+-$program}
exec 6>&-
read -t3 -u9
