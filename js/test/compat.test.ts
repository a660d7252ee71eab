// The programs in tests/compat, each written against a release, with today's package.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { test } from "node:test";

import { EKSTEP, ROOT, scratch, simulator, TSC } from "./support.js";

const programOf = (release: string) => `${ROOT}/tests/compat/${release}/host.mts`;
const releases = readdirSync(`${ROOT}/tests/compat`).filter((it) => existsSync(programOf(it)));
assert.notDeepEqual(releases, []);

for (const release of releases) {
  test(`the program of ${release} type-checks and runs`, async (t) => {
    const cwd = scratch(t);
    const run = (program: string, ...args: string[]) =>
      new Promise<void>((resolve, reject) => {
        execFile(program, args, { cwd }, (error, stdout) => {
          // tsc reports on standard output, which the error leaves out.
          if (error) reject(new Error(error.message + stdout));
          else resolve();
        });
      });
    mkdirSync(`${cwd}/node_modules`);
    symlinkSync(`${ROOT}/js`, `${cwd}/node_modules/ekstep`);
    symlinkSync(`${ROOT}/js/node_modules/@types`, `${cwd}/node_modules/@types`);
    copyFileSync(programOf(release), `${cwd}/host.mts`);
    await run(...TSC, "--types", "node", "--skipLibCheck", "host.mts");

    const stack = `${ROOT}/examples/quickstart.yaml`;
    await run(EKSTEP, "apply", "--yes", "--simulate", "-f", stack, "--record", "run.jsonl");
    await run("node", "host.mjs", await simulator(t), "run.jsonl");
  });
}
