# shellcheck shell=sh
# What the examples' scripts share. Each sets $here to its own folder, and then reads this file.

umask 027
PATH=$PATH:/usr/sbin
work='' temporary='' started='' starting='' ports=''

fail() {
    echo "$0: $*" >&2
    exit 1
}

say() {
    printf '\n%s\n\n' "$*"
}

indent() {
    awk '{ print "    " $0 }'
}

# need PROGRAM PACKAGE
need() {
    command -v "$1" >/dev/null || fail "$1 is missing; on Debian or Ubuntu, install $2"
}

# The one in $SMM; else the one built in this checkout, or installed with this example.
find_smm() {
    for smm in ${SMM:+"$SMM"} "${here:?}/../../build/smm" "$here/../../smm" \
        "$here/../../../../../bin/smm" smm; do
        if path=$(command -v "$smm") && [ -f "$path" ] && [ -x "$path" ]; then
            smm=$(realpath "$path")
            return
        fi
        [ -z "${SMM:-}" ] || fail "SMM names $SMM, which is not a program"
    done
    fail "smm is missing; build or install it, or set SMM to its path"
}

stop_all() {
    for pid in $started; do
        kill "$pid" 2>/dev/null || true
    done
    wait
    started=''
}

# A server that is just starting may not be listed yet, and may miss a first signal.
interrupt() {
    for pid in $started ${starting:+${!:-}}; do
        while kill "$pid" 2>/dev/null; do
            sleep 0.2
        done
    done
    exit 1
}

clean_up() {
    stop_all
    [ -z "$temporary" ] || rm -rf "$temporary"
}

# Reads the command line, copies the example to a working folder, and goes there.
begin() {
    case $#:${1:-} in
    0: | 2:--keep) ;;
    *)
        echo "usage: $0 [--keep DIR]" >&2
        exit 64
        ;;
    esac
    find_smm
    trap clean_up EXIT
    trap interrupt HUP INT PIPE TERM
    temporary=$(mktemp -d -t smm-example-XXXXXX)
    work=$(realpath -m -- "${2:-$temporary/work}")
    mkdir -p "$work"
    [ -z "$(ls -A "$work")" ] || fail "$work is not empty"
    cp -R --no-preserve=mode "$here/." "$work"
    cd "$work" || exit
    rm run
}

finish() {
    stop_all
    case $work in
    "$temporary"/*) echo "To look through the files yourself, run: $0 --keep DIR" ;;
    *) echo "The files are in $work." ;;
    esac
}

# replace_port PORT: sets $port to a free one, and puts that in the working copy's configs.
# It is above any PORT that is still to be replaced, and below those that the kernel gives out.
replace_port() {
    port=$(shuf -i 26000-32000 -n 1)
    while { cat /proc/net/tcp* && echo "$ports"; } | grep -q "$(printf ':%04X ' "$port")"; do
        port=$((port + 1))
    done
    ports="$ports$(printf ':%04X ' "$port")"
    find . -name smm.config.txt -exec sed -i "s/127\.0\.0\.1:$1\b/127.0.0.1:$port/" {} +
}

listens() {
    grep -q "$(printf ':%04X 00000000:0000 0A' "$1")" /proc/net/tcp
}

give_up() {
    cat ./*.log >&2 || true
    fail "$@"
}

# wait_for WHAT COMMAND...
wait_for() {
    what=$1
    shift
    deadline=$(($(date +%s) + 60))
    until "$@"; do
        for pid in $started; do
            kill -0 "$pid" 2>/dev/null || give_up "a server stopped during the wait for $what"
        done
        [ "$(date +%s)" -lt "$deadline" ] || give_up "a minute has passed in the wait for $what"
        sleep 0.1
    done
}

# start COMMAND...: runs it until the example ends.
start() {
    starting=yes
    "$@" &
    started="$started $!" starting=''
}

# The content of the files in a folder, with LF for line ends.
content() {
    for file in "$1"/*; do
        [ ! -f "$file" ] || tr '\r' '\n' <"$file" | awk 'NF'
    done
}

# holds FOLDER COUNT PATTERN: whether that many lines of its files match.
holds() {
    [ "$(content "$1" | grep -c -- "$3")" -eq "$2" ]
}
