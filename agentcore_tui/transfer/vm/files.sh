# What `cp` does in the VM. transfer/files/vm_side.py sends the requests, and reads the replies.
# Starting a program takes a millisecond, so whatever can be is done for many files at once.

mark=$1 separator=$2 HOME=$3
shopt -s dotglob nullglob
for need in cat stat readlink mkdir rm mv ln chmod touch; do
    if ! type $need &>/dev/null; then
        echo "The VM lacks $need. Copying needs coreutils or BusyBox: add them to the image." >&2
        exit 1
    fi
done
cd 2>/dev/null
mask=$(umask)
umask 077
declare -A stages
trap 'rm -rf -- "${!stages[@]}"' EXIT

greet() { printf '%s %s' "$mask" "$PWD"; }

describe() { stat -c "%f %s %Y %n$separator" "$@"; }

expand() {
    local IFS=
    printf '%s\0' $1
}

list() {
    local path
    for path in "$1"/*; do
        [[ -d $path ]] && path+=/
        printf '%s\0' "${path#"$1"/}"
    done
}

# What cannot be read is described, or described once more, with a mode of 0.
unreadable() { printf '0 0 0 %s\n' "$1$separator"; }

describe_found() {
    local path
    describe "${found[@]}" || for path in "${found[@]}"; do
        describe "$path" >/dev/null || unreadable "$path"
    done
    found=()
}

descend() {
    local path
    [[ -r $1 && -x $1 ]] || { unreadable "$1"; return; }
    for path in "$1"/*; do
        found+=("$path")
        ((${#found[@]} < 200)) || describe_found
        [[ -d $path && ! -L $path ]] && descend "$path"
    done
}

walk() (
    found=()
    cd -P "$1" || { unreadable .; exit; }
    descend .
    describe_found
)

fetch_many() {
    cat "$@"
    printf %s "$separator"
    md5sum "$@"
}

# The sum is of what was read, so a file that is growing can be fetched too.
fetch() { { outcome=$({ tee /dev/fd/3 <"$1" | md5sum; } 2>&1); } 3>&1; }

fetched() { printf %s "$outcome"; }

# From here on it ends when its input does, since a signal could cut its tidying up short.
stage() {
    local path
    trap '' HUP
    for path; do stages[$path]=; done
    mkdir "$@"
}

unstage() {
    local path
    rm -rf "$@"
    for path; do unset 'stages[$path]'; done
}

# If its staging folder could not be made, trying again shows the real reason.
blame() { [[ -d ${1%/*} ]] || mkdir "${1%/*}"; }

put_small() {
    text=
    (($2)) && IFS= read -rN $2 text
    printf %b "$text" >"$1" || blame "$1"
}

put_piece() {
    if : >>"$1"; then
        dd bs=$2 count=1 iflag=fullblock status=none >>"$1"
    else
        dd bs=$2 count=1 iflag=fullblock status=none >/dev/null
        blame "$1"
    fi
}

while read -rN8 size && read -rN $((10#$size)) request; do
    eval "$request"
    printf %s "$mark"
done
