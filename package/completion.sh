# shellcheck shell=bash
# Bash completion for picket. It takes the options, and what each is followed by, from --help.

_picket_offer() {
    mapfile -t COMPREPLY < <(compgen "$@" -- "${COMP_WORDS[COMP_CWORD]}")
}

_picket_offer_value() {
    case $1 in
    *'|'*) _picket_offer -W "${1//|/ }" ;;
    HOST* | DIR) compopt -o filenames && _picket_offer -d ;;
    NAME*) _picket_offer -e ;;
    esac
}

_picket() {
    local -A follows
    local option value word i
    if ((COMP_CWORD == 1)); then
        _picket_offer -W 'run doctor create start exec kill pause resume delete state ps list
            features --help --version'
        return
    fi
    if [[ ${COMP_WORDS[1]} =~ ^(start|exec|kill|pause|resume|delete|state|ps)$ ]]; then
        _picket_offer -W "$("$1" list --quiet 2>/dev/null)"
    fi
    [[ ${COMP_WORDS[1]} == run ]] || return
    while read -r option value; do
        follows[$option]=$value
    done < <("$1" --help | sed -nE 's/^  (--[a-z]+( [^ ]+)?)(  .*)?$/\1/p')

    for ((i = 2; i < COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]}
        # Bash splits words at these, so the next word is still part of a value.
        if [[ $word == [:=] ]]; then
            ((++i < COMP_CWORD)) || return
        elif [[ $word != -* ]]; then
            compopt -o default
            return
        elif [[ ${follows[$word]:-} && ${COMP_WORDS[i + 1]} != = ]] && ((++i == COMP_CWORD)); then
            _picket_offer_value "${follows[$word]}"
            return
        fi
    done
    if [[ ${COMP_WORDS[COMP_CWORD]} == -* ]]; then
        _picket_offer -W "${!follows[*]}"
    else
        _picket_offer -c
    fi
}

complete -F _picket picket
