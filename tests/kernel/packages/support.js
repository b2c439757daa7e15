// These run in ~/work, as tests/kernel/machine.h describes, under Node and under Bun.
import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { createInterface } from "node:readline";

export const KEY = `${homedir()}/.ssh/id`;

export const isRunning = (marker) => spawnSync("pgrep", ["-f", `^sleep ${marker}`]).status === 0;

export function folderWithFile(name) {
  mkdirSync(`${homedir()}/${name}`);
  writeFileSync(`${homedir()}/${name}/file`, "inside\n");
  return `${homedir()}/${name}/file`;
}

export function linesOf(stream) {
  const lines = createInterface({ input: stream })[Symbol.asyncIterator]();
  return async () => (await lines.next()).value;
}

export async function until(condition) {
  while (!(await condition())) await new Promise((resolve) => setTimeout(resolve, 200));
}
