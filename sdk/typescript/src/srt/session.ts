// The configuration in force, and the commands that run under it.
import { inspect } from "node:util";

import type { Bridge } from "../bridge.js";
import { why } from "../queries.js";
import { BRIDGE_VERSION, program } from "../request.js";
import type { Event } from "../schema.js";
import type { NetworkConfig, SandboxRuntimeConfig } from "./config.js";
import { Listener } from "./listener.js";
import { SandboxViolationStore, commandKey, violationLine } from "./violations.js";

export interface NetworkHostPattern {
  host: string;
  port: number | undefined;
}
export type SandboxAskCallback = (wanted: NetworkHostPattern) => Promise<boolean | { allow: false; reason: string }>;
export interface WrapWithSandboxOptions {
  commandId?: string;
  commandText?: string;
}

type Settings = Partial<SandboxRuntimeConfig>;

// The launcher sends it back, so nothing is kept for a command that never runs.
interface Wrapped {
  settings: Settings;
  own_network?: NetworkConfig;
  revision: number;
  command_key: string;
  command_text: string;
}

const quoted = (word: string) => `'${word.replaceAll("'", "'\\''")}'`;

const defined = (given: object = {}) => Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));

// JSON would drop a function, and with it a restriction.
function refuseWhatCannotBeSent(key: string, value: unknown): unknown {
  if (typeof value === "function") throw new Error(`${key} is a function, which Cordon cannot honour`);
  if ((key === "http" || key === "https") && typeof value === "string" && value.includes("@"))
    throw new Error("parentProxy's log-in would show in the command; put that address in HTTPS_PROXY instead");
  return value;
}

// A command's own network only takes away from the session's.
function narrowed(shared: Partial<NetworkConfig> = {}, own: Partial<NetworkConfig> = {}): NetworkConfig {
  const hosts = shared.allowedDomains ?? [];
  const isShared = (host: string) => hosts.some((each) => each === host || (each.startsWith("*.") && host.endsWith(each.slice(1))));
  const network: NetworkConfig = { deniedDomains: [], ...defined(shared), allowedDomains: own.allowedDomains?.filter(isShared) ?? hosts };
  for (const [key, value] of Object.entries(own)) {
    if (/^(den|ask)/.test(key) && Array.isArray(value)) network[key] = [shared[key] ?? [], value].flat();
    else if (key === "strictAllowlist" ? value : typeof value === "function" || (key.startsWith("allow") && value === false)) network[key] = value;
  }
  return network;
}

export class Session {
  config?: SandboxRuntimeConfig;
  ask?: SandboxAskCallback;
  readonly store = new SandboxViolationStore();
  readonly commandsHosts = new Map<string, string[]>();
  readonly #running = new Map<Bridge, Wrapped>();
  #revision = 0;
  #networkText = "";
  #listener?: Listener;

  configure(config: SandboxRuntimeConfig | undefined): void {
    this.config = config;
    const text = inspect(config?.network, { depth: null, maxArrayLength: null, maxStringLength: null });
    if (text === this.#networkText) return;
    this.#networkText = text;
    this.#revision++;
    this.#listener?.publish(this.#revision);
    for (const [bridge, wrapped] of this.#running) this.#bringUpToDate(bridge, wrapped);
  }

  /** It never throws, since a caller might then run the command as it is. It gives one that fails. */
  async wrap(command: string, shell: string, custom: Settings = {}, options: WrapWithSandboxOptions = {}): Promise<string> {
    try {
      this.#listener ??= new Listener((bridge, wrapped) => this.#attend(bridge, wrapped as Wrapped));
      this.#listener.publish(this.#revision);
      await this.#listener.ready;
      // A command's own lists hold even where the session has lifted all file rules.
      const lifted = custom.filesystem && { disabled: undefined, default: undefined };
      const filesystem = { ...this.config?.filesystem, ...lifted, ...defined(custom.filesystem) };
      const network = narrowed(this.config?.network, custom.network);
      const request = {
        version: BRIDGE_VERSION,
        owner: this.#listener.owner,
        folder: process.cwd(),
        asks: !network.strictAllowlist && (this.ask !== undefined || options.commandId !== undefined),
        settings: { ...this.config, ...defined(custom), filesystem, network },
        own_network: custom.network,
        revision: this.#revision,
        command_key: commandKey(options.commandId ?? command),
        command_text: Buffer.from((options.commandText ?? command).slice(0, 8192)).toString(),
      };
      const variable = `CORDON_BRIDGE=${JSON.stringify(request, refuseWhatCannotBeSent)}`;
      return `/usr/bin/env ${[variable, program(), "--bridge", "-", "srt", shell, "-c", command].map(quoted).join(" ")}`;
    } catch (error) {
      const message = `cordon: the command was not run: ${error instanceof Error ? error.message : String(error)}`;
      return `/bin/sh -c ${quoted('printf "%s\\n" "$0" >&2; exit 125')} ${quoted(message)}`;
    }
  }

  // As in srt, only the network changes for a command that has been wrapped.
  #bringUpToDate(bridge: Bridge, wrapped: Wrapped): void {
    if (wrapped.revision === this.#revision) return;
    wrapped.revision = this.#revision;
    try {
      const network = narrowed(this.config?.network, wrapped.own_network);
      JSON.stringify(network, refuseWhatCannotBeSent);
      wrapped.settings = { ...wrapped.settings, network };
      bridge.send({ settings: wrapped.settings });
    } catch {
      bridge.close(); // That ends the command.
    }
  }

  #attend(bridge: Bridge, wrapped: Wrapped): void {
    this.#running.set(bridge, wrapped);
    void bridge.closed.then(() => this.#running.delete(bridge));
    bridge.listen(({ event }) => {
      if (event?.decision === "ask") {
        void this.#decide(event, wrapped).then((allows) => bridge.send({ answer: event.id, allows, once: true }));
      } else if (event) {
        this.#record(violationLine(event), wrapped);
      }
    });
    this.#bringUpToDate(bridge, wrapped);
  }

  #record(line: string, { command_key, command_text }: Wrapped): void {
    this.store.addViolation({ line, command: command_text, encodedCommand: command_key, timestamp: new Date() });
  }

  async #decide(question: Event, wrapped: Wrapped): Promise<boolean> {
    const [, host, port] = /^--net (\S+):(\d+)$/.exec(question.rule ?? "") ?? [];
    if (!host || !port || !this.config || this.config.network.strictAllowlist) return false;
    try {
      const net = this.commandsHosts.get(wrapped.command_key);
      if (net && (await why("connect", `${host}:${port}`, { policy: {}, net })).allowed) return true;
      const answer = await this.ask?.({ host, port: Number(port) });
      if (typeof answer === "object") this.#record(`deny network-outbound ${host}:${port} (${answer.reason.slice(0, 500)})`, wrapped);
      return answer === true;
    } catch {
      return false;
    }
  }
}
