"""The Python half of `libraries`."""

import asyncio
import os
import subprocess
import time
from pathlib import Path

import cordon

COMMAND = [os.environ["CORDON_PROGRAM"], "run", "--", "true"]
LOOP = asyncio.new_event_loop()


def work_for_one(spawn):
    def work():
        time.sleep(0.2)
        return 1000 * int(Path("/sys/fs/cgroup/cpu.stat").read_text().split()[1])

    before = work()
    for _ in range(10):
        assert spawn().returncode == 0
    return (work() - before) // 10


async def plainly():
    process = await asyncio.create_subprocess_exec(*COMMAND, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    await process.communicate()
    return process


for name, ways in {
    "Python": (lambda: subprocess.run(COMMAND, capture_output=True), lambda: cordon.run(["true"], capture_output=True)),
    "asyncio": (lambda: LOOP.run_until_complete(plainly()),
                lambda: LOOP.run_until_complete(cordon.aio.run(["true"], capture_output=True))),
}.items():
    plain, ours = map(min, zip(*([work_for_one(way) for way in ways] for _ in range(4)), strict=True))
    print(f"{name:8} cordon run {plain:12,}  the package {ours:12,} {100 * (ours / plain - 1):+6.1f}%", flush=True)

with cordon.Popen(["sleep", "1000000"]) as prepared:
    within = min(work_for_one(lambda: cordon.run(["true"], capture_output=True, within=prepared.id)) for _ in range(4))
    prepared.kill()
print(f"Python   into a running sandbox {within:12,}", flush=True)
