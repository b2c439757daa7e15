# shellcheck shell=bash
# What every script needs: strict mode, the checkout's path, and messages.

set -euo pipefail
shopt -s inherit_errexit

checkout=$(realpath -- "$(dirname -- "${BASH_SOURCE[0]}")/../..")
# shellcheck disable=SC2034 # Read by the scripts that source this file.
lib=$checkout/scripts/lib
# shellcheck disable=SC2034 # Likewise.
cache=$(realpath -m -- "${XDG_CACHE_HOME:-${HOME:-/root}/.cache}/cordon")

# Debian keeps depmod and bpftool off an ordinary user's PATH.
sbin_path() { PATH=$PATH:/usr/sbin:/sbin command -v "$1"; }

# Standard output belongs to the user's command, so all messages go to standard error.
say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

# Scripts that pass on a command's status set failure_status, to tell their own failures apart.
die() {
    say "$@"
    exit "${failure_status:-1}"
}

# Prints the comment that heads the running script.
usage() { sed -n '2,/^[^#]/s/^# \?//p' "$0"; }
