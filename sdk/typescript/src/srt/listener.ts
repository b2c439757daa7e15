// Where the launchers of wrapped commands report back.
import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { constants, openSync, readFileSync, writeSync } from "node:fs";
import { createServer } from "node:net";

import { Bridge } from "../bridge.js";

const O_TMPFILE = 0o20000000 | constants.O_DIRECTORY;

/** It lasts as long as the process, and does not keep that alive. */
export class Listener {
  /** By this a launcher finds the socket and the state, and knows that they are still ours. */
  readonly owner = {
    // No sandbox can replace an abstract socket. Versions of Node agree only on a name that fills the address,
    // and Bun refuses that.
    socket: `cordon-${randomBytes(process.versions.bun ? 16 : 50).toString("hex")}`,
    pid: process.pid,
    started: readFileSync("/proc/self/stat", "latin1").split(") ").at(-1)?.split(" ")[19],
    // A file with no name, which neither a sandbox nor another user can open.
    state: openSync("/dev/shm", O_TMPFILE | constants.O_RDWR, 0o600),
  };
  readonly ready: Promise<unknown>;
  readonly #key = randomBytes(16).toString("hex");

  constructor(onLauncher: (bridge: Bridge, wrapped: unknown) => void) {
    const server = createServer((socket) => {
      const bridge = new Bridge(socket.unref());
      void bridge.first().then((message) => {
        if (this.#isKey(message?.hello?.key)) onLauncher(bridge, message?.hello?.wrapped);
        else bridge.close();
      });
    });
    // Launchers wait here while their caller blocks, as in spawnSync.
    this.ready = once(server.listen({ path: `\0${this.owner.socket}`, backlog: 4096 }).unref(), "listening");
  }

  /** A command that was wrapped at another revision has no network until it is told the new one. */
  publish(revision: number): void {
    writeSync(this.owner.state, JSON.stringify({ key: this.#key, revision }), 0);
  }

  #isKey(given: unknown): boolean {
    const bytes = Buffer.from(typeof given === "string" ? given : "");
    return bytes.length === this.#key.length && timingSafeEqual(bytes, Buffer.from(this.#key));
  }
}
