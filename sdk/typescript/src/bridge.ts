// Lines of JSON to and from a launcher.
import { spawn, type ChildProcess, type IOType } from "node:child_process";
import type { Duplex, Stream } from "node:stream";

import { CordonError, Unavailable, errorFrom, type Failure } from "./errors.js";
import type { Verdict } from "./queries.js";
import { program } from "./request.js";
import type { Event } from "./schema.js";

export interface Started {
  id: string;
  name: string;
  warnings: string[];
}

export interface Message {
  error?: Failure;
  started?: Started;
  verdict?: Verdict;
  hello?: { key?: unknown; wrapped?: unknown };
  event?: Event;
  allowed?: { error?: Failure; warnings?: string[] };
  exited?: { status: number; timed_out: boolean; has_all_events: boolean; summary: string };
}

export type Stdio = IOType | Stream | number;

const LONGEST_LINE = 16 << 20;

export class Bridge {
  readonly #socket: Duplex;
  readonly #waiting: Message[] = [];
  #listener?: (message: Message) => void;
  readonly closed: Promise<void>;

  constructor(socket: Duplex) {
    this.#socket = socket;
    this.closed = new Promise((resolve) => {
      for (const ending of ["end", "close"]) socket.once(ending, () => resolve());
    });
    socket.on("end", () => socket.end());
    // If the launcher has gone, its last words or its status say why.
    socket.on("error", () => undefined);
    let unread = "";
    socket.setEncoding("latin1").on("data", (text: string) => {
      const lines = text.split("\n");
      lines[0] = unread + (lines[0] ?? "");
      unread = lines.pop() ?? "";
      if (unread.length > LONGEST_LINE) socket.destroy();
      for (const line of lines) this.#take(line);
    });
  }

  #take(line: string): void {
    let message: Message;
    try {
      message = { ...(JSON.parse(line) as Message) };
    } catch {
      this.close();
      return;
    }
    if (this.#listener) this.#listener(message);
    else this.#waiting.push(message);
  }

  /** Gives the first message. Later ones wait for `listen`. */
  first(): Promise<Message | undefined> {
    return new Promise((resolve) => {
      this.#listener = (message) => {
        this.#listener = undefined;
        resolve(message);
      };
      void this.closed.then(() => resolve(undefined));
    });
  }

  listen(listener: (message: Message) => void): void {
    this.#listener = listener;
    this.#waiting.splice(0).forEach(listener);
  }

  send(message: object): void {
    if (this.#socket.writable) this.#socket.write(JSON.stringify(message) + "\n");
  }

  close(): void {
    this.#socket.destroy();
  }
}

export interface Launch {
  child: ChildProcess;
  bridge: Bridge;
  /** With its status, once its streams have ended too. */
  ended: Promise<number | null>;
  reply: Message;
}

/** Starts a launcher, and gives its first reply. If that is an error, the launcher has ended. */
export async function launch(
  words: readonly string[],
  request: object,
  { cwd, stdio, signal }: { cwd?: string | URL; stdio: readonly Stdio[]; signal?: AbortSignal },
): Promise<Launch> {
  signal?.throwIfAborted();
  // Those close a child's fourth pipe twice, and so close whatever the program has opened since.
  if (/^1\.[0-3]\./.test(process.versions.bun ?? "")) throw new Unavailable("this needs Bun 1.4 or later", "Run `bun upgrade`.");
  JSON.stringify(request); // It may throw, and then nothing must have started.
  const child = spawn(program(), ["--bridge", "3", ...words], { cwd, stdio: [...stdio, "pipe"] });
  const ended = new Promise<number | null>((resolve) => child.once("close", resolve));
  if (child.pid === undefined) {
    const { code } = await new Promise<NodeJS.ErrnoException>((resolve) => child.once("error", resolve));
    throw new CordonError(`cannot start cordon in ${String(cwd ?? process.cwd())}: ${code ?? "failed"}`);
  }
  const abandon = () => child.kill("SIGKILL");
  signal?.addEventListener("abort", abandon);
  const bridge = new Bridge(child.stdio[3] as Duplex);
  bridge.send(request);
  const reply = await bridge.first();
  signal?.removeEventListener("abort", abandon);
  if (reply && !reply.error && !signal?.aborted) return { child, bridge, ended, reply };
  for (const stream of child.stdio) stream?.destroy();
  await ended;
  signal?.throwIfAborted();
  throw reply?.error
    ? errorFrom(reply.error)
    : new CordonError("cordon ended before it answered", "Check that it is as new as this package.");
}
