# shellcheck shell=bash disable=SC2154 # Part of scripts/vm, which sets run_dir.
# Carries the standard streams over virtio-serial ports: in, out, err, and tty for a terminal.

routes=(in out err)       # For each of the command's descriptors, the port that serves it.
declare -A relay_targets  # For each output port, the descriptor here that it is copied to.
declare -A relay_pids
input_pid='' saved_terminal='' terminal_settings=()

is_running() { kill -0 "$1" 2>/dev/null; }

stop_process() {
    [[ $1 ]] || return 0
    { kill -KILL "$1" && wait "$1"; } 2>/dev/null || true
}

terminal() { stty "$@" <&"$terminal_fd"; }

plan_streams() {
    local fd rows columns
    [[ -e /proc/$$/fd/0 ]] || exec </dev/null
    # Two ports into one file would lose the order of what was written.
    [[ ! /proc/$$/fd/1 -ef /proc/$$/fd/2 ]] || routes[2]=out
    for fd in 0 2 1; do
        [[ ! -t $fd ]] || routes[fd]="tty"
        [[ ${routes[fd]} == in ]] || relay_targets[${routes[fd]}]=$fd
    done
    [[ -v relay_targets[tty] ]] || return 0

    # A copy, because descriptor 1 is no longer the terminal inside a command substitution.
    exec {terminal_fd}<&"${relay_targets[tty]}"
    read -r rows columns < <(terminal size)
    terminal_settings=("$(terminal --save)" rows "$rows" cols "$columns")
    # Line ends must be translated exactly once: see start_input_relay.
    [[ -t 0 && -t 1 ]] || terminal_settings+=(-opost)
}

start_output_relays() {
    local port
    mkfifo "$run_dir"/{in,control.in,control.out}
    for port in "${!relay_targets[@]}"; do
        mkfifo "$run_dir/$port".{in,out}
        # dd, because it tells on SIGUSR1 how much it has copied.
        # shellcheck disable=SC2261 # The target may be descriptor 2, which is copied before it is replaced.
        (
            trap '' HUP INT TERM USR1
            LC_ALL=C exec setpriv --pdeathsig KILL dd bs=64K if="$run_dir/$port.out" \
                >&"${relay_targets[$port]}" 2>"$run_dir/$port.count"
        ) &
        relay_pids[$port]=$!
    done
}

# start_input_relay FD: left until the guest is ready, so that Ctrl-C can abandon a boot.
start_input_relay() {
    if [[ -t 0 ]]; then
        saved_terminal=$(stty --save)
        stty raw -echo -iexten
        # The rest of a pipeline may be writing ordinary lines to this terminal.
        [[ -t 1 ]] || stty opost
    fi
    setpriv --pdeathsig KILL cat <&0 >&"$1" 2>/dev/null &
    input_pid=$!
}

# is_delivered PORT BYTES: whether that much has been copied, or its reader has gone.
is_delivered() {
    kill -USR1 "${relay_pids[$1]}" 2>/dev/null || return 0
    grep -q "^$2 byte" "$run_dir/$1.count"
}

stop_streams() {
    local pid
    for pid in "$input_pid" "${relay_pids[@]}"; do
        stop_process "$pid"
    done
    [[ -z $saved_terminal ]] || stty "$saved_terminal" 2>/dev/null || true
    input_pid='' relay_pids=() saved_terminal=''
}
