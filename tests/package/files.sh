# shellcheck shell=bash disable=SC2154 # Part of tests/package/run, which sets work, tree and promtool.
# Checks that need no VM.

no_file_names_the_checkout() {
    test -s "$tree/usr/bin/cordond"
    not grep --recursive --files-with-matches --fixed-strings "$checkout/" "$tree"
    not zgrep --files-with-matches --fixed-strings "$checkout/" "$tree"/usr/share/man/*/*
}

every_file_in_etc_is_a_conffile() {
    same "$(find "$tree/etc" -type f -printf '/etc/%P\n' | sort)" "$(sort "$tree/DEBIAN/conffiles")"
}

it_depends_on_the_libraries_opened_on_demand() {
    local depends
    depends=$(grep '^Depends:' "$tree/DEBIAN/control")
    has "$depends" libmount1
    has "$depends" libidn2-0
}

the_settings_shown_are_the_documented_defaults() {
    same "$(sed -n 's/^#\([a-z_]* = \)/\1/p' "$tree/etc/cordon/cordond.toml")" \
        "$(sed -n '/^## Settings/,$s/^\([a-z_]* = [^ ]*\).*/\1/p' docs/audit.md)"
}

the_manuals_render() {
    local manual
    for manual in cordon.1 cordon-policy.5 cordon-events.7 cordond.8; do
        same "$(man --warnings --manpath "$tree/usr/share/man" "$manual" 2>&1 >"$work/$manual.txt")" ''
        grep -x 'SEE ALSO' "$work/$manual.txt"
    done
    grep -e '--keep-env VAR' "$work/cordon.1.txt"
    grep -e --release "$work/cordond.8.txt"
    grep -x ' *Precedence' "$work/cordon-policy.5.txt"
}

install_to() { DESTDIR=$work/staged cmake --install build --prefix "$1"; }

a_private_prefix_gets_all_and_etc_nothing() {
    install_to '/opt/my cordon'
    same "$(ls "$work/staged")" opt
    grep -x 'ExecStart="/opt/my cordon/bin/cordond"' "$work/staged/opt/my cordon/lib/systemd/system/cordond.service"
}

installing_declares_nothing_and_keeps_what_was_edited() {
    local etc=$work/staged/etc/cordon share=$work/staged/usr/local/share/cordon
    # As 0.1.0 left it.
    install -D packaging/examples/workstation.toml "$share/etc/attachments.d/workstation.toml"
    install_to /usr/local
    same "$(find "$etc/attachments.d" "$etc/containers.d" "$etc/guardrails.d" -mindepth 1 2>&1)" ''
    echo edited >>"$etc/cordond.toml"
    cp "$share/examples/workstation.toml" "$etc/attachments.d/"
    install_to /usr/local
    grep -x edited "$etc/cordond.toml"
    test -s "$etc/attachments.d/workstation.toml"
}

# dpkg_in ROOT ARGUMENT...: without the package's scripts, which would act on this machine.
dpkg_in() {
    mkdir -p "$1"/var/lib/dpkg/{info,updates}
    touch "$1/var/lib/dpkg/status"
    PATH=$PATH:/usr/sbin:/sbin dpkg --root "$1" --log /dev/null --force-not-root --force-depends "${@:2}"
}

# without_scripts NAME: makes NAME-files.deb of NAME.deb.
without_scripts() {
    [[ ! -e $work/$1-files.deb ]] || return 0
    dpkg-deb --raw-extract "$work/$1.deb" "$work/$1-files"
    rm "$work/$1-files"/DEBIAN/{postinst,prerm,postrm,triggers}
    dpkg-deb --root-owner-group -Znone --build "$work/$1-files" "$work/$1-files.deb"
}

an_upgrade_leaves_the_recording_of_logins() {
    local root=$work/root-$1 file before
    file=$root/etc/cordon/attachments.d/workstation.toml
    without_scripts recording
    without_scripts first
    without_scripts second
    dpkg_in "$root" --install "$work/recording-files.deb"
    test -s "$file"
    case $1 in
    edited) echo '# edited' >>"$file" ;;
    removed) rm "$file" ;;
    esac
    before=$(grep --recursive '' "${file%/*}" || true)
    dpkg_in "$root" --install "$work/first-files.deb"
    dpkg_in "$root" --install "$work/second-files.deb"
    dpkg_in "$root" --remove cordon
    dpkg_in "$root" --install "$work/second-files.deb"
    same "$(grep --recursive '' "${file%/*}" 2>&1 || true)" "$before"
    dpkg_in "$root" --purge cordon
    not test -e "$root/etc/cordon"
}

terminal() { tmux -S "$work/tmux" -f /dev/null "$@"; }

shows() { terminal capture-pane -p | grep --fixed-strings -e "$1"; }

# completes TYPED WHOLE
completes() {
    terminal send-keys C-u C-l "cordon $1" Tab
    await shows "cordon $2"
}

it_completes_in() {
    local share=$tree/usr/share home=$work/home-$1
    mkdir -p "$home/.config/fish"
    touch "$home/notes.txt"
    echo "source /usr/share/bash-completion/bash_completion; PS1='ready '" >"$home/.bashrc"
    echo "fpath+=(${share@Q}/zsh/vendor-completions); autoload compinit; compinit -u; PS1='ready '" >"$home/.zshrc"
    # Its suggestions would look like completions, and without that folder it would read every manual page.
    echo "set fish_autosuggestion_enabled 0; function fish_prompt; echo 'ready '; end" >"$home/.config/fish/config.fish"
    mkdir -p "$home/.local/share/fish/generated_completions"
    trap 'terminal capture-pane -p | grep .; terminal kill-server' EXIT
    terminal new-session -d -x 150 -c "$home" \
        env -i TERM=screen LANG=C.UTF-8 HOME="$home" XDG_DATA_DIRS="$share" PATH="$tree/usr/bin:/usr/bin:/bin" "$1"
    await shows ready
    completes doc doctor
    completes 'run --keep-e' 'run --keep-env'
    completes 'run -p worksp' 'run -p workspace'
    completes 'run --policy=worksp' 'run --policy=workspace'
    completes 'run --read not' 'run --read notes.txt'
    completes 'run --net a.test:443 --quiet whoam' 'run --net a.test:443 --quiet whoami'
    completes 'run -- whoam' 'run -- whoami'
    completes 'run --net a.test:443 ls --almost' 'run --net a.test:443 ls --almost-all'
    completes 'why -p base conn' 'why -p base connect'
    completes 'why read not' 'why read notes.txt'
    completes 'log --decision au' 'log --decision audit'
}

promtool_accepts_the_metrics() {
    local file
    for file in "$work"/{printed,written}.prom; do
        test -s "$file"
        "$promtool" check metrics <"$file"
    done
}

the_alerts_fire() {
    local metric
    "$promtool" check rules packaging/prometheus/alerts.yml
    "$promtool" test rules tests/package/alerts-test.yml
    grep -o 'cordon_[a-z_]*' packaging/prometheus/alerts.yml | while read -r metric; do
        grep "^${metric}[ {]" "$work/printed.prom"
    done
}
