# shellcheck shell=bash disable=SC2154 # Part of scripts/vm, which sets the options.
# Starts and stops QEMU.

qemu_pid=''

# Some machines have a /dev/kvm that their CPU cannot back.
has_kvm() { [[ ! $counts && -r /dev/kvm && -w /dev/kvm ]] && grep -qwE 'vmx|svm' /proc/cpuinfo; }

# add_export TAG PATH [OPTIONS]: QEMU's option syntax doubles a literal comma.
add_export() {
    qemu+=(-fsdev "local,id=$1,path=${2//,/,,},security_model=none,multidevs=remap${3:+,$3}"
        -device "virtio-9p-pci,fsdev=$1,mount_tag=$1")
}

# add_port NAME BACKEND
add_port() { qemu+=(-chardev "$2,id=$1" -device "virtserialport,chardev=$1,name=$1"); }

# Adds the processor to `qemu`, and its options to `append`.
choose_processor() {
    # With a thread for each CPU, QEMU can keep a stale breakpoint from code that the kernel has patched,
    # as it does to attach a hook, and the guest panics. So parallel ones must stay offline until then.
    local accelerator=tcg,thread=single cpu=max,la57=off
    [[ ! $parallel ]] || accelerator=tcg,thread=multi append+=' maxcpus=1'
    if [[ $architecture == arm64 ]]; then
        qemu=(qemu-system-aarch64 -machine virt -accel "$accelerator" -cpu neoverse-n1)
        append+=' console=ttyAMA0 norandmaps init_on_alloc=0'
        return
    fi
    append+=' console=ttyS0'
    if has_kvm; then
        qemu=(qemu-system-x86_64 -accel kvm -cpu host)
        return
    fi
    # The emulator translates a library again for each address that it is loaded at.
    append+=' norandmaps'
    if [[ ! $counts ]]; then
        # It is slow at `rep movsb`, at switching user access and at reading the HPET. Counts keep the usual costs.
        cpu+=,erms=off,fsrm=off,smap=off,pku=off
        append+=' init_on_alloc=0 tsc=reliable'
    fi
    qemu=(qemu-system-x86_64 -accel "$accelerator" -cpu "$cpu")
}

# Its server ends with QEMU.
add_virtiofs() {
    local server=/usr/lib/qemu/virtiofsd
    [[ -x $server ]] || { install_packages virtiofsd && server=/usr/libexec/virtiofsd; }
    mkdir "$run_dir/folder"
    as_root setpriv --pdeathsig KILL "$server" --socket-path="$run_dir/virtiofs" --socket-group="$(id -gn)" \
        -o source="$run_dir/folder" </dev/null &>"$run_dir/virtiofs.log" &
    until [[ -S $run_dir/virtiofs ]]; do
        kill -0 $! 2>/dev/null || die "virtiofsd failed: $(<"$run_dir/virtiofs.log")"
        sleep 0.1
    done
    qemu+=(-object "memory-backend-memfd,id=memory,size=$memory,share=on" -machine memory-backend=memory
        -chardev 'socket,id=virtiofs,path=virtiofs' -device 'vhost-user-fs-pci,chardev=virtiofs,tag=folder')
}

start_qemu() {
    local index port qemu given=$append append=''
    choose_processor
    qemu+=(-nodefaults -no-user-config -display none -no-reboot -smp "${parallel:-$((counts ? 1 : 2))}" -m "$memory"
        -kernel "$kernel_dir/kernel" -initrd initramfs -serial file:console -device virtio-serial-pci
        -append "quiet panic=-1 mitigations=off cryptomgr.notests no_timer_check cordon.vm$append$given")
    [[ ! $virtiofs ]] || add_virtiofs
    [[ ! $guest_root ]] || add_export root "$guest_root" readonly=on
    [[ ! $counts ]] || qemu+=(-icount 'shift=0,sleep=off')
    if [[ $network ]]; then
        qemu+=(-netdev 'user,id=net' -device 'virtio-net-pci,netdev=net,romfile=')
    else
        qemu+=(-nic none)
    fi

    add_export host / readonly=on
    for index in "${!shares[@]}"; do
        add_export "share$index" "${shares[index]}"
    done

    # Unlike the pipe backend, stdio passes the end of input on to the guest.
    add_port in stdio,signal=off
    for port in control "${!relay_targets[@]}"; do
        add_port "$port" "pipe,path=$port"
    done

    # In a session of its own the terminal's signals miss QEMU, and the kernel kills it if this script dies.
    (cd "$run_dir" && exec setsid setpriv --pdeathsig KILL "${qemu[@]}" <in >qemu.log 2>&1) &
    qemu_pid=$!
}

stop_qemu() {
    stop_process "$qemu_pid"
    qemu_pid=''
}
