// Runs this many commands at once, and fails if a descriptor is left.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { text } from "node:stream/consumers";

import { spawn } from "cordon-sandbox";

async function runAtOnce(count) {
  const running = await Promise.all(Array.from({ length: count }, () => spawn("cat")));
  assert.equal(new Set(running.map(({ id }) => id)).size, count);
  for (const { stdin } of running) stdin.end("x");
  assert.deepEqual(await Promise.all(running.map(({ stdout }) => text(stdout))), Array(count).fill("x"));
  await Promise.all(running.map((sandbox) => sandbox.wait()));
  await new Promise((resolve) => setTimeout(resolve, 1000));
  return readdirSync("/proc/self/fd").length;
}

// The runtime opens some of its own for its first child.
const before = await runAtOnce(1);
assert.equal(await runAtOnce(Number(process.argv[2])), before);
console.log("none left");
