// The library interface of srt, Anthropic's sandbox runtime. docs/from-srt.md lists the differences.
export * from "./config.js";
export {
  LinuxSandboxProfileError,
  SandboxInitializeConflictError,
  SandboxManager,
  getDefaultWritePaths,
  type FsReadRestrictionConfig,
  type FsWriteRestrictionConfig,
  type NetworkRestrictionConfig,
  type SandboxDependencyCheck,
} from "./manager.js";
export type { NetworkHostPattern, SandboxAskCallback, WrapWithSandboxOptions } from "./session.js";
export { SandboxViolationStore, type SandboxViolationEvent } from "./violations.js";
