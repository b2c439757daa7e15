import type { Result } from "./run.js";

/** Cordon could not do what was asked. If that was to start a command, the command has not run. */
export class CordonError extends Error {
  constructor(message: string, readonly hint = "") {
    super(hint ? `${message}\n${hint}` : message);
    this.name = new.target.name;
  }
}

/** A policy or a rule is wrong. */
export class PolicyError extends CordonError {}

/** Cordon is not installed or not running, or this machine cannot enforce a policy. */
export class Unavailable extends CordonError {}

/** There is no such program. */
export class CommandNotFound extends CordonError {}

/** The command failed. The message ends with what it was refused. */
export class CommandFailed extends Error {
  constructor(what: string, readonly result: Result<string | Buffer>) {
    super(`${what}\n${result.summary}`.trimEnd());
    this.name = new.target.name;
  }
}

/** The command was ended at its time limit, with all that it had started. */
export class TimedOut extends CommandFailed {}

export interface Failure {
  kind: string;
  message: string;
  hint: string;
}

export function errorFrom({ kind, message, hint }: Failure): CordonError {
  const kinds: Record<string, typeof CordonError> = {
    policy: PolicyError,
    unavailable: Unavailable,
    not_found: CommandNotFound,
  };
  return new (kinds[kind] ?? CordonError)(message, hint);
}
