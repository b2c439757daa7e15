// Where the launchers of wrapped commands report back.
import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";

import { Bridge } from "../bridge.js";

/** By this a launcher finds the socket, knows that it is still ours, and proves that we wrapped it. */
export interface Owner {
  socket: string;
  pid: number;
  started: string;
  key: string;
}

function bearsKey(hello: unknown, key: string): boolean {
  const given = (hello as { owner?: { key?: unknown } } | null | undefined)?.owner?.key;
  const bytes = Buffer.from(typeof given === "string" ? given : "");
  return bytes.length === key.length && timingSafeEqual(bytes, Buffer.from(key));
}

/** It lasts as long as the process, and does not keep that alive. */
export async function listen(onLauncher: (bridge: Bridge, request: unknown) => void): Promise<Owner> {
  const status = readFileSync("/proc/self/stat", "latin1");
  const owner = {
    // No sandbox can replace an abstract socket. Versions of Node agree only on a name that fills the address.
    socket: `cordon-${randomBytes(50).toString("hex")}`,
    pid: process.pid,
    started: status.slice(status.lastIndexOf(")") + 2).split(" ")[19] ?? "",
    key: randomBytes(16).toString("hex"),
  };
  const server = createServer((socket) => {
    const bridge = new Bridge(socket.unref());
    void bridge.first().then((message) => {
      if (bearsKey(message?.hello, owner.key)) onLauncher(bridge, message?.hello);
      else bridge.close();
    });
  });
  // Launchers wait here while their caller blocks, as in spawnSync.
  await once(server.listen({ path: `\0${owner.socket}`, backlog: 4096 }).unref(), "listening");
  return owner;
}
