import type { Event } from "../schema.js";

export interface SandboxViolationEvent {
  line: string;
  command?: string;
  encodedCommand?: string;
  timestamp: Date;
}

type Listener = (violations: SandboxViolationEvent[]) => void;

const MOST_KEPT = 100;

/** Commands are told apart by their first 100 characters. */
export function commandKey(command: string): string {
  return Buffer.from(command.slice(0, 100)).toString("base64");
}

export function violationLine({ op, method = "", target = "", name, rule = "" }: Event): string {
  if (op === "http.request") return `deny http-request ${method} ${target} (${rule})`;
  if (op !== "net.connect" && op !== "net.resolve") return `deny ${op} ${target} (${rule})`;
  return `deny network-outbound ${name ? name + target.slice(target.lastIndexOf(":")) : target} (${rule})`;
}

export class SandboxViolationStore {
  #kept: SandboxViolationEvent[] = [];
  #total = 0;
  readonly #listeners = new Set<Listener>();

  addViolation(violation: SandboxViolationEvent): void {
    // A command chooses its file names, and must not be able to end the block that a model is shown.
    const line = violation.line.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]+/gu, " ").replace(/[<>]/g, "").trim();
    this.#total++;
    this.#replace([...this.#kept, { ...violation, line }].slice(-MOST_KEPT));
  }

  getViolations(limit?: number): SandboxViolationEvent[] {
    return this.#kept.slice(limit === undefined ? 0 : -limit);
  }

  getViolationsForCommand(command: string): SandboxViolationEvent[] {
    return this.#kept.filter(({ encodedCommand }) => encodedCommand === commandKey(command));
  }

  getCount(): number {
    return this.#kept.length;
  }

  getTotalCount(): number {
    return this.#total;
  }

  clear(): void {
    this.#replace([]);
  }

  subscribe(listener: Listener): () => void {
    this.#listeners.add(listener);
    listener(this.getViolations());
    return () => void this.#listeners.delete(listener);
  }

  #replace(kept: SandboxViolationEvent[]): void {
    this.#kept = kept;
    for (const listener of this.#listeners) listener(this.getViolations());
  }
}
