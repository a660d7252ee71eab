// The packed tarball and the manual's examples, as a new user meets them.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { promisify } from "node:util";

import { EKSTEP, examples, ROOT, scratch, simulator, TSC } from "../support.js";

const TARBALL = process.env.EKSTEP_TARBALL ?? assert.fail("run this with js/run test-all");

test("the tarball installs, type-checks and runs in an empty folder", async (t) => {
  const cwd = scratch(t);
  const env = { ...process.env, AWS_ENDPOINT_URL: await simulator(t), AWS_REGION: "us-east-1" };
  const run = async (program: string, ...args: string[]) =>
    (await promisify(execFile)(program, args, { cwd, env })).stdout;
  writeFileSync(`${cwd}/package.json`, "{}");
  await run("npm", "install", "--no-audit", "--no-fund", TARBALL, "@types/node@20");
  assert.doesNotMatch(readFileSync(`${cwd}/package-lock.json`, "utf8"), /node_modules\/alchemy/);

  const [group = "", replay = "", secret = ""] = examples("javascript.md");
  writeFileSync(`${cwd}/group.mts`, group);
  writeFileSync(`${cwd}/replay.mts`, replay);
  writeFileSync(`${cwd}/secret.mts`, secret);
  await run(...TSC, "--types", "node", "group.mts", "replay.mts", "secret.mts");
  assert.match(
    await run("node", "group.mjs"),
    /^creating node group shop-Workers-dev-\w+\nACTIVE\nreplace\n$/,
  );

  const stack = `${ROOT}/examples/quickstart.yaml`;
  await run(EKSTEP, "apply", "--yes", "--simulate", "-f", stack, "--record", "run.jsonl");
  assert.match(await run("node", "replay.mjs"), /^[1-9]\d+ steps are the same\n$/);

  writeFileSync(`${cwd}/wrong.mts`, group.replace("nodeRole", "nodeRoll"));
  await assert.rejects(run(...TSC, "--types", "node", "wrong.mts"), { stdout: /nodeRoll/ });
});
