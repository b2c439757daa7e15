// Questions about a policy, and about what has happened.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

import { launch } from "./bridge.js";
import { CordonError } from "./errors.js";
import { program, requestFor, type Policies, type Rules } from "./request.js";
import type { Event } from "./schema.js";

export type Operation = "read" | "write" | "exec" | "connect" | "request" | "listen" | "unix" | "env";

export interface Verdict {
  allowed: boolean;
  target: string;
  reasons: string[];
}

export interface WhyOptions extends Rules {
  policy?: Policies;
  /** The id or name of a running sandbox to ask about. */
  within?: string;
  cwd?: string | URL;
  signal?: AbortSignal;
}

/** Whether a policy allows something, and by which rule. A request's target is "METHOD URL". */
export async function why(operation: Operation, target: string, options: WhyOptions = {}): Promise<Verdict> {
  const { policy, within, cwd, signal, ...rules } = options;
  const stdio = ["ignore", "ignore", "ignore"] as const;
  const { reply, ended } = await launch(["why", operation, target], requestFor(policy, rules, within), { cwd, stdio, signal });
  await ended;
  if (!reply.verdict) throw new CordonError("cordon gave no answer");
  return reply.verdict;
}

const LISTS = ["sandbox", "user", "op", "decision", "target", "container", "image", "pod", "namespace"] as const;

/** Those of `cordon log`. Of several values for one, any may match. */
export type Filters = Partial<Record<(typeof LISTS)[number], string | readonly string[]>> & {
  since?: string | Date;
  until?: string | Date;
  last?: number;
};

/** The stored events that match, oldest first. */
export async function* search(filters: Filters = {}, { signal }: { signal?: AbortSignal } = {}): AsyncGenerator<Event, void> {
  const words = Object.entries<Filters[keyof Filters]>(filters).flatMap(([key, given]) => {
    const values = given === undefined ? undefined : [given].flat();
    if (![...LISTS, "since", "until", "last"].includes(key) || values?.length === 0)
      throw new TypeError(`${key} is not a filter, or has no value`);
    return (values ?? []).flatMap((value) => [`--${key}`, value instanceof Date ? value.toISOString() : String(value)]);
  });
  const child = spawn(program(), ["log", "--json", ...words], { stdio: ["ignore", "pipe", "pipe"], signal });
  const ending = Promise.all([once(child, "close"), text(child.stderr)]);
  ending.catch(() => undefined); // It is awaited below, unless the caller leaves early.
  try {
    for await (const line of createInterface({ input: child.stdout })) yield JSON.parse(line) as Event;
    const [, errors] = await ending;
    if (child.exitCode !== 0) throw new CordonError(errors.replace(/^cordon: /, "").trimEnd());
  } finally {
    child.kill();
    child.stdout.destroy();
  }
}
