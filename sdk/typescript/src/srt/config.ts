// These check a configuration's shape. Keys that they do not name are kept, since one may be a restriction, and
// `cordon` decides what each means.
import { z } from "zod";

const HOST = /^(localhost|(\*\.)?[^\s*/:.[\]]+(\.[^\s*/:.[\]]+)+|\[[\da-f:.]+\])(:\d{1,5})?$/i;
const host = z.string().regex(HOST, 'Write a host such as "example.com" or "*.example.com", with no scheme or path');
const port = z.number().int().min(1).max(65535);
const texts = z.array(z.string());
const flag = z.boolean().optional();
const path = z.union([z.string().min(1), z.object({ path: z.string().min(1), literal: flag })]);
const mode = z.enum(["deny", "mask"]);
const credentialFile = z.object({ path, mode }).passthrough();
const credentialVariable = z.object({ name: z.string().min(1), mode }).passthrough();

export const NetworkConfigSchema = z
  .object({
    allowedDomains: z.array(host),
    deniedDomains: z.array(z.union([host, z.string().regex(/^\*(:\d{1,5})?$/)])),
    strictAllowlist: flag,
    allowUnixSockets: texts.optional(),
    allowAllUnixSockets: flag,
    allowLocalBinding: flag,
    allowLocalPorts: z.array(port).optional(),
    allowMachLookup: texts.optional(),
    httpProxyPort: port.optional(),
    socksProxyPort: port.optional(),
    parentProxy: z.object({ http: z.string(), https: z.string(), noProxy: z.string() }).partial().optional(),
  })
  .passthrough();

export const FilesystemConfigSchema = z
  .object({
    denyRead: z.array(path),
    allowRead: z.array(path).optional(),
    allowWrite: z.array(path),
    denyWrite: z.array(path),
    allowGitConfig: flag,
    disabled: flag,
  })
  .passthrough();

export const CredentialsConfigSchema = z
  .object({ files: z.array(credentialFile).optional(), envVars: z.array(credentialVariable).optional() })
  .passthrough();

export const IgnoreViolationsConfigSchema = z.record(texts);
export const RipgrepConfigSchema = z.object({ command: z.string(), args: texts.optional() }).passthrough();
export const GitConfigSchema = z.object({ safeDirectories: texts.optional() });

export const SandboxRuntimeConfigSchema = z
  .object({
    network: NetworkConfigSchema,
    filesystem: FilesystemConfigSchema,
    credentials: CredentialsConfigSchema.optional(),
    ignoreViolations: IgnoreViolationsConfigSchema.optional(),
    enableWeakerNestedSandbox: flag,
    ripgrep: RipgrepConfigSchema.optional(),
    git: GitConfigSchema.optional(),
  })
  .passthrough();

export type SandboxRuntimeConfig = z.infer<typeof SandboxRuntimeConfigSchema>;
export type NetworkConfig = z.infer<typeof NetworkConfigSchema>;
export type FilesystemConfig = z.infer<typeof FilesystemConfigSchema>;
export type FilesystemPathEntry = z.infer<typeof path>;
export type CredentialsConfig = z.infer<typeof CredentialsConfigSchema>;
export type CredentialFileConfig = z.infer<typeof credentialFile>;
export type CredentialEnvVarConfig = z.infer<typeof credentialVariable>;
export type CredentialMode = z.infer<typeof mode>;
export type IgnoreViolationsConfig = z.infer<typeof IgnoreViolationsConfigSchema>;
export type GitConfig = z.infer<typeof GitConfigSchema>;
