"""A throwaway user, workspace and neighbouring host, in mount and network namespaces of the caller's own."""

import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

UID = 2345
NEIGHBOUR = "192.0.2.2"
HOST = "bulk.example.org"
MEGABYTES = 16
PAGE_BYTES = {"80": MEGABYTES << 20, "81": 100, "9": 0}  # by port
DEEP = "a/b/c/d/file.txt"  # with /home/bench/work, 8 names
HOME = Path("/home/bench")
WORK = HOME / "work"
SCATTERED = [f"{WORK}/first/{number}/c/d/file.txt" for number in range(51)]  # as deep, each in folders of its own
BIN = Path("/home/tools/bin")
CGROUP = Path("/sys/fs/cgroup/bench/user/session")  # as deep as a log-in's
ENVIRONMENT = {"HOME": str(HOME), "USER": "bench", "PATH": f"{BIN}:/usr/local/bin:/usr/bin:/bin"}


def shell(script: str) -> str:
    return subprocess.run(["sh", "-ec", script], check=True, stdout=subprocess.PIPE, text=True).stdout


def start(command: list[str], folder: Path = WORK, stdin: int = subprocess.DEVNULL) -> "subprocess.Popen[str]":
    return subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, user=UID, group=UID, extra_groups=[], text=True,
                            stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def as_user(command: list[str], folder: Path = WORK) -> str:
    process = start(command, folder)
    output, errors = process.communicate()
    if process.returncode != 0:
        raise SystemExit(f"{' '.join(command)[:200]} exited {process.returncode}: {errors}")
    return output


def make_files(top: Path, folders: int, files: int, text: str) -> None:
    for folder in range(folders):
        place = top / f"part{folder // 10}/folder{folder}"
        place.mkdir(parents=True)
        for file in range(files):
            (place / f"source{file}.c").write_text(text)


def write_policies() -> None:
    for count in 10, 10000:
        rules = [f"part{index // 100}/item{index}" for index in range(count)]
        (HOME / f"{count}.toml").write_text(f"extends = ['workspace']\n[files]\ndeny = {rules[::2]}\n"
                                            f"read_only = {rules[1::2]}\n")
    (HOME / ".srt-settings.json").write_text(json.dumps({
        "filesystem": {"denyRead": ["~/.ssh"], "allowWrite": [".", "/tmp"], "denyWrite": []},
        "network": {"allowedDomains": [HOST], "deniedDomains": []}}))


def fill_home() -> None:
    deep = [WORK / DEEP, HOME / "outside" / DEEP, *map(Path, SCATTERED)]
    for file in [*deep, HOME / ".ssh/id", HOME / "outside/file"]:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("text\n")
    make_files(WORK / "repository", 500, 20, "int x;\n" * 100)
    (WORK / "program").mkdir()
    for number in range(3):
        (WORK / f"program/unit{number}.c").write_text(
            f"#include <stdio.h>\n#include <stdlib.h>\nint {'f' * number or 'main'}(void) {{ return puts(\"x\"); }}\n")
    (WORK / "program/Makefile").write_text("all: $(patsubst %.c,%.o,$(wildcard *.c))\n\t$(CC) -o all $^\n")
    write_policies()
    shell(f"chown -R {UID}:{UID} {HOME}")
    as_user(["sh", "-ec", "tar -cf sources.tar -C repository $(seq -f part%g 0 9); cd repository; git init -q;"
             "git add .; git -c user.name=b -c user.email=b@example.org -c gc.auto=0 commit -qm all; sleep 2;"
             "git status"])


def copy_into_memory() -> None:
    """The VM asks its host at each open of a file that it has not changed, and its clock jumps while it waits."""
    if "cordon.vm" not in Path("/proc/cmdline").read_text():
        return
    shell(f"""programs=$(which sh bash true env which sleep seq bwrap socat rg node git make cc as ld tar curl
            cc -print-prog-name=cc1; cc -print-prog-name=collect2; cc -print-file-name=liblto_plugin.so)
        libraries=$(ldd $programs {BIN}/cordon {BIN}/cordond {BIN}/cordon-[gw]* 2>/dev/null | grep -o '[[:space:]]/[^ ]*')
        headers=$(cc -M {WORK}/program/unit0.c | grep -o ' /usr[^ ]*')
        for file in crti.o crtn.o Scrt1.o crtbeginS.o crtendS.o libgcc.a libgcc_s.so libc.so libc_nonshared.a; do
            programs="$programs $(cc -print-file-name=$file)"
        done
        touch -a -c $programs $libraries $headers /etc/ld.so.cache /etc/nsswitch.conf /etc/resolv.conf
        cp -a /usr/local/bin /run/local-bin; mount --bind /run/local-bin /usr/local/bin""")


def set_up(built: Path, srt: Path, scratch: Path) -> "list[subprocess.Popen[bytes]]":
    """Gives the servers that it started."""
    shell(f"""cd {scratch}; mkdir bin; cp -a {srt} srt; cp {built}/cordon {built}/cordond bin
        cp {built}/cordon-[gw]* {built}/*-bench-l* bin
        truncate -s 2G home.img; mkfs.ext4 -q -N 200000 -E lazy_itable_init=0,lazy_journal_init=0 home.img
        mount -o loop home.img /home; mkdir {HOME} {BIN.parent}; mv bin {BIN}; mv srt /home
        cp -r {built}/../libexec {BIN.parent}
        ln -s /home/srt/node_modules/.bin/srt {BIN}/srt
        {{ cat /etc/passwd; echo bench:x:{UID}:{UID}::{HOME}:/bin/sh; }} >passwd; mount --bind passwd /etc/passwd
        {{ cat /etc/hosts; echo {NEIGHBOUR} {HOST}; }} >hosts; mount --bind hosts /etc/hosts
        touch neighbour; unshare --net=neighbour true; ip link set lo up
        ip link add near type veth peer name far netns {scratch}/neighbour
        ip address add 192.0.2.1/24 dev near; ip link set near up
        nsenter --net=neighbour sh -c 'ip address add {NEIGHBOUR}/24 dev far; ip link set far up'""")
    CGROUP.mkdir(parents=True, exist_ok=True)
    (CGROUP / "cgroup.procs").write_text(str(os.getpid()))
    fill_home()
    copy_into_memory()
    return [subprocess.Popen(["nsenter", f"--net={scratch}/neighbour", BIN / "cordon-bench-loops", "free", "serve",
                              NEIGHBOUR, port, str(size)], env=ENVIRONMENT)
            for port, size in PAGE_BYTES.items()]


def make_npm_project() -> None:
    """It depends on ten packages of 200 files each, which npm then has in its cache."""
    if (WORK / "web").exists():
        return
    shell(f"cp -aL $(dirname $(realpath $(which npm)))/.. {BIN.parent}/npm; ln -s ../npm/bin/npm-cli.js {BIN}/npm")
    as_user(["sh", "-ec", """mkdir web; cd web; echo {} >package.json
        for n in $(seq 0 9); do
            cp -r ../repository/part$n package; echo '{"name":"part'$n'","version":"1.0.0"}' >package/package.json
            tar -czf part$n.tgz package; rm -r package
        done
        printf '%s\\n' cache=.cache offline=true audit=false fund=false update-notifier=false >../npm-settings
        npm install --silent --userconfig ../npm-settings ./part*.tgz"""])


def make_large_workspace() -> Path:
    large = HOME / "large"
    large.mkdir()
    shutil.chown(large, UID, UID)
    as_user(["sh", "-ec", "for n in $(seq 200); do mkdir $n; (cd $n; touch $(seq 500)); done; sync"], large)
    return large


def own_kilobytes(pid: str) -> int:
    """A BPF map that it has mapped is left out, since the kernel's figures hold that."""
    mappings = re.findall(r"^[0-9a-f]+-(.*)\n(?:.*\n)*?Pss: +(\d+)", Path(f"/proc/{pid}/smaps").read_text(), re.M)
    return sum(int(size) for name, size in mappings if not name.endswith("bpf-map"))


def memory() -> tuple[float, float]:
    """In MB: what the kernel holds outside the page cache, and cordond's and its helpers' own pages."""
    time.sleep(6)
    shell("sync; echo 2 >/proc/sys/vm/drop_caches")
    kernel = sum(map(int, re.findall(r"(?:SUnreclaim|VmallocUsed|Percpu|PageTables): +(\d+)",
                                     Path("/proc/meminfo").read_text())))
    own = sum(own_kilobytes(pid) for pid in shell("pgrep '^cordon' || true").split()
              if Path(f"/proc/{pid}/exe").resolve().name in ("cordon", "cordond", "cordon-worker", "cordon-gateway"))
    return kernel / 1024, own / 1024
