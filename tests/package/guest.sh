# shellcheck shell=bash
# Makes the guest, which sees the host's files, into a plain Debian machine.

# prepare_guest FOLDER: also installs the packages in it.
prepare_guest() {
    local packages
    # The host's own services must not start here, and a container's habits must not hide the package's.
    rm -rf /etc/systemd/system/*.wants /usr/sbin/policy-rc.d /etc/dpkg/dpkg.cfg.d/* /var/log/journal
    # Nor must a Cordon that is installed there show through.
    rm -rf /etc/cordon /var/lib/cordon /var/log/cordon
    # These are slow under emulation, or wait for a console.
    rm -f /var/lib/man-db/auto-update /etc/update-motd.d/*
    echo no-triggers >/etc/dpkg/dpkg.cfg.d/quick
    systemctl mask --quiet getty.target systemd-{firstboot,binfmt,hwdb-update,udev-trigger}.service ldconfig.service 2>/dev/null
    # The boot would empty /tmp, where the checkout may be.
    ln -sf /dev/null /etc/tmpfiles.d/tmp.conf
    systemctl start basic.target
    mapfile -t packages < <(find "$1" -name '*.deb')
    ((${#packages[@]} == 0)) || dpkg --install "${packages[@]}"
}

# journal MATCH...: Cordon's entries, as JSON.
journal() { journalctl --all --output json SYSLOG_IDENTIFIER=cordon "$@"; }

is_in_journal() { [[ $(journal "$@") ]]; }

main_pid() { systemctl show --value --property MainPID cordond; }
