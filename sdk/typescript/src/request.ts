// Puts a caller's options into the form that `cordon --bridge` reads.
import { existsSync } from "node:fs";

import { Unavailable } from "./errors.js";
import type { Policy } from "./schema.js";

type Entries = string | readonly string[];

/** The flags of `cordon run`. Each path is a rule, and may be a glob; see `literal`. */
export interface Rules {
  read?: Entries;
  write?: Entries;
  deny?: Entries;
  net?: Entries;
  http?: Entries;
  listen?: Entries;
  unix?: Entries;
  keepEnv?: Entries;
  /** The hosts that each variable's real value may go to. */
  secrets?: Readonly<Record<string, Entries>>;
}

/** Presets, files, or objects with the keys of a file. */
export type Policies = string | Policy | readonly (string | Policy)[];

export const BRIDGE_VERSION = 1;

export function program(): string {
  // PATH often leads into the project, where a sandbox could put a program of this name.
  const places = process.env.CORDON_PROGRAM ? [process.env.CORDON_PROGRAM] : ["/usr/local/bin/cordon", "/usr/bin/cordon"];
  const found = places.find((path) => path.startsWith("/") && existsSync(path));
  if (found) return found;
  throw new Unavailable(`cordon is not at ${places.join(" or ")}`, "Install it, or set CORDON_PROGRAM to its full path.");
}

/** The rule for exactly this path, whatever characters it holds. */
export function literal(path: string): string {
  if (!path) throw new TypeError("a path cannot be empty");
  return (path.startsWith("/") ? "" : "./") + path.replace(/[*?[{$\\]/g, "\\$&") + (/\s$/.test(path) ? "/" : "");
}

export function flagsFor({ secrets = {}, ...lists }: Rules): string[] {
  const flags = Object.entries(secrets).flatMap(([name, hosts]) => ["--secret", `${name}@${[hosts].flat().join(",")}`]);
  for (const [key, entries] of Object.entries<Entries | undefined>(lists)) {
    // A misspelt denial must not be dropped.
    if (!["read", "write", "deny", "net", "http", "listen", "unix", "keepEnv"].includes(key))
      throw new TypeError(`${key} is not an option`);
    for (const entry of [entries ?? []].flat()) flags.push(key === "keepEnv" ? "--keep-env" : `--${key}`, entry);
  }
  return flags;
}

export function requestFor(policy: Policies | undefined, rules: Rules, name = "") {
  return { version: BRIDGE_VERSION, folder: process.cwd(), policies: [policy ?? []].flat(), rules: flagsFor(rules), name };
}

export function encodeVariables(env: NodeJS.ProcessEnv): string {
  const entries = Object.entries(env).flatMap(([name, value]) => {
    if (name.includes("=") || (name + (value ?? "")).includes("\0"))
      throw new TypeError("a variable's name holds =, or a variable holds a NUL");
    return value === undefined ? [] : [`${name}=${value}`];
  });
  return Buffer.from(entries.join("\0")).toString("base64");
}
