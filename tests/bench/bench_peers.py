"""The measures that Cordon and its peers all take. Each is given the words that start a command in the peer."""

import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import bench_machine as machine
from bench_machine import DEEP, HOME, HOST, NEIGHBOUR, SCATTERED, WORK, as_user

CORDON = ["cordon", "run", "--quiet", "-p", "workspace"]
PEERS = {
    "none": [],
    "Landlock": ["cordon-bench-landlock"],
    "bubblewrap": ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs",
                   "/tmp", "--tmpfs", f"{HOME}/.ssh", "--bind", str(WORK), str(WORK)],
    "srt": ["srt"],
    "floor": [],
    "idle": [],
    "outside": [],
    "Cordon": CORDON,
}
Measure = Callable[[list[str]], float]


def freedom(prefix: list[str]) -> str:
    return "confined" if prefix else "free"


def loops(prefix: list[str], *act: str) -> str:
    return as_user([*prefix, "cordon-bench-loops", freedom(prefix), *act])


def act(*words: str) -> Measure:
    """The best of three runs, since work that the set-up left to the kernel can fall into one."""
    return lambda prefix: min(float(loops(prefix, *words)) for _ in range(3))


def first_open(prefix: list[str]) -> float:
    return float(loops(prefix, "first-open", *SCATTERED))


def first_open_of_file(prefix: list[str]) -> float:
    """In a folder that has been used."""
    return float(loops(prefix, "first-open", *(f"{WORK}/repository/part0/folder0/source{n}.c" for n in range(20))))


def open_scattered(renamed: str = "") -> Measure:
    """Of files in 51 folders in turn, perhaps while a process outside renames a file or a folder elsewhere."""
    def measure(prefix: list[str]) -> float:
        if not renamed:
            return float(loops(prefix, "open-each", *SCATTERED))
        as_user(["sh", "-ec", f"rm -rf ~/moving*; {renamed} ~/moving"])
        renamer = machine.start(["cordon-bench-loops", "free", "rename", f"{HOME}/moving"])
        value = float(loops(prefix, "open-each", *SCATTERED))
        assert renamer.poll() is None
        renamer.kill()
        renamer.wait()
        return value
    return measure


def workload(prepare: str, command: str) -> Measure:
    def measure(prefix: list[str]) -> float:
        check = f"cordon-bench-loops {freedom(prefix)}"
        rounds = f"for round in 1 2; do {prepare}; sync; {check} work {command}; done"
        return min(map(float, as_user([*prefix, "sh", "-ec", rounds]).split()))
    return measure


def npm_ci(prefix: list[str]) -> float:
    machine.make_npm_project()
    return workload("rm -rf web/node_modules", "env -C web npm ci --silent --userconfig ../npm-settings")(prefix)


def networked(measure: Measure, destination: str) -> Measure:
    def with_network(prefix: list[str]) -> float:
        extra = {"cordon": ["--net", destination], "bwrap": ["--share-net"]}.get(prefix[0] if prefix else "", [])
        return measure(prefix + extra)
    return with_network


def open_afar(prefix: list[str]) -> float:
    """A file that only a rule on / grants."""
    return act("open", f"{HOME}/outside/{DEEP}")(prefix + (["--read", "/"] if prefix == CORDON else []))


def download(prefix: list[str]) -> float:
    """Nanoseconds for a MiB."""
    fetch = f"curl -sSf -o /dev/null -w '%{{size_download}} %{{time_total}}\\n' http://{HOST}/"
    check = f"cordon-bench-loops {freedom(prefix)} check"
    # srt does not wait for its relay to listen.
    script = f"{check}; sleep 1; {fetch}; {fetch}; {fetch}"
    rows = [line.split() for line in as_user([*prefix, "sh", "-ec", script]).splitlines()]
    return min(float(seconds) * 1e9 / (int(size) >> 20) for size, seconds in rows)


def small_request(prefix: list[str]) -> float:
    """All of a run of curl that fetches 100 bytes."""
    fetch = f"cordon-bench-loops {freedom(prefix)} run 1 curl -sSf -o /dev/null http://{HOST}:81/"
    # curl waits for its resolver, and an idle VM's clock can leap far past the end of a wait.
    spinner = machine.start(["chrt", "--idle", "0", "sh", "-c", "while :; do :; done"])
    try:
        return min(map(float, as_user([*prefix, "sh", "-ec", f"for round in $(seq 60); do {fetch}; done"]).split()))
    finally:
        spinner.kill()
        spinner.wait()


def further_request(prefix: list[str]) -> float:
    """Each on a new connection, from a curl that is running already."""
    script = f"sleep 1; curl -sSf -o /dev/null -w '%{{time_total}}\\n' 'http://{HOST}:81/[1-21]'"
    return statistics.median(float(line) * 1e9 for line in as_user([*prefix, "sh", "-ec", script]).split())


def idle_time() -> float:
    return float(Path("/proc/uptime").read_text().split()[1]) * 1e9


def start_up(prefix: list[str], folder: Path = WORK) -> tuple[float, float]:
    """The time for `true`, and how much of it no CPU was at work, with a pause between runs as an agent makes."""
    loops(prefix, "check")
    rounds = 3 if prefix == PEERS["srt"] else 7
    once = " ".join(["cordon-bench-loops free run 1", *prefix, "true"])
    script = f"for round in $(seq {rounds}); do sleep 0.3; {once}; done"
    times = [float(line) for line in as_user(["sh", "-ec", script], folder).split()]
    repeats = 2 if prefix == PEERS["srt"] else 30
    idle, start = idle_time(), time.monotonic_ns()
    as_user(["cordon-bench-loops", "free", "run", str(repeats), *prefix, "true"], folder)
    busy = (time.monotonic_ns() - start) * (os.cpu_count() or 1) - (idle_time() - idle)
    return statistics.median(times), busy / repeats


# Each with the peers that cannot do it.
MEASURES: dict[str, tuple[Measure, list[str]]] = {
    "open": (act("open", f"{WORK}/{DEEP}"), []),
    "open-afar": (open_afar, []),
    "first-open": (first_open, []),
    "new-file": (first_open_of_file, []),
    "scattered": (open_scattered(), []),
    "file-renames": (open_scattered("touch"), []),
    "dir-renames": (open_scattered("mkdir"), []),
    "git-status": (workload(":", "git -C repository status -s"), []),
    "build": (workload("rm -f program/all program/*.o", "make -s -C program"), []),
    "untar": (workload("rm -rf unpacked; mkdir unpacked", "tar -xf sources.tar -C unpacked"), []),
    "npm-ci": (npm_ci, ["bubblewrap", "srt", "idle", "outside"]),
    "connect": (networked(act("connect", NEIGHBOUR, "9"), f"{NEIGHBOUR}:9"), ["srt"]),
    "send": (networked(act("send", NEIGHBOUR, "9"), f"{NEIGHBOUR}:9"), ["srt"]),
    "download": (networked(download, f"{HOST}:80"), []),
    "request": (networked(small_request, f"{HOST}:81"), ["srt"]),
    "requests": (networked(further_request, f"{HOST}:81"), ["srt"]),
}
