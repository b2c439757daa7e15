import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { test } from "node:test";

import * as cordon from "cordon-sandbox";

import { KEY, folderWithFile, isRunning, linesOf, until } from "./support.js";

const shell = (script, options) => cordon.run(script, [], { shell: true, ...options });

async function all(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

test("a refusal is an event, and a grant lifts it", async () => {
  const since = new Date();
  const refused = await cordon.run("cat", [KEY]);
  assert.deepEqual([refused.exitCode, refused.stdout, refused.hasAllEvents], [1, "", true]);
  assert.deepEqual(refused.refusals.map(({ op, target }) => [op, target]), [["file.read", KEY]]);
  await assert.rejects(cordon.run("cat", [KEY], { check: true }), { name: "CommandFailed", message: /allow with --read/ });
  assert.equal((await cordon.run("cat", [KEY], { read: KEY })).stdout, "secret\n");
  assert.deepEqual(await all(cordon.search({ sandbox: refused.sandboxId, target: ".ssh", since })), refused.refusals);
  await assert.rejects(all(cordon.search({ op: "file.raed" })), /file.raed/);
});

test("words, paths and variables stay as they are", async () => {
  const words = ["$(touch made)", "a b", "--audit", "", "é'"];
  assert.equal((await cordon.run('printf "%s|" "$@"', words, { shell: true })).stdout, words.join("|") + "|");
  const [odd, other] = [folderWithFile("[ab] $x*"), folderWithFile("a $x1")];
  assert.equal((await cordon.run("cat", [odd, other], { read: cordon.literal(dirname(odd)) })).stdout, "inside\n");
  const result = await shell("echo $ONE$TOKEN", { env: { ONE: "1", LD_PRELOAD: "/nothing.so" } });
  assert.deepEqual([result.stdout, result.stderr.match(/nothing.so/g).length], ["1\n", 1]);
  const input = Buffer.alloc(300_000, 255);
  assert.ok((await cordon.run("cat", [], { input, encoding: "buffer" })).stdout.equals(input));
  await assert.rejects(cordon.run("yes", [], { maxBuffer: 1000 }), /maxBuffer/);
});

test("each failure names its cause, and runs nothing", async () => {
  for (const [name, message, options] of [
    ["PolicyError", /unknown key "raed"/, { policy: { files: { raed: ["/"] } } }],
    ["CordonError", /\/nowhere/, { cwd: "/nowhere" }],
    ["TypeError", /denny/, { denny: "/" }],
    ["TypeError", /within/, { within: "nobody", deny: "/" }],
    ["AbortError", /abort/, { signal: AbortSignal.abort() }],
  ])
    await assert.rejects(cordon.run("touch", ["ran"], options), { name, message });
  await assert.rejects(cordon.run("touch ran", { shell: true }), TypeError);
  await assert.rejects(cordon.run("no-such-program"), cordon.CommandNotFound);
  assert.ok(!existsSync("ran"));
});

test("a time limit or an abort ends all that it started", async () => {
  await assert.rejects(shell("setsid sleep 7004 & sleep 7004", { timeout: 500 }), cordon.TimedOut);
  const controller = new AbortController();
  const running = shell("setsid sleep 7004 & sleep 7004", { signal: controller.signal });
  await until(() => isRunning(7004));
  controller.abort(new Error("enough"));
  await assert.rejects(running, /enough/);
  assert.ok(!isRunning(7004));
});

test("events come live, and allow, why, exec and a terminal act on it", async () => {
  const file = folderWithFile("later");
  const script = `cat ${file} 2>&-; read go; cat ${file}; stty size; read go`;
  const job = await cordon.spawn("sh", ["-c", script], { name: "job", pty: true });
  const nextLine = linesOf(job.stdout);
  for await (const event of job.events()) if (event.target === file) break;
  assert.equal((await cordon.why("read", file, { within: job.id })).allowed, false);
  job.resize(40, 90);
  await assert.rejects(job.allow({ net: "example.com:0" }), cordon.PolicyError);
  await job.allow({ read: file });
  assert.equal((await cordon.why("read", file, { within: job.id })).allowed, true);
  assert.equal((await cordon.run("cat", [file], { within: "job" })).stdout, "inside\n");
  job.stdin.write("go\n");
  assert.deepEqual([await nextLine(), await nextLine(), await nextLine()], ["go", "inside", "40 90"]);
  job.kill();
  assert.equal((await job.wait()).exitCode, 143);
  await assert.rejects(job.allow({ read: file }), /has ended/);
});

test("a callback answers questions", async () => {
  const answers = { yes: true, no: false, vague: { allow: false } };
  const files = Object.keys(answers).map(folderWithFile);
  const onQuestion = async ({ target }) => answers[target.split("/").at(-2)];
  assert.equal((await cordon.run("cat", files, { onQuestion })).stdout, "inside\n");
  await assert.rejects(shell(`cat ${files[0]} >copy`, { onQuestion: () => Promise.reject(new Error("broken")) }), /broken/);
  assert.equal(readFileSync("copy", "utf8"), "");
});

test("a secret is used and not read", async () => {
  const script = 'echo $TOKEN; curl -sS -H "Authorization: Bearer $TOKEN" https://api.example.net/whoami';
  const { stdout } = await shell(script, { net: "api.example.net:443", secrets: { TOKEN: "api.example.net" } });
  assert.match(stdout, /^ghp_\w{36}\nthe user\n$/);
  assert.ok(!stdout.includes(process.env.TOKEN));
});
