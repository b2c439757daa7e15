import { execFile, spawnSync } from "node:child_process";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

import { program } from "../request.js";
import { NetworkConfigSchema, type FilesystemPathEntry, type SandboxRuntimeConfig } from "./config.js";
import { Session, type SandboxAskCallback, type WrapWithSandboxOptions } from "./session.js";
import { commandKey } from "./violations.js";

export interface SandboxDependencyCheck {
  errors: string[];
  warnings: string[];
}
export interface FsReadRestrictionConfig {
  denyOnly: string[];
  allowWithinDeny?: string[];
}
export interface FsWriteRestrictionConfig {
  allowOnly: string[];
  denyWithinAllow: string[];
}
export interface NetworkRestrictionConfig {
  allowedHosts?: string[];
  deniedHosts?: string[];
}

/** These two are for callers that test for them. Nothing here throws one. */
export class SandboxInitializeConflictError extends Error {}
export class LinuxSandboxProfileError extends Error {}

export function getDefaultWritePaths(): string[] {
  return ["/dev/null", "/dev/tty", "/tmp/claude", join(homedir(), ".npm/_logs"), join(homedir(), ".claude/debug")];
}

function paths(entries: FilesystemPathEntry[] = []): string[] {
  return entries.map((entry) => resolve((typeof entry === "string" ? entry : entry.path).replace(/^~(?=\/|$)/, homedir)));
}

function findings(hasFailed: boolean, said: string): SandboxDependencyCheck {
  return { errors: hasFailed ? [said.trim() || "cordon cannot run a command"] : [], warnings: [] };
}

// A program that cannot enforce fails here, before it runs anything.
const PROOF = ["run", "--quiet", "--policy", "base", "--", "/bin/sh", "-c", ":"];

const session = new Session();

async function wrapWithSandbox(
  command: string,
  binShell?: string,
  customConfig?: Partial<SandboxRuntimeConfig>,
  abortSignal?: AbortSignal,
  options?: WrapWithSandboxOptions,
): Promise<string> {
  abortSignal?.throwIfAborted();
  return session.wrap(command, binShell || "bash", customConfig, options);
}

export const SandboxManager = {
  askCallbackDenyReason: true as const,

  /** It never rejects, since some callers then go on with no sandbox. Their commands fail instead. */
  initialize(...[config, ask]: [SandboxRuntimeConfig, SandboxAskCallback?, boolean?, object?]): Promise<void> {
    session.ask = ask;
    session.configure(config);
    return Promise.resolve();
  },
  updateConfig: (config: SandboxRuntimeConfig) => session.configure(config),
  reset(): Promise<void> {
    session.ask = undefined;
    session.commandsHosts.clear();
    session.configure(undefined);
    return Promise.resolve();
  },

  wrapWithSandbox,
  async wrapWithSandboxArgv(
    ...[command, binShell, custom, signal, , options]: [
      command: string,
      binShell?: string,
      customConfig?: Partial<SandboxRuntimeConfig>,
      abortSignal?: AbortSignal,
      cwd?: string,
      options?: WrapWithSandboxOptions,
    ]
  ): Promise<{ argv: string[]; env: NodeJS.ProcessEnv }> {
    return { argv: ["/bin/sh", "-c", `exec ${await wrapWithSandbox(command, binShell, custom, signal, options)}`], env: process.env };
  },
  /** A run leaves nothing to clean up. */
  cleanupAfterCommand: (): void => undefined,

  registerCommandNetworkLists(commandId: string, { allowedDomains = [] }: { allowedDomains?: string[] }): void {
    session.commandsHosts.set(commandKey(commandId), NetworkConfigSchema.shape.allowedDomains.parse(allowedDomains));
  },
  unregisterCommandNetworkLists: (commandId: string): void => void session.commandsHosts.delete(commandKey(commandId)),

  getSandboxViolationStore: () => session.store,
  annotateStderrWithSandboxFailures(command: string, stderr: string): string {
    const lines = session.store.getViolationsForCommand(command).map(({ line }) => line);
    return lines.length > 0 ? [stderr, "<sandbox_violations>", ...lines, "</sandbox_violations>"].join("\n") : stderr;
  },

  isSupportedPlatform: () => process.platform === "linux",
  isSandboxingEnabled: () => session.config !== undefined,
  waitForNetworkInitialization: () => Promise.resolve(session.config !== undefined),
  checkDependencies: (): SandboxDependencyCheck => {
    try {
      const { status, stderr } = spawnSync(program(), PROOF, { encoding: "utf8", cwd: "/" });
      return findings(status !== 0, stderr);
    } catch (error) {
      return findings(true, String(error));
    }
  },
  checkDependenciesAsync: (): Promise<SandboxDependencyCheck> =>
    new Promise<SandboxDependencyCheck>((done) => {
      execFile(program(), PROOF, { cwd: "/" }, (error, _output, stderr) => done(findings(error !== null, stderr)));
    }).catch((error: unknown) => findings(true, String(error))),

  getConfig: () => session.config,
  getFsReadConfig(): FsReadRestrictionConfig {
    const files = session.config?.filesystem.disabled ? undefined : session.config?.filesystem;
    return { denyOnly: paths(files?.denyRead), allowWithinDeny: paths(files?.allowRead) };
  },
  getFsWriteConfig(): FsWriteRestrictionConfig {
    const files = session.config?.filesystem;
    if (files?.disabled) return { allowOnly: ["/"], denyWithinAllow: [] };
    return { allowOnly: [...getDefaultWritePaths(), ...paths(files?.allowWrite)], denyWithinAllow: paths(files?.denyWrite) };
  },
  getNetworkRestrictionConfig(): NetworkRestrictionConfig {
    if (!session.config) return {};
    const { allowedDomains, deniedDomains } = session.config.network;
    return { allowedHosts: allowedDomains, ...(deniedDomains.length > 0 && { deniedHosts: deniedDomains }) };
  },
  getAllowUnixSockets: () => session.config?.network.allowUnixSockets,
  getAllowLocalBinding: () => session.config?.network.allowLocalBinding,
  getAllowMachLookup: () => session.config?.network.allowMachLookup,
  getIgnoreViolations: () => session.config?.ignoreViolations,
  getEnableWeakerNestedSandbox: () => session.config?.enableWeakerNestedSandbox,
  /** Every glob works. */
  getLinuxGlobPatternWarnings: (): string[] => [],

  // Cordon has no proxy for commands to use, so these give only the caller's own.
  getProxyPort: () => session.config?.network.httpProxyPort,
  getSocksProxyPort: () => session.config?.network.socksProxyPort,
  getProxyAuthToken: (): string | undefined => undefined,
  getLinuxHttpSocketPath: (): string | undefined => undefined,
  getLinuxSocksSocketPath: (): string | undefined => undefined,
  getMitmCA: (): undefined => undefined,
};
