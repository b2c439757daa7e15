"""The Python package's `aio` against the real cordond."""

import asyncio
import os
import unittest
from subprocess import DEVNULL, PIPE

from test_threads import KEY, folder_with_file, is_running

import cordon
from cordon import aio


class WithAsyncio(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self):
        asyncio.get_running_loop().set_debug(False)

    async def test_run(self):
        refused, granted = await asyncio.gather(
            *(aio.run(["cat", "-", KEY], input="é ", text=True, capture_output=True, read=read) for read in ([], KEY)))
        self.assertEqual((refused.stdout, granted.stdout), ("é ", "é secret\n"))
        self.assertEqual(refused.refusals[0].target, str(KEY))
        self.assertEqual(await aio.search(sandbox=refused.sandbox_id, target=".ssh"), refused.refusals)
        self.assertFalse(await aio.why("read", KEY))
        with self.assertRaisesRegex(cordon.PolicyError, "nothing"):
            await aio.run(["touch", "ran"], policy="nothing", capture_output=True)
        self.assertFalse(os.path.exists("ran"))
        with self.assertRaises(cordon.TimeoutExpired):
            await aio.run(["sleep", "1000"], timeout=0.1)

    async def test_cancelling_ends_all_that_it_started(self):
        task = asyncio.create_task(aio.run("setsid sleep 7003 & wait", shell=True, stdout=DEVNULL, stderr=PIPE))
        while not is_running(7003):
            await asyncio.sleep(0.2)
        task.cancel()
        with self.assertRaises(asyncio.CancelledError):
            await task
        self.assertFalse(is_running(7003))

    async def test_a_question_and_a_change(self):
        asked, added = folder_with_file("asked"), folder_with_file("added")

        async def decide(question):
            await process.allow(read=added)
            return question.target == str(asked)

        script = f"read go; cat {asked} {added}"
        async with await aio.spawn(script, shell=True, stdin=PIPE, stdout=PIPE, on_question=decide) as process:
            process.stdin.write(b"\n")
            shown = [event.decision async for event in process.events() if not event.quiet]
            self.assertEqual(shown, ["ask"])
            self.assertEqual(await process.communicate(), (b"inside\ninside\n", None))
