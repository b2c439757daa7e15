# shellcheck shell=bash
# Runs GoogleTest programs and adds up their results. Whatever is not a clear pass is a failure.

readonly logs=build/test-logs
passed=0 failed=0 problems=()

# last_number LOG PATTERN: the number that the pattern's one group matched last, or nothing.
last_number() { LC_ALL=C sed -n -E "s/^$2.*/\1/p" "$1" | tail -n 1; }

add_failures() {
    failed=$((failed + $1))
    problems+=("$2")
}

# tally TITLE LOG STATUS
tally() {
    local title=$1 log=$2 status=$3 ran good disabled names
    ran=$(last_number "$log" '\[=+\] ([0-9]+) tests? from .* ran\.')
    good=$(last_number "$log" '\[  PASSED  \] ([0-9]+) test')
    disabled=$(last_number "$log" ' +YOU HAVE ([0-9]+) DISABLED')
    names=$(LC_ALL=C sed -n -E 's/^\[  (FAILED |SKIPPED) \] ([^ ,]+\.[^ ,]+).*/\2/p' "$log" | sort -u)

    if [[ -z $ran || -z $good ]]; then
        good=$(grep -ac '^\[       OK \]' "$log" || true)
        add_failures $(($(wc -w <<<"$names") + 1)) "$title: no result (exit status $status) ${names//$'\n'/ }"
    elif ((ran == 0)); then
        add_failures 1 "$title: no test ran"
    elif ((good < ran)); then
        add_failures $((ran - good)) "$title: failed or skipped: ${names//$'\n'/ }"
    elif ((status != 0)); then
        add_failures 1 "$title: exit status $status"
    fi
    [[ -z $disabled ]] || add_failures "$disabled" "$title: $disabled disabled"
    passed=$((passed + good))
}

# run_suite TITLE COMMAND...: shows the output, and keeps it and the exit status in $logs.
# Suites may run side by side, so each line starts with the title.
run_suite() {
    local title=$1 log=$logs/${1// /-}.log status=0 started=$SECONDS
    "${@:2}" --gtest_color=no </dev/null 2>&1 | tee "$log" | sed -u "s/^/$title: /" || status=$?
    echo "== $title took $((SECONDS - started)) s"
    echo "$status" >"$log.status"
}

# repeat_failures TITLE LOG: what each failed test printed, since long logs are read from the end.
repeat_failures() {
    awk -v title="$1: " '
        /^\[ RUN      \]/ { text = ""; running = 1 }
        running { text = text title $0 "\n" }
        /^\[       OK \]/ { running = 0 }
        running && /^\[  (FAILED |SKIPPED) \]/ { printf "%s", text; running = 0 }
        END { if (running) printf "%s", text }' "$2"
}

# summarise TITLE...: the suites that should have run.
summarise() {
    local title log
    for title; do
        log=$logs/${title// /-}.log
        touch "$log"
        repeat_failures "$title" "$log"
        tally "$title" "$log" "$(cat "$log.status" 2>/dev/null || echo 1)"
    done
    ((failed == 0)) || printf '%s\n' "${problems[@]}"
    echo "$passed passed, $failed failed"
    ((failed == 0))
}
