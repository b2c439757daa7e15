export { CommandFailed, CommandNotFound, CordonError, PolicyError, TimedOut, Unavailable } from "./errors.js";
export { search, why, type Filters, type Operation, type Verdict, type WhyOptions } from "./queries.js";
export { literal, type Policies, type Rules } from "./request.js";
export { run, type Result, type RunOptions } from "./run.js";
export { Sandbox, type Answer, type Exit } from "./sandbox.js";
export type * from "./schema.js";
export { spawn, type SpawnOptions } from "./spawn.js";
// An npm alias cannot name an entry point, so srt's names are here too.
export * from "./srt/index.js";
