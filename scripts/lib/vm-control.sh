# shellcheck shell=bash disable=SC2154 # Part of scripts/vm, which sets the options.
# The conversation with guest/supervise over the control port, one message a line.
#
#   from the guest:  clock | ready | sent PORT BYTES | status NUMBER
#   to the guest:    TIME (the answer to clock) | signal NAME | resize ROWS COLUMNS | close PORT

readonly signal_grace=10 # Seconds for the command to end after SIGTERM or SIGHUP.
guest_ready='' guest_status='' deadline=0 deadline_reason='' last_interrupt=-9
declare -A bytes_sent closed_ports

tell_guest() { echo "$*" >&"$to_guest"; }

fail_with_log() {
    stop_qemu
    sleep 0.2 # Lets the relays pass on the last output.
    stop_streams
    say "$1. The console log ends:"
    cat "$run_dir"/{console,qemu.log} 2>/dev/null | tail -n 40 | tr -d '\r' | cat -v >&2 || true
    exit "$failure_status"
}

forward_signal() {
    [[ $guest_ready ]] || exit $((128 + $(kill -l "$1")))
    tell_guest signal "$1"
    if [[ $1 == INT ]]; then
        # A command may survive one interrupt, but a quick second must get out of a hung guest.
        ((SECONDS - last_interrupt > 1)) || exit 130
        last_interrupt=$SECONDS
    elif ((deadline == 0 || deadline > SECONDS + signal_grace)); then
        deadline=$((SECONDS + signal_grace)) deadline_reason="the command did not end after SIG$1"
    fi
}

handle_message() {
    case $1 in
    clock) tell_guest "${EPOCHREALTIME//[!0-9]/}" ;;
    ready)
        start_input_relay "$guest_input"
        exec {guest_input}>&-
        guest_ready=1
        # These can hold the caller's environment, and SIGKILL would leave them behind.
        rm -rf "$run_dir"/{tree,initramfs}
        ;;
    sent) bytes_sent[$2]=$3 ;;
    status) guest_status=$2 ;;
    esac
}

# When the reader of a stream has gone, the command must get SIGPIPE, as it would have directly.
report_closed_streams() {
    local port
    for port in "${!relay_pids[@]}"; do
        if [[ ! -v closed_ports[$port] ]] && ! is_running "${relay_pids[$port]}"; then
            closed_ports[$port]=1
            tell_guest close "$port"
        fi
    done
}

# The status can overtake output that is still queued in the guest for a slow reader.
is_finished() {
    local port
    [[ $guest_status ]] || return 1
    for port in "${!bytes_sent[@]}"; do
        is_delivered "$port" "${bytes_sent[$port]}" || return 1
    done
}

# Exits with the command's status.
follow_guest() {
    local words
    # Opened both ways, so that opening cannot block on a QEMU that failed to start.
    exec {guest_input}<>"$run_dir/in" {to_guest}<>"$run_dir/control.in" {from_guest}<>"$run_dir/control.out"
    ((timeout == 0)) || deadline=$((SECONDS + timeout + 1)) deadline_reason="the VM timed out after $timeout s"
    trap 'forward_signal INT' INT
    trap 'forward_signal TERM' TERM
    trap 'forward_signal HUP' HUP
    [[ ! -v relay_targets[tty] ]] || trap '[[ -z $guest_ready ]] || tell_guest resize "$(terminal size)"' WINCH

    until is_finished; do
        # Polled, because a read's timeout can cut short a trap that runs during the read.
        if read -r -t 0 -u "$from_guest"; then
            read -r -t 10 -u "$from_guest" -a words || fail_with_log "the VM sent half a message"
            handle_message "${words[@]}"
            continue
        fi
        { sleep 0.05 || true; } 2>/dev/null # A signal to the whole process group ends it.
        is_running "$qemu_pid" || fail_with_log "the VM stopped before the command finished"
        ((deadline == 0 || SECONDS < deadline)) || fail_with_log "$deadline_reason"
        [[ -z $guest_ready ]] || report_closed_streams
    done
    exit "$guest_status"
}
