"""Runs this many commands at once, by threads and by asyncio, and fails if a descriptor or a thread is left."""

import asyncio
import os
import sys
import threading
import time
from subprocess import PIPE

import cordon

COUNT = int(sys.argv[1])


def by_threads():
    running = [cordon.Popen(["cat"], stdin=PIPE, stdout=PIPE) for _ in range(COUNT)]
    assert len({each.id for each in running}) == COUNT
    assert all(each.communicate(b"x")[0] == b"x" for each in running)


async def by_asyncio():
    running = await asyncio.gather(*(cordon.aio.spawn(["cat"], stdin=PIPE, stdout=PIPE) for _ in range(COUNT)))
    assert len({each.id for each in running}) == COUNT
    assert await asyncio.gather(*(each.communicate(b"x") for each in running)) == [(b"x", None)] * COUNT


before = os.listdir("/proc/self/fd")
by_threads()
asyncio.run(by_asyncio())
while threading.active_count() > 1:
    time.sleep(0.1)
assert os.listdir("/proc/self/fd") == before
print("none left")
