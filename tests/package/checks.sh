# shellcheck shell=bash
# Runs shell functions as checks, here and in the guest.

# check FUNCTION [ARGUMENT...]: it fails at its first failing command, and its trace is then shown.
check() {
    local log status started=$SECONDS
    log=$(mktemp)
    # Within a condition, bash would ignore errexit.
    set +e
    (
        exec {BASH_XTRACEFD}>&2
        set -ex
        "$@"
    ) >"$log" 2>&1 </dev/null
    status=$?
    set -e
    if ((status == 0)); then
        echo "ok ${*//_/ } ($((SECONDS - started)) s)"
    else
        echo "FAILED ${*//_/ }"
        tail -n 40 "$log" | cut -c 1-400 | cat -v | sed 's/^/    /'
    fi
    rm "$log"
}

# errexit ignores a command after "!".
not() { if "$@"; then return 1; fi; }

same() { [[ $1 == "$2" ]]; }

has() { [[ $1 == *"$2"* ]]; }

# The limit is there to end a hang, not to measure.
await() {
    local deadline=$((SECONDS + 120))
    until "$@"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.3
    done
}

# sum_up LOG: prints the closing line, and succeeds if all passed.
sum_up() {
    local passed failed
    passed=$(grep -c '^ok ' "$1" || true) failed=$(grep -c '^FAILED ' "$1" || true)
    echo "$passed passed, $failed failed"
    ((passed > 0 && failed == 0))
}
