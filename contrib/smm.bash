# shellcheck shell=bash
# Bash completion for smm. Commands and options come from smm's own --help.

_smm_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

# Completes what the help calls, for example, FILE or ROOT.
_smm_offer_paths() {
    case $1 in
    *FILE*) _filedir ;;
    *DIR* | *FOLDER* | *ROOT*) _filedir -d ;;
    esac
}

_smm() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword split
    _init_completion -s || return
    local smm=${1/#\~\//$HOME/} help

    if ((cword == 1)); then
        help=$("$smm" --help 2>/dev/null)
        _smm_offer "$(sed -En 's/^  ([a-z]+) .*/\1/p' <<<"$help") --help --version"
        return
    fi

    help=$("$smm" "${words[1]}" --help 2>/dev/null) || return
    local takes_value=$'\n'" +(-., )?"
    if [[ $prev == --* && $help =~ $takes_value"$prev"=([^ ]+) ]]; then
        _smm_offer_paths "${BASH_REMATCH[2]}"
    elif [[ $cur == -* ]]; then
        _smm_offer "$(sed -En 's/^  (-., )?(--[a-z-]+).*/\2/p' <<<"$help")"
    else
        _smm_offer_paths "$(grep -m1 '^  smm ' <<<"$help")"
    fi
}

complete -F _smm smm
