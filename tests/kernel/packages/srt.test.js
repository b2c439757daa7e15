// A program that is written for srt, with Cordon's package under srt's name.
import assert from "node:assert/strict";
import { execFile, spawn, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { afterEach, test } from "node:test";
import { fileURLToPath } from "node:url";

import { SandboxManager, SandboxRuntimeConfigSchema } from "@anthropic-ai/sandbox-runtime";

import { KEY, isRunning, linesOf, until } from "./support.js";

const FETCH = "curl -s -o /dev/null -m 60 -w '%{http_code}\\n'";

const configWith = (network = {}, more = {}) => ({
  network: { allowedDomains: [], deniedDomains: [], ...network },
  filesystem: { denyRead: ["~/.ssh"], allowWrite: ["."], denyWrite: ["*.key"] },
  ...more,
});

function inShell(wrapped, cwd) {
  return new Promise((resolve) => {
    execFile("bash", ["-c", wrapped], { cwd }, (error, stdout, stderr) => resolve({ status: error?.code ?? 0, stdout, stderr }));
  });
}

const confined = async (...given) => inShell(await SandboxManager.wrapWithSandbox(...given));

afterEach(() => SandboxManager.reset());

test("files are confined, and violations are kept by command", async () => {
  await SandboxManager.initialize(configWith({}, { ignoreViolations: { "*": ["ignored.key"] } }));
  const command = `echo "it's $SANDBOX_RUNTIME$CORDON_BRIDGE" >made; cat made ${KEY}; : >'</a>.key'; touch '<b>.key' ignored.key`;
  const { stdout, stderr } = await confined(command);
  assert.equal(stdout, "it's 1\n");
  assert.ok(!existsSync("<b>.key") && !stderr.includes("cordon:"));
  const annotated = SandboxManager.annotateStderrWithSandboxFailures(command, "");
  assert.match(annotated, /^\n<sandbox_violations>\ndeny file.read \S+\.ssh\/id \(.*\n(deny file.create \S+\/b.key .*\n)+<\/sandbox_violations>$/);
  assert.equal(SandboxManager.annotateStderrWithSandboxFailures("another", "x"), "x");
  assert.equal((await confined(`cat ${KEY}`, undefined, { filesystem: { denyRead: [] } })).stdout, "secret\n");
});

test("a relative path starts where the command was wrapped, and a caller may block", async () => {
  await SandboxManager.initialize(configWith());
  mkdirSync("../elsewhere");
  const { argv, env } = await SandboxManager.wrapWithSandboxArgv("touch here ../work/there");
  spawnSync(argv[0], argv.slice(1), { cwd: "../elsewhere", env });
  assert.deepEqual([existsSync("../elsewhere/here"), existsSync("there")], [false, true]);
});

test("killing the group ends all that it started", async () => {
  await SandboxManager.initialize(configWith());
  const child = spawn("bash", ["-c", await SandboxManager.wrapWithSandbox("setsid sleep 7005 & wait")], { detached: true });
  await until(() => isRunning(7005));
  process.kill(-child.pid, "SIGKILL");
  await until(() => !isRunning(7005));
});

test("the callback is asked about unlisted hosts, and about nothing else", async () => {
  const asked = [];
  await SandboxManager.initialize(configWith({ allowedDomains: ["example.com"], deniedDomains: ["evil.test"] }), async (wanted) => {
    asked.push(`${wanted.host}:${wanted.port}`);
    return wanted.host === "example.org" || { allow: false, reason: "Not today" };
  });
  const hosts = "example.com example.org a.example.org a.b.example.org evil.test 198.51.100.3";
  const commandId = "an-id-that-nobody-could-guess";
  const wrapped = await SandboxManager.wrapWithSandbox(`${FETCH} ${hosts.replaceAll(" ", " -o /dev/null ")}; touch ~/outside/new`,
    undefined, undefined, undefined, { commandId });
  SandboxManager.registerCommandNetworkLists(commandId, { allowedDomains: ["*.b.example.org", "evil.test"] });
  const statuses = (await inShell(wrapped)).stdout.trim().split("\n");
  assert.deepEqual(statuses.map((status) => status === "200"), [true, true, false, true, false, false]);
  assert.deepEqual(asked, ["example.org:80", "a.example.org:80"]);
  const annotated = SandboxManager.annotateStderrWithSandboxFailures(commandId, "");
  assert.match(annotated, /deny network-outbound a.example.org:80 \(Not today\)/);
  assert.match(annotated, /deny file.create \S+outside\/new/);
});

test("a new configuration reaches a running command", async () => {
  await SandboxManager.initialize(configWith({ allowedDomains: ["example.org"] }));
  const child = spawn("sh", ["-c", await SandboxManager.wrapWithSandbox(`while read go; do ${FETCH} example.com; done`)]);
  const nextLine = linesOf(child.stdout);
  const reaches = async () => child.stdin.write("\n") && (await nextLine()) === "200";
  assert.equal(await reaches(), false);
  SandboxManager.updateConfig(configWith({ allowedDomains: ["example.com"] }));
  await until(reaches);
  await SandboxManager.reset();
  await until(async () => !(await reaches()));
  assert.equal(child.exitCode, null);
  child.stdin.end();
});

test("a command's own configuration opens no host, and a stale one reaches none", async () => {
  await SandboxManager.initialize(configWith({ allowedDomains: ["example.com"] }, { filesystem: { disabled: true } }));
  const own = { network: { allowedDomains: ["example.com", "example.org"] }, filesystem: { denyRead: [KEY], denyReads: [] } };
  const wrapped = await SandboxManager.wrapWithSandbox(`${FETCH} example.com; ${FETCH} example.org; cat ${KEY}`, undefined, own);
  const { stdout, stderr } = await inShell(wrapped);
  assert.equal(stdout, "200\n000\n");
  assert.match(stderr, /denyReads is an unknown key/);
  SandboxManager.updateConfig(configWith());
  assert.equal(String(spawnSync("sh", ["-c", wrapped]).stdout), "000\n000\n");
});

test("with pipes, it cannot reach its caller's terminal", async () => {
  await SandboxManager.initialize(configWith());
  const wrapped = await SandboxManager.wrapWithSandbox("echo shown >/dev/tty");
  for (const [streams, shown] of [["", "shown\r\n"], ["</dev/null >/dev/null 2>&1", ""]])
    assert.equal(String(spawnSync("script", ["-qc", `${wrapped} ${streams}; :`, "/dev/null"]).stdout), shown);
});

test("where it cannot enforce, initialize succeeds and the command fails", async () => {
  const real = process.env.CORDON_PROGRAM;
  for (const [config, program, cause] of [
    [configWith(), "/nowhere/cordon", /is not at \/nowhere/],
    [configWith({ filterRequest: () => ({ action: "deny" }) }), real, /filterRequest is a function/],
    [configWith({ parentProxy: { https: "http://me:word@proxy:1" } }), real, /HTTPS_PROXY/],
    [configWith({ allowedDomains: ["https://example.com"] }), real, /is not a host/],
  ]) {
    process.env.CORDON_PROGRAM = program;
    await SandboxManager.reset();
    await SandboxManager.initialize(config);
    const { status, stderr } = await confined("touch unconfined");
    assert.deepEqual([status, existsSync("unconfined")], [125, false]);
    assert.match(stderr, cause);
  }
  assert.deepEqual((await SandboxManager.checkDependenciesAsync()).errors, []);
});

test("a command obeys only the program that wrapped it", async () => {
  await SandboxManager.initialize(configWith());
  const wrapped = await SandboxManager.wrapWithSandbox("echo ran");
  assert.equal((await inShell(wrapped)).stdout, "ran\n");
  assert.match((await inShell(wrapped.replace(/"started":"\d/, '"started":"0'))).stderr, /has ended/);
});

test("the schemas keep what they do not know, and the package has srt's script", () => {
  assert.equal(SandboxRuntimeConfigSchema.safeParse(configWith({ allowedDomains: ["*.com"] })).success, false);
  const config = configWith({ allowedDomains: ["*.example.com:443"], denyWrite: ["example.com/a"] });
  assert.deepEqual(SandboxRuntimeConfigSchema.parse(config), config);
  writeFileSync("../settings.json", JSON.stringify(configWith()));
  const script = fileURLToPath(import.meta.resolve("@anthropic-ai/sandbox-runtime/dist/cli.js"));
  const result = spawnSync(process.execPath, [script, "--settings", "../settings.json", "-c", `echo ran; cat ${KEY}`]);
  assert.deepEqual([result.status, String(result.stdout)], [1, "ran\n"]);
});
