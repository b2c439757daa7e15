# shellcheck shell=bash
# Installs distribution packages, and touches nothing when all are there.

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo -- "$@"
    else
        die "this needs root, and sudo is not installed. As root, run: $*"
    fi
}

is_installed() {
    [[ $(dpkg-query --show --showformat '${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

# Standard input and output may belong to the user's command, so apt gets neither.
apt_get() {
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get -o DPkg::Lock::Timeout=300 -o Acquire::Retries=3 "$@" </dev/null >&2
}

refresh_package_lists() {
    [[ -z ${package_lists_fresh:-} ]] || return 0
    command -v apt-get >/dev/null || die "only Debian and Ubuntu are supported: apt-get was not found"
    # One unreachable third-party source fails the update, though it has nothing that we need.
    apt_get update || say "some package lists could not be updated; going on with the others"
    package_lists_fresh=1
}

install_packages() {
    local package missing=()
    for package; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "installing ${missing[*]}"
    refresh_package_lists
    apt_get install --yes --no-install-recommends --no-remove "${missing[@]}" ||
        die "could not install ${missing[*]}"
}

install_vm_packages() {
    install_packages qemu-system-x86 kmod cpio xz-utils zstd bsdutils debian-archive-keyring
}
