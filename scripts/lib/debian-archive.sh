# shellcheck shell=bash
# A private apt view of one Debian suite. It leaves the machine's own sources and lists alone.

# shellcheck disable=SC2016 # $(REPO_URI) is apt's notation.
mirror_from_sources() {
    local codename
    # The label tells the main archive from security and third parties, but needs downloaded lists.
    apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | grep -v '^cdrom:' && return
    grep -qx ID=debian /etc/os-release || return 0
    codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $codename" 'Component: main'
}

# Ubuntu's and Fedora's sources name no Debian mirror, but their debootstrap knows one.
mirror_from_debootstrap() {
    local mirror
    ! command -v apt-get >/dev/null || install_packages debootstrap
    mirror=$(sed -n 's/^DEF_MIRROR="\?\([^"]*\)"\?$/\1/p' "$(sbin_path debootstrap)")
    [[ -z $mirror || $mirror == *://* ]] || mirror=http://$mirror
    printf '%s\n' "$mirror"
}

debian_mirror() {
    local mirror=${CORDON_DEBIAN_MIRROR:-}
    [[ $mirror ]] || ! command -v apt-get >/dev/null || mirror=$(mirror_from_sources)
    [[ $mirror ]] || mirror=$(mirror_from_debootstrap)
    [[ $mirror ]] || die "found no Debian mirror: set CORDON_DEBIAN_MIRROR to the address of one"
    printf '%s\n' "${mirror%%$'\n'*}"
}

# archive apt-get|apt-cache ARGUMENTS...: downloads land in $archive_dir/debs.
archive() { (cd "$archive_dir/debs" && "$1" --config-file "$archive_dir/apt.conf" "${@:2}"); }

# open_archive SUITE ARCHITECTURE: sets archive_dir, which the caller removes.
open_archive() {
    local mirror name keyring=/usr/share/keyrings/debian-archive-keyring.gpg
    mirror=$(debian_mirror)
    archive_dir=$(mktemp -d -t cordon-apt.XXXXXX)
    mkdir -p "$archive_dir"/{debs,lists/partial,cache,none}
    # Started as root, apt downloads as the user _apt.
    chmod 755 "$archive_dir"
    ((EUID != 0)) || chown _apt "$archive_dir/debs"

    # A backports suite holds only what differs from its base.
    for name in "${1%-backports}" "$1"; do
        echo "deb [arch=$2 signed-by=$keyring] $mirror $name main"
    done | uniq >"$archive_dir/sources.list"
    cat >"$archive_dir/apt.conf" <<EOF
#clear APT::Update;
#clear Acquire::IndexTargets::deb::DEP-11;
#clear Acquire::IndexTargets::deb::CNF;
Dir::Etc::SourceList "$archive_dir/sources.list";
Dir::Etc::SourceParts "$archive_dir/none";
Dir::Etc::Preferences "/dev/null";
Dir::Etc::PreferencesParts "$archive_dir/none";
Dir::State::Lists "$archive_dir/lists";
Dir::State::status "/dev/null";
Dir::Cache "$archive_dir/cache";
Dir::Cache::pkgcache "pkgcache.bin";
APT::Default-Release "$1";
#clear APT::Architectures;
APT::Architecture "$2";
APT::Architectures "$2";
Acquire::Languages "none";
Acquire::Retries "3";
Acquire::AllowInsecureRepositories "false";
APT::Get::AllowUnauthenticated "false";
EOF
    archive apt-get update --error-on=any ||
        die "could not read the suite $1 from $mirror; CORDON_DEBIAN_MIRROR chooses another mirror"
}

# bootstrap_debian ROOT SUITE [OPTION]...: does nothing if ROOT is there. It appears whole or not at all.
bootstrap_debian() {
    local debootstrap mirror
    [[ ! -d $1 ]] || return 0
    ! command -v apt-get >/dev/null || install_packages debootstrap debian-archive-keyring
    debootstrap=$(sbin_path debootstrap) || die "this needs debootstrap; install it with your package manager"
    mirror=$(debian_mirror)
    say "installing Debian $2 into $1"
    mkdir -p "${1%/*}"
    as_root rm -rf --one-file-system "$1.partial"
    as_root unshare --mount "$debootstrap" --force-check-gpg --variant=minbase "${@:3}" "$2" "$1.partial" "$mirror" >&2
    as_root mv --no-target-directory "$1.partial" "$1"
}
