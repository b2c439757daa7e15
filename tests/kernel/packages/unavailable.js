// Prints how a command ends through each interface, and how many errors checkDependencies has.
import { spawnSync } from "node:child_process";

import { SandboxManager, run } from "cordon-sandbox";

const ended = await run("touch", ["ran"]).then(({ exitCode }) => exitCode, ({ name }) => name);
await SandboxManager.initialize({ filesystem: { allowWrite: ["."] } });
const { status } = spawnSync(await SandboxManager.wrapWithSandbox("touch wrapped"), { shell: true });
console.log([ended, status, SandboxManager.checkDependencies().errors.length].join(" "));
