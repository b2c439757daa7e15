import type { IOType } from "node:child_process";

import { launch, type Stdio } from "./bridge.js";
import { CordonError } from "./errors.js";
import { encodeVariables, requestFor, type Policies, type Rules } from "./request.js";
import { Sandbox, type OnQuestion } from "./sandbox.js";

export interface SpawnOptions extends Rules {
  /** By default, the one that `cordon run` would use in `cwd`. */
  policy?: Policies;
  name?: string;
  /** The id or name of a running sandbox to join, in place of making one. */
  within?: string;
  /** Report what the policy would refuse, and let it through. */
  audit?: boolean;
  /** Give it a pseudo-terminal, whose keyboard is `stdin` and whose screen is `stdout`. */
  pty?: boolean | { rows: number; columns: number };
  /** In milliseconds. As in child_process, 0 is none. */
  timeout?: number;
  signal?: AbortSignal;
  /** Hears what would otherwise be refused, one at a time, while its call waits. */
  onQuestion?: OnQuestion;
  /** Run `command` with /bin/sh. `args` are then its $1, $2 and so on. */
  shell?: boolean;
  cwd?: string | URL;
  env?: NodeJS.ProcessEnv;
  stdio?: IOType | readonly [Stdio, Stdio, Stdio];
}

/** Starts a command in a sandbox. It is confined once this resolves, and after a CordonError it has not run. */
export async function spawn(command: string, args: readonly string[] = [], options: SpawnOptions = {}): Promise<Sandbox> {
  // Options in the place of `args` would otherwise be dropped.
  if (!Array.isArray(args)) throw new TypeError("args must be an array, which may be empty");
  const { policy, name, within, audit, pty, timeout, signal, onQuestion, shell, cwd, env, stdio = "pipe", ...rules } = options;
  const request = {
    ...requestFor(policy, rules, within ?? name),
    audit: Boolean(audit),
    asks: onQuestion !== undefined,
    variables: env && encodeVariables(env),
    terminal: pty ? (pty === true ? [24, 80] : [pty.rows, pty.columns]) : undefined,
    timeout_ms: timeout ? Math.ceil(Math.min(Math.max(timeout, 0), 1e12)) : undefined,
  };
  if (within !== undefined && (!within || request.rules.length > 0 || [policy, name, audit, env, onQuestion].some(Boolean)))
    throw new TypeError("within names a sandbox, whose policy, name, variables and questions the command gets");
  const streams = typeof stdio === "string" ? [stdio, stdio, stdio] : [stdio[0], stdio[1], stdio[2]];
  const words = [within ? "exec" : "run", ...(shell ? ["/bin/sh", "-c", command, "sh"] : [command])].concat(args);
  const launched = await launch(words, request, { cwd, stdio: streams, signal });
  if (!launched.reply.started) throw new CordonError("cordon did not start the command");
  return new Sandbox(launched, launched.reply.started, onQuestion, signal);
}
