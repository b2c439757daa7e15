# shellcheck shell=bash disable=SC2154 # common.sh sets checkout.
# The packages for building, testing and linting, and where their programs are. Needs packages.sh.

readonly oldest_llvm=16 oldest_libbpf=1.1

lowest_known_llvm() {
    apt-cache pkgnames clang- | sed -n 's/^clang-\([0-9]\+\)$/\1/p' | sort -n |
        awk -v oldest="$oldest_llvm" '$1 >= oldest && !found++'
}

# Sets llvm. The lowest version is the nearest to the one whose BPF code and formatting are tested.
choose_llvm() {
    llvm=$oldest_llvm
    ! is_installed "clang-$llvm" || return 0
    llvm=$(lowest_known_llvm)
    [[ -z $llvm ]] || ! is_installed "clang-$llvm" || return 0
    refresh_package_lists
    llvm=$(lowest_known_llvm)
    [[ $llvm ]] || die "this distribution has no clang $oldest_llvm or later; use Debian 12, Ubuntu 24.04 or newer"
}

# Ubuntu's /usr/sbin/bpftool is a wrapper that fails unless the running kernel's tools are installed.
find_bpftool() {
    for bpftool in /usr/lib/linux-tools/*/bpftool /usr/sbin/bpftool; do
        ! "$bpftool" version &>/dev/null || return 0
    done
    return 1
}

bpftool_package() {
    if grep -qE '^ID(_LIKE)?=.*ubuntu' /etc/os-release; then echo linux-tools-generic; else echo bpftool; fi
}

# For the processor that the programs are built for. scripts/in-debian sets CORDON_CROSS.
install_libraries() {
    [[ ${CORDON_CROSS:-} ]] || { install_packages "$@" && return; }
    if ! dpkg --print-foreign-architectures | grep -qx "$CORDON_CROSS"; then
        dpkg --add-architecture "$CORDON_CROSS"
        unset package_lists_fresh
    fi
    install_packages "crossbuild-essential-$CORDON_CROSS" qemu-user "pkgconf:$CORDON_CROSS" "${@/%/:$CORDON_CROSS}"
}

# Ubuntu 22.04's libbpf is too old, and the packages are named for apt.
can_build_here() {
    command -v apt-get >/dev/null || return 1
    ! pkg-config --atleast-version "$oldest_libbpf" libbpf 2>/dev/null || return 0
    refresh_package_lists
    dpkg --compare-versions "$(apt-cache policy libbpf-dev | sed -n 's/^ *Candidate: \([0-9]*:\)\?//p')" ge "$oldest_libbpf"
}

# Sets clang and bpftool.
install_build_packages() {
    local packages=(g++ cmake ninja-build pkg-config python3 lowdown libcli11-dev nlohmann-json3-dev libmsgsl-dev)
    choose_llvm
    find_bpftool || packages+=("$(bpftool_package)")
    install_packages "clang-$llvm" "${packages[@]}"
    install_libraries libbpf-dev libfmt-dev libtomlplusplus-dev libseccomp-dev libmount-dev libcap-dev libboost-dev \
        libldns-dev libssl-dev libidn2-dev libsqlite3-dev libsystemd-dev libmsgpack-cxx-dev libmd-dev libnghttp2-dev \
        zlib1g-dev libpcre2-dev libncurses-dev libyaml-dev

    # shellcheck disable=SC2034 # For the caller.
    clang=/usr/bin/clang-$llvm
    find_bpftool || die "found no bpftool that runs, although $(bpftool_package) is installed"
}

install_test_libraries() { install_libraries libgtest-dev libgmock-dev librapidcheck-dev; }

# Sets llvm and tidy_package.
install_linters() {
    choose_llvm
    # This one passes over the libraries' headers, and so takes a third of the time.
    tidy_package='clang-tidy-22'
    is_installed $tidy_package || refresh_package_lists
    [[ $(apt-cache pkgnames $tidy_package) ]] || tidy_package=clang-tidy-$llvm
    install_packages "clang-$llvm" "clang-format-$llvm" "$tidy_package" shellcheck mypy
    from_conda_forge ruff ruff ruff
    install_node_modules
}

# Without llvm's symbolizer, a report has addresses in place of lines.
install_sanitizers() {
    install_build_packages
    install_packages "libclang-rt-$llvm-dev" "llvm-$llvm"
}

# The guest runs this machine's programs, so what the kernel tests use is installed here.
readonly guest_programs=(git gcc libc6-dev make python3 python3-venv curl bubblewrap tmux gdb iproute2 e2fsprogs
    btrfs-progs dosfstools squashfs-tools attr acl socat util-linux procps sudo nftables cmake bindfs fuse3 diod
    dnsmasq-base bind9-dnsutils tinyproxy-bin microsocks openssh-client openssl libwrap0 systemd
    dbus-daemon dbus-bin gh zstd python3-websockets python3-botocore python3-grpcio xfsprogs sshfs gocryptfs keyutils
    libecryptfs1 libtirpc-dev samba-libs libxml2 checkpolicy netbase)
install_guest_programs() {
    install_packages "${guest_programs[@]}"
    install_node
}

install_node() {
    local packages=()
    # Other vendors' nodejs packages include npm and conflict with the distribution's.
    # One in a home folder does not count, since it is not on the guest's PATH.
    PATH=/usr/local/bin:/usr/bin command -v node >/dev/null || packages+=(nodejs)
    PATH=/usr/local/bin:/usr/bin command -v npm >/dev/null || packages+=(npm)
    install_packages "${packages[@]}"
}

# The TypeScript package's compiler and linter.
install_node_modules() {
    install_node
    ! cmp -s "$checkout/package-lock.json" "$checkout/node_modules/.installed" || return 0
    say "installing TypeScript and eslint from npm"
    (cd "$checkout" && npm ci --ignore-scripts --no-audit --no-fund && cp package-lock.json node_modules/.installed) \
        </dev/null >&2 || die "could not install them"
}

# Installing these would start servers on this machine, or replace its programs, so they are only unpacked, for the guest to run.
readonly guest_servers=(nginx openssh-server openssh-sftp-server systemd-resolved libsystemd-shared busybox-static
    nfs-kernel-server nfs-common rpcbind samba ecryptfs-utils apparmor)
unpack_guest_servers() {
    unpack_packages servers "${guest_servers[@]}"
    install_packages libyajl-dev
    unpack_packages runtimes runc crun
}

# unpack_packages FOLDER PACKAGE...
unpack_packages() {
    local packages=("${@:2}") folder=$checkout/build/$1 deb
    [[ $(cat "$folder/packages" 2>/dev/null) != "${packages[*]}" ]] || return 0
    say "unpacking ${packages[*]}"
    refresh_package_lists
    rm -rf "$folder"
    mkdir -p "$folder"
    (cd "$folder" && apt-get -o Acquire::Retries=3 -o APT::Sandbox::User="$(id -un)" download "${packages[@]}" </dev/null >&2) ||
        die "could not download ${packages[*]}"
    for deb in "$folder"/*.deb; do dpkg --extract "$deb" "$folder"; done
    rm "$folder"/*.deb
    echo "${packages[*]}" >"$folder/packages"
}

# The agents' own programs, for the guest to run. They take about 1 GB.
install_agents() {
    local folder=$checkout/build/agents
    ! cmp -s "$checkout/tests/kernel/agents/package.json" "$folder/installed" || return 0
    say "installing the agents from npm"
    mkdir -p "$folder"
    cp "$checkout/tests/kernel/agents/package.json" "$folder"
    # Only these two need their install scripts, which put the native program in place.
    (cd "$folder" && npm install --ignore-scripts --no-audit --no-fund && cd node_modules &&
        node @anthropic-ai/claude-code/install.cjs && (cd pnpm && node install.js)) </dev/null >&2 ||
        die "could not install the agents"
    cp "$folder/package.json" "$folder/installed"
}

# uv, Go, Rust and a newer Python, for the guest to run from a home folder. They take about 1 GB.
install_tools() {
    install_packages default-jdk-headless python3-pip python3-requests ripgrep
    from_conda_forge tools cargo --no-deps uv go rust "rust-std-$(uname -m)-unknown-linux-gnu"
    from_conda_forge python python3.13 python=3.13
}

# The oldest Python and Bun that the packages support. conda-forge's Bun is older still.
install_other_runtimes() {
    from_conda_forge other-runtimes python3.10 python=3.10
    [[ -e $checkout/build/other-runtimes/node_modules ]] ||
        npm install --prefix "$checkout/build/other-runtimes" --ignore-scripts --no-audit --no-fund \
            bun@npm:@oven/bun-linux-x64-baseline@1.4.0 </dev/null >&2
}

# from_conda_forge FOLDER PROGRAM PACKAGE...: unless PROGRAM is there already.
from_conda_forge() {
    [[ ! -x $checkout/build/$1/bin/$2 ]] || return 0
    command -v micromamba >/dev/null || die "this needs micromamba on PATH, to install ${*:3}"
    say "installing ${*:3} from conda-forge"
    micromamba create --quiet --yes --prefix "$checkout/build/$1" --override-channels --channel conda-forge "${@:3}" \
        </dev/null >&2 || die "could not install ${*:3}"
}

# Podman, Docker and containerd, newer runtimes than Debian's, and images, for the guest to run.
install_engines() {
    install_packages iptables uidmap libgpgme11 libdevmapper1.02.1 libslirp0 dbus-user-session
    unpack_packages engines podman conmon catatonit slirp4netns golang-github-containers-common \
        golang-github-containers-image containernetworking-plugins docker.io tini containerd etcd-server
    from_conda_forge newer-runtimes runc runc
    "$checkout/tests/kernel/containers/make-images"
}

install_kubernetes() {
    install_engines
    from_conda_forge kubernetes helm kubernetes-server kubernetes-client kubernetes-helm coredns
}
