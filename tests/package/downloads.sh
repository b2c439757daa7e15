# shellcheck shell=bash disable=SC2154 # common.sh sets checkout.
# Packages that would start servers if they were installed on this machine. Needs packages.sh.

readonly downloads=$checkout/build/downloads

apt_fetch() {
    refresh_package_lists
    apt-get -o Acquire::Retries=3 -o Debug::NoLocking=1 -o APT::Sandbox::User="$(id -un)" "$@" </dev/null >&2 ||
        die "could not download: apt-get $*"
}

# unpack NAME PACKAGE...: leaves their files in $downloads/NAME.
unpack() {
    local folder=$downloads/$1 deb
    [[ $(cat "$folder/packages" 2>/dev/null) != "${*:2}" ]] || return 0
    rm -rf "$folder"
    mkdir -p "$folder"
    (cd "$folder" && apt_fetch download "${@:2}")
    for deb in "$folder"/*.deb; do dpkg --extract "$deb" "$folder"; done
    rm "$folder"/*.deb
    echo "${*:2}" >"$folder/packages"
}

# fetch_for_guest FOLDER PACKAGE...: leaves there the .deb of each that this machine lacks, and of what those need.
fetch_for_guest() {
    mkdir -p "$1/partial"
    apt_fetch install --yes --download-only --no-install-recommends --no-upgrade -o Dir::Cache::archives="$1" "${@:2}"
}
