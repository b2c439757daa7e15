import { EventEmitter, once } from "node:events";
import { constants } from "node:os";
import type { Readable, Writable } from "node:stream";

import type { Launch, Message, Started } from "./bridge.js";
import { CordonError, errorFrom } from "./errors.js";
import { flagsFor, type Rules } from "./request.js";
import type { Event } from "./schema.js";

export type Answer = boolean | "allow" | "allow_once" | "deny" | "deny_once";
export type OnQuestion = (question: Event) => Answer | Promise<Answer>;

export interface Exit {
  /** After signal n it is 128+n, and at a time limit 124. */
  exitCode: number;
  timedOut: boolean;
  /** False if cordond was not there to give the last ones. */
  hasAllEvents: boolean;
  /** Its refusals, and the flags that would allow them, as `cordon run` prints them. */
  summary: string;
}

const MOST_UNREAD = 10_000;
const KILLED = 128 + constants.signals.SIGKILL;

/** A command that `spawn` has started. */
export class Sandbox {
  /** For `within`, `why` and `search`. */
  readonly id: string;
  readonly name: string;
  /** About the policy's doubtful rules. */
  readonly warnings: readonly string[];
  /** That of its launcher. */
  readonly pid: number | undefined;
  readonly stdin: Writable | null;
  readonly stdout: Readable | null;
  readonly stderr: Readable | null;

  readonly #launch: Launch;
  readonly #onQuestion?: OnQuestion;
  readonly #news = new EventEmitter().setMaxListeners(0);
  readonly #unread: Event[] = [];
  readonly #replies: ((reply: Message["allowed"]) => void)[] = [];
  #asking = Promise.resolve();
  #exited: Message["exited"];
  #failure?: { reason: unknown };
  #isOver = false;

  constructor(launch: Launch, started: Started, onQuestion?: OnQuestion, signal?: AbortSignal) {
    ({ id: this.id, name: this.name, warnings: this.warnings } = started);
    ({ pid: this.pid, stdin: this.stdin, stdout: this.stdout, stderr: this.stderr } = launch.child);
    this.#launch = launch;
    this.#onQuestion = onQuestion;
    const abort = () => {
      this.#failure = { reason: signal?.reason };
      this.kill("SIGKILL");
    };
    signal?.addEventListener("abort", abort);
    if (signal?.aborted) abort();
    launch.bridge.listen((message) => this.#take(message));
    void launch.bridge.closed.then(() => {
      signal?.removeEventListener("abort", abort);
      this.#isOver = true;
      for (const reply of this.#replies.splice(0)) reply(undefined);
      this.#news.emit("news");
    });
  }

  #take({ event, allowed, exited }: Message): void {
    if (allowed) this.#replies.shift()?.(allowed);
    this.#exited ??= exited;
    if (!event) return;
    if (event.decision === "ask" && this.#onQuestion) this.#asking = this.#asking.then(() => this.#ask(event));
    if (this.#unread.length < MOST_UNREAD) {
      this.#unread.push(event);
    } else {
      const { version, time, host, sandbox, sandbox_id, seq } = event;
      const earlier = this.#unread.at(-1)?.op === "lost" ? (this.#unread.pop()?.count ?? 0) : 0;
      this.#unread.push({ version, time, host, sandbox, sandbox_id, seq, op: "lost", count: earlier + event.count });
    }
    this.#news.emit("news");
  }

  async #ask(question: Event): Promise<void> {
    let answer: unknown;
    try {
      if (!this.#isOver) answer = await this.#onQuestion?.(question);
    } catch (reason) {
      this.#failure ??= { reason };
    }
    // Whatever is not plainly a yes is a no.
    const allows = answer === true || answer === "allow" || answer === "allow_once";
    const lasts = typeof answer === "boolean" || answer === "allow" || answer === "deny";
    this.#launch.bridge.send({ answer: question.id, allows, once: !lasts });
  }

  /** Gives each event once, as it happens, until the command has ended. */
  async *events(): AsyncGenerator<Event, void> {
    while (this.#unread.length > 0 || !this.#isOver) {
      const event = this.#unread.shift();
      if (event) yield event;
      else await once(this.#news, "news");
    }
  }

  /** Adds rules to the running sandbox in one step, and gives the warnings about them. */
  async allow(rules: Rules): Promise<string[]> {
    this.#launch.bridge.send({ allow: flagsFor(rules) });
    const reply = this.#isOver ? undefined : await new Promise<Message["allowed"]>((resolve) => this.#replies.push(resolve));
    if (!reply) throw new CordonError("the sandbox has ended");
    if (reply.error) throw errorFrom(reply.error);
    return reply.warnings ?? [];
  }

  /** Changes the size of its pseudo-terminal. */
  resize(rows: number, columns: number): void {
    this.#launch.bridge.send({ resize: [rows, columns] });
  }

  /** Sends the command a signal. When it ends, so does all that it has started. */
  kill(signal: NodeJS.Signals | number = "SIGTERM"): void {
    const number = typeof signal === "number" ? signal : constants.signals[signal];
    if (!Number.isInteger(number)) throw new TypeError(`${String(signal)} is not a signal`);
    this.#launch.bridge.send({ signal: number });
  }

  /** Read its piped output, or it may never end. This rejects after an abort, or if `onQuestion` has thrown. */
  async wait(): Promise<Exit> {
    const status = await this.#launch.ended;
    await this.#launch.bridge.closed;
    if (this.#failure) throw this.#failure.reason;
    return {
      exitCode: this.#exited?.status ?? status ?? KILLED,
      timedOut: this.#exited?.timed_out ?? false,
      hasAllEvents: this.#exited?.has_all_events ?? false,
      summary: this.#exited?.summary ?? "",
    };
  }
}
