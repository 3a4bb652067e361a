# What `cp` does in the VM. transfer/bash/side.py sends the requests, and reads the replies.
# Starting a program takes a millisecond, so whatever can be is done for many files at once.

mark=$1 separator=$2 HOME=$3 scratch=$4
shopt -s dotglob nullglob
for need in cat head stat readlink mkdir rm mv ln chmod chown touch; do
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

greet() {
    for scratch in "$scratch" /tmp /var/tmp "$PWD" /dev/shm; do
        [[ $scratch == /* && -d $scratch && -w $scratch ]] && break
    done
    printf '%s %s\0%s' "$mask" "$PWD" "$scratch"
}

describe() { stat -c "%f %s %Y %u:%g %h %i %z|%n$separator" "$@"; }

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
unreadable() { printf '0 0 0 0:0 1 0 |%s\n' "$1$separator"; }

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

# A pipe that has taken a file's place would be waited on for ever.
fetch_many() {
    local path
    for path; do [[ -p $path ]] && return; done
    cat "$@"
    printf %s "$separator"
    md5sum "$@"
    printf %s "$separator"
    describe -L "$@"
}

start_of() { [[ -p $1 ]] || head -c $2 <"$1"; }

sum_start() { start_of "$@" | md5sum; }

# The sum is of what was read, so it tells damage on the way from a change to the file.
fetch() { { outcome=$({ start_of "$@" | tee /dev/fd/3 | md5sum; } 2>&1); } 3>&1; }

fetched() { printf %s "$outcome"; }

read_only() {
    local path
    for path; do [[ -w $path ]] || printf '%s\0' "$path"; done
}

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

# Gives staged files the access control lists and extended attributes of those that they replace.
# Only GNU's cp can.
inherit() { cp --attributes-only --preserve=mode,xattr -t "$@"; }

# Writes a staged file into an old one, which so keeps all but its contents. The old one is first
# grown to the new size, so that a full disk leaves it as it was.
overwrite() {
    local mode new old
    read -r mode new < <(stat -c '%a %s' "$1")
    chmod u+r "$1" 2>/dev/null
    old=$(stat -c %s "$2") && : >>"$2" || return
    if ((new > old)) && ! head -c $((new - old)) "$1" >>"$2"; then
        dd if=/dev/null of="$2" bs=1 seek=$old 2>/dev/null
    elif cat "$1" >"$2"; then
        { chmod $mode "$2"; touch -r "$1" "$2"; } 2>/dev/null
    fi
}

# The next two take files in a staging folder, which is beside their targets.
# What cannot be given to the old file's owner is written into the old file.
give_to() {
    local path
    chown "$@" 2>/dev/null || for path in "${@:2}"; do
        chown $1 "$path" 2>/dev/null && continue
        overwrite "$path" "${path%/*/*}/${path##*/}"
        rm -f "$path"
    done
}

# So is what cannot be renamed, as over a bind mount.
move() {
    local path target
    mv -f "$@" "${1%/*/*}/" 2>/dev/null || for path; do
        target=${path%/*/*}/${path##*/}
        if [[ -e $path && -f $target && ! -L $target ]]; then
            overwrite "$path" "$target"
        elif [[ -e $path ]]; then
            mv -f "$path" "${path%/*/*}/"
        fi
    done
}

while read -rN8 size && read -rN $((10#$size)) request; do
    eval "$request"
    printf %s "$mark"
done
