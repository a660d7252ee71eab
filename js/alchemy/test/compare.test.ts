// Alchemy's own providers and ours, through the same scenarios, each in a simulator of its own.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { suite, test } from "node:test";
import { isDeepStrictEqual } from "node:util";

import { Effect } from "effect";

import { ROOT } from "../../test/support.js";
import { snapshot } from "./cloud.js";
import { SCENARIOS, type Step } from "./scenarios.js";
import { World, type Program } from "./world.js";

/** The distinct actions of a deploy. */
function outcome(world: World, program: Program): Promise<string> {
  return world.deploy(program).then(
    (actions) => [...new Set(Object.values(actions))].sort().join(" ") || "noop",
    () => "failed",
  );
}

/** How each deploy went, and what the cloud holds in the end. */
async function play(world: World, steps: Step[]): Promise<Record<string, unknown>> {
  const outcomes: Record<string, string> = {};
  for (const step of steps) {
    if (!Effect.isEffect(step)) await step(world);
    else outcomes[`deploy ${Object.keys(outcomes).length + 1}`] = await outcome(world, step);
  }
  return { ...outcomes, ...(await snapshot(world)) };
}

/** A resource that one side lacks altogether is one difference, under its status. */
function contrast(theirs: Record<string, unknown>, ours: Record<string, unknown>) {
  const isShared = (path: string) =>
    [theirs, ours].every((side) => `${path.split(".")[0] ?? ""}.status` in side);
  const paths = Object.keys({ ...theirs, ...ours })
    .filter((path) => !isDeepStrictEqual(theirs[path], ours[path]))
    .filter((path) => isShared(path) || /^deploy|\.status$/.test(path));
  return Object.fromEntries(paths.map((path) => [path, [theirs[path], ours[path]]]));
}

suite("both implementations", { concurrency: 6 }, () => {
  for (const [name, scenario] of Object.entries(SCENARIOS)) {
    const { steps, differences = {}, failures = 0, afterSwitch = "noop" } = scenario;
    test(name, async (t) => {
      const [stock, ekstep] = [await World.start(t), (await World.start(t)).useEkstep()];
      const [theirs, ours] = await Promise.all([play(stock, steps), play(ekstep, steps)]);
      assert.deepEqual(contrast(theirs, ours), differences);
      // Failing alike must not pass for agreeing.
      const bothFailed = Object.keys(ours).filter(
        (key) => ours[key] === "failed" && theirs[key] === "failed",
      );
      assert.equal(bothFailed.length, failures);

      const last = steps.findLast(Effect.isEffect) as Program;
      stock.useEkstep().takeWrites();
      assert.equal(await outcome(stock, last), afterSwitch);
      if (["noop", "failed"].includes(afterSwitch)) assert.deepEqual(stock.takeWrites(), []);
    });
  }
});

test("the manual lists the scenarios that differ, and no others", () => {
  const manual = readFileSync(`${ROOT}/docs/alchemy.md`, "utf8");
  const table = /^\| When \| Alchemy's providers \|.*\n.*\n((?:\|.*\n)+)/m.exec(manual)?.[1] ?? "";
  assert.deepEqual(
    [...table.matchAll(/^\| (.+?) \|/gm)].map(([, name]) => name),
    Object.keys(SCENARIOS).filter((name) => SCENARIOS[name]?.differences),
  );
});
