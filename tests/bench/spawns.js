// The TypeScript half of `libraries`.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";

import { run } from "cordon-sandbox";

async function work() {
  await setTimeout(200);
  return 1000 * Number(readFileSync("/sys/fs/cgroup/cpu.stat", "utf8").split(/\s/)[1]);
}

async function workForOne(spawn) {
  const before = await work();
  for (let count = 0; count < 10; count++) await spawn();
  return ((await work()) - before) / 10;
}

let [plain, ours] = [Infinity, Infinity];
for (let round = 0; round < 4; round++) {
  plain = Math.min(plain, await workForOne(() => promisify(execFile)(process.env.CORDON_PROGRAM, ["run", "--", "true"])));
  ours = Math.min(ours, await workForOne(() => run("true", [], { check: true })));
}
console.log(`Node     cordon run ${plain.toLocaleString()}  the package ${ours.toLocaleString()} ${(100 * (ours / plain - 1)).toFixed(1)}%`);
