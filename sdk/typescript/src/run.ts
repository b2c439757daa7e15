import type { Readable } from "node:stream";

import { CommandFailed, TimedOut } from "./errors.js";
import type { Exit } from "./sandbox.js";
import type { Event } from "./schema.js";
import { spawn, type SpawnOptions } from "./spawn.js";

export interface RunOptions extends SpawnOptions {
  input?: string | Uint8Array;
  /** Reject unless the command exits with 0. */
  check?: boolean;
  /** The command is ended if one stream has more bytes than this. By default 64 MiB. */
  maxBuffer?: number;
  encoding?: BufferEncoding | "buffer";
}

export interface Result<Output = string> extends Exit {
  stdout: Output;
  stderr: Output;
  events: Event[];
  /** Those that are not quiet. */
  refusals: Event[];
  warnings: readonly string[];
  sandboxId: string;
}

async function collect(stream: Readable | null, most: number, onExcess: () => void): Promise<Buffer> {
  const pieces: Buffer[] = [];
  let size = 0;
  for await (const piece of (stream ?? []) as AsyncIterable<Buffer>) {
    if (size < most) pieces.push(piece);
    size += piece.length;
    if (size > most) onExcess();
  }
  return Buffer.concat(pieces, Math.min(size, most));
}

/** Runs a command in a sandbox, and gives its output and its events once it has ended. */
export function run(command: string, args: readonly string[], options: RunOptions & { encoding: "buffer" }): Promise<Result<Buffer>>;
export function run(command: string, args?: readonly string[], options?: RunOptions): Promise<Result>;
export async function run(command: string, args: readonly string[] = [], options: RunOptions = {}): Promise<Result<string | Buffer>> {
  const { input, check, maxBuffer = 64 << 20, encoding = "utf8", ...rest } = options;
  const sandbox = await spawn(command, args, rest);
  // It need not read its input.
  sandbox.stdin?.on("error", () => undefined).end(input);
  const output = { isTooLong: false };
  const read = async (stream: Readable | null) => {
    const bytes = await collect(stream, maxBuffer, () => {
      output.isTooLong = true;
      sandbox.kill("SIGKILL");
    });
    return encoding === "buffer" ? bytes : bytes.toString(encoding);
  };
  const [stdout, stderr, exit] = await Promise.all([read(sandbox.stdout), read(sandbox.stderr), sandbox.wait()]);
  const events: Event[] = [];
  for await (const event of sandbox.events()) events.push(event);
  const refusals = events.filter((event) => event.decision === "deny" && !event.quiet);
  const result = { ...exit, stdout, stderr, events, refusals, warnings: sandbox.warnings, sandboxId: sandbox.id };
  if (exit.timedOut) throw new TimedOut(`${command} was ended at its time limit`, result);
  if (output.isTooLong) throw new CommandFailed(`${command} wrote more than maxBuffer`, result);
  if (check && exit.exitCode !== 0) throw new CommandFailed(`${command} exited with ${String(exit.exitCode)}`, result);
  return result;
}
