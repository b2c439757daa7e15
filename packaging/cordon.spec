# scripts/package defines cordon_version, and cordon_tree, which holds the stripped files and their libraries.
%global debug_package %{nil}
%global __os_install_post %{nil}
%global _build_id_links none
# Only Cordon's programs find the libraries that it brings.
%global __provides_exclude_from ^/usr/lib/cordon/
%global __requires_exclude ^(%{cordon_bundled}|/usr/bin/pkg-config)

Name: cordon
Version: %{cordon_version}
Release: 1
Summary: File, network and socket policies for process trees
License: Apache-2.0, and for the libraries see /usr/share/doc/cordon
Requires: systemd util-linux

%description
Cordon confines a command and all its children, such as a coding agent, with
BPF-LSM programs. It reports each refusal and keeps an audit record. It needs
Linux 6.1 or later, with bpf in the LSM list.

%install
cp -a "%{cordon_tree}/." "%{buildroot}"
# Fedora's pkg-config does not look in /usr/lib.
mv "%{buildroot}/usr/lib/pkgconfig" "%{buildroot}/usr/share"

%post
if [ "$1" = 1 ]; then /usr/sbin/cordon-setup; else /usr/sbin/cordon-setup --upgrade; fi

%preun
[ "$1" != 0 ] || /usr/sbin/cordon-setup --remove

%postun
[ ! -d /run/systemd/system ] || systemctl daemon-reload || true

%files
%dir /etc/cordon
%dir /etc/cordon/*.d
%config(noreplace) /etc/cordon/cordond.toml
/usr/bin/*
/usr/sbin/*
/usr/include/*
/usr/lib/libcordon.so*
/usr/lib/cordon
/usr/lib/cmake/cordon
/usr/lib/systemd/system/*
/usr/lib/*.d/cordon.conf
/usr/libexec/cordon
/usr/share/cordon
/usr/share/doc/cordon
/usr/share/man/*/*
/usr/share/pkgconfig/*
/usr/share/bash-completion/completions/*
/usr/share/fish/vendor_completions.d/*
/usr/share/zsh/site-functions/*
