# shellcheck shell=bash
# Completes cordon's arguments in bash. Needs bash-completion.

_cordon_words() {
    local word
    for word; do
        [[ $word != "$cur"* ]] || COMPREPLY+=("$word")
    done
}

# _cordon_offer KIND [CHOICE...]
_cordon_offer() {
    local found=("${@:2}")
    case ${1:-} in
    policy | preset) mapfile -t found < <("${words[0]}" presets 2>/dev/null | cut -d ' ' -f 1) ;;
    # As root, ps would start a cordond that is not running.
    sandbox) [[ ! -S /run/cordon/control ]] || mapfile -t found < <("${words[0]}" ps 2>/dev/null | sed '1d; s/ .*//') ;;
    cgroup) mapfile -t found < <(find /sys/fs/cgroup -mindepth 1 -type d -printf '/%P\n' 2>/dev/null) ;;
    user) mapfile -t found < <(compgen -u) ;;
    variable) mapfile -t found < <(compgen -e) ;;
    esac
    [[ ${1:-} != policy && ${1:-} != file ]] || _filedir
    _cordon_words "${found[@]}"
}

_cordon() {
    # shellcheck disable=SC2034 # _init_completion sets them all.
    local cur prev words cword split at place=0 has_options=1 offer fields
    _init_completion -s -n : || return
    # "COMMAND" has its options, and "COMMAND OPTION" or "COMMAND PLACE" what to offer for that.
    local -A table=(
        # @TABLE@
    )
    if ((cword == 1)); then
        if [[ $cur == -* ]]; then offer=${table[cordon]}; else offer=${table[commands]}; fi
        read -ra fields <<<"$offer"
        _cordon_words "${fields[@]}"
        return
    fi
    local command=${words[1]}
    for ((at = 2; at <= cword; at++)); do
        if [[ $has_options && ${words[at]} == -* ]]; then
            [[ ${words[at]} != -- ]] || ((at == cword)) || has_options=''
            [[ -z ${table[$command ${words[at]}]:-} ]] || ((++at))
        elif [[ ${table[$command 0]:-} == command ]]; then
            # COMP_WORDS is also split at colons and equals signs, so its count differs.
            local offset=0 rest
            for ((place = 0; place < at; place++)); do
                for ((rest = ${#words[place]}; rest > 0; offset++)); do ((rest -= ${#COMP_WORDS[offset]})); done
            done
            _command_offset "$offset"
            return
        elif ((at < cword)); then
            ((++place))
        fi
    done
    offer=${table[$command $prev]:-}
    [[ $offer || $cur == -* ]] || offer=${table[$command $place]:-}
    read -ra fields <<<"${offer:-choice ${table[$command]:-}}"
    _cordon_offer "${fields[@]}"
}

complete -F _cordon cordon
