"""The measures of what only Cordon does."""

import json
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import bench_machine as machine
from bench_machine import SCATTERED, as_user, memory
from bench_peers import CORDON, freedom


@contextmanager
def sandboxes(count: int, first: int = 0) -> Iterator[None]:
    """That many run meanwhile, named idle0 and so on, and do nothing."""
    runs = []
    for number in range(first, first + count):
        runs.append(machine.start([*CORDON, "--name", f"idle{number}", "sh", "-c", "echo; exec sleep 1000000"]))
        assert runs[-1].stdout and runs[-1].stdout.readline()
    try:
        yield
    finally:
        for run in runs:
            run.terminate()
            run.communicate()


def slowdown_on(processors: int) -> float:
    """How much longer it takes in one sandbox than outside, when each processor opens the same files."""
    # A VM's further processors may come online only once the kernel has patched the hooks in.
    for state in map(Path, (f"/sys/devices/system/cpu/cpu{number}/online" for number in range(1, processors))):
        if state.read_text() == "0\n":
            state.write_text("1")

    def seconds(prefix: list[str]) -> float:
        script = (f"date +%s.%N; for n in $(seq 0 {processors - 1}); do "
                  f'taskset -c $n cordon-bench-loops {freedom(prefix)} open-each "$@" >/dev/null & done; wait; date +%s.%N')
        start, end = map(float, as_user([*prefix, "sh", "-ec", script, "-", *SCATTERED]).split())
        return end - start

    outside, inside = zip(*((seconds([]), seconds(CORDON)) for _ in range(5)), strict=True)
    return min(inside) / min(outside) - 1


def time_to_tail() -> float:
    tail = machine.start(["cordon", "tail", "--json"])
    assert tail.stderr and tail.stdout
    tail.stderr.readline()
    run = machine.start([*CORDON, "sh", "-c", "for n in $(seq 21); do sleep 0.1; true <~/.ssh/id; done; sleep 1"])
    delays = []
    while len(delays) < 21:
        line = tail.stdout.readline()
        now = time.time()
        if (event := json.loads(line))["op"] == "file.read":
            delays.append((now % 60 - float(event["time"][17:-1])) % 60 * 1e9)
    run.wait()
    tail.terminate()
    return statistics.median(delays)


def time_to_resume(option: str) -> float:
    """From writing an answer to `tail --ask` until the waiting open has returned."""
    tail = machine.start(["cordon", "tail", "--ask", "--json"], stdin=subprocess.PIPE)
    assert tail.stdin and tail.stderr and tail.stdout
    tail.stderr.readline()
    as_user(["sh", "-ec", "mkdir -p ~/asked/$0; cd ~/asked/$0; for n in $(seq 7); do mkdir $n; touch $n/file; done",
             f"for{option}"])
    run = machine.start([*CORDON, "sh", "-c", f"for n in $(seq 7); do true <~/asked/for{option}/$n/file && echo; done"])
    assert run.stdout
    delays: list[float] = []
    while len(delays) < 7:
        if (event := json.loads(tail.stdout.readline())).get("decision") != "ask":
            continue
        time.sleep(1)  # as a user would
        start = time.monotonic_ns()
        print(event["id"], "allow", option, file=tail.stdin, flush=True)
        assert run.stdout.readline()
        delays.append(time.monotonic_ns() - start)
    run.wait()
    tail.terminate()
    tail.wait()
    return statistics.median(delays)


def memory_of_a_sandbox() -> float:
    count = 20
    with sandboxes(1):
        before = sum(memory())
        with sandboxes(count, first=1):
            return (sum(memory()) - before) / count
