#!/usr/bin/env node
// srt's command, for a program that runs the script in its package.
import { spawn } from "node:child_process";
import { constants } from "node:os";
import { parseArgs } from "node:util";

import { program } from "./request.js";

const words = process.argv.slice(2);
const end = words.includes("--") ? words.indexOf("--") : words.length;
const { values } = parseArgs({ args: words.slice(0, end), options: { "control-fd": { type: "string" } }, strict: false });
const stdio: (number | "ignore")[] = [0, 1, 2];
const control = Number(values["control-fd"]);
if (Number.isInteger(control) && control > 2 && control < 1024)
  stdio.push(...Array<"ignore">(control - 3).fill("ignore"), control);

const child = spawn(program(), ["srt", ...words], { stdio });
for (const signal of ["SIGHUP", "SIGINT", "SIGTERM"] as const) process.on(signal, () => child.kill(signal));
child.on("exit", (status, signal) => process.exit(status ?? 128 + constants.signals[signal ?? "SIGKILL"]));
