# shellcheck shell=bash disable=SC2154 # Part of scripts/vm, which sets the options.
# Packs the guest's scripts and the description of its job into $run_dir/initramfs.

is_shared() {
    local share
    for share in "${shares[@]}"; do
        [[ $1/ != "$share"/* ]] || return 0
    done
    return 1
}

# Folders that the command needs, and that the guest's fresh tmpfs mounts would hide. A root of its own hides all.
hidden_folders() {
    local folder
    for folder in "$checkout" "$(pwd -P)" "${as_user:+$(realpath -m -- "${HOME:-/}")}"; do
        case ${guest_root:+/tmp/}$folder in
        /tmp/* | /run/* | /dev/shm/*) [[ ! -d $folder ]] || is_shared "$folder" || printf '%s\0' "$folder" ;;
        esac
    done
}

# Records of the form "PATH<tab>SOURCE", sorted so that a folder is mounted before those in it.
list_mounts() {
    local index
    {
        hidden_folders | sed --null-data 's/$/\thost/'
        for index in "${!shares[@]}"; do
            printf '%s\tshare%d\0' "${shares[index]}" "$index"
        done
    } | LC_ALL=C sort --zero-terminated --unique
}

# shellcheck disable=SC2034 # The variables are read in the guest.
describe_job() {
    local command=("$@") directory mask uid=0 gid=0 groups=0 environment
    directory=$(pwd -P)
    mask=$(umask)
    if [[ $as_user ]]; then
        uid=$EUID gid=$(id -g) groups=$(id -G)
        # As it was received, before this script's own variables could overwrite any of it.
        mapfile -d '' environment <"/proc/$$/environ"
    else
        environment=(PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
            HOME=/root USER=root LOGNAME=root LANG=C.UTF-8 "TERM=${TERM:-dumb}")
    fi
    declare -p command directory mask uid gid groups environment setup routes terminal_settings
}

# The programs that $preload names, their libraries, and each symlink on the way to them. Of a program with a
# relative path, only the libraries.
list_preloaded() {
    local names programs
    mapfile -t names < <(grep -v '^#' "$preload" | tr -s ' ' '\n')
    mapfile -t programs < <(PATH=/usr/sbin:/usr/bin:/sbin:/bin type -P -- "${names[@]}" || true)
    {
        printf '%s\n' /bin /sbin /lib /lib64 /etc/{ld.so.cache,nsswitch.conf,localtime,gitconfig} "${programs[@]}" | grep ^/
        find /usr/share/git-core/templates /usr/lib/git-core/git -type f
        ldd "${programs[@]}" | grep -o '[[:blank:]]/[^ ]*' | tr -d '[:blank:]'
    } 2>/dev/null | sort -u | while IFS= read -r path; do
        while [[ -L $path ]]; do
            echo "$path"
            path=$(cd "${path%/*}/" && realpath --no-symlinks -- "$(readlink -- "$path")")
        done
        # Copying a file up would take its set-user-ID bit.
        [[ ! -f $path || -u $path || -g $path ]] || echo "$path"
    done || true
}

make_initramfs() {
    local tree=$run_dir/tree
    mkdir -p "$tree"/{bin,job}
    cp -r "$kernel_dir/early" "$tree/"
    cp "$kernel_dir/busybox" "$tree/bin/"
    install "$lib/guest/init" "$tree/"
    install "$lib"/guest/{supervise,launch} "$tree/job/"
    describe_job "$@" >"$tree/job/description"
    list_mounts >"$tree/mounts"
    printf '%s' "$kernel_dir/modules" >"$tree/modules"
    printf '%s' "$HOSTNAME" >"$tree/hostname"
    [[ -z $preload ]] || list_preloaded >"$tree/preloaded"
    [[ -z $network ]] || touch "$tree/network"
    [[ -z $systemd ]] || touch "$tree/systemd"
    [[ -z $guest_root ]] || touch "$tree/own-root"
    (cd "$tree" && find . | cpio --quiet --create --format newc --owner 0:0) >"$run_dir/initramfs"
}
