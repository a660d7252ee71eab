// What another stack has adopted is neither changed nor deleted, and what is ours stays ours.

import assert from "node:assert/strict";
import { suite, test } from "node:test";

import { adopt } from "alchemy/AdoptPolicy";
import { renamedFrom } from "alchemy/Rename";
import { Effect } from "effect";

import { holdings, only, untag } from "./cloud.js";
import { addon, group, profile } from "./stacks.js";
import { World } from "./world.js";

type Declaration = Effect.Effect<unknown, never, Effect.Services<ReturnType<typeof group>>>;

const KINDS: Record<string, (tags?: Record<string, string>) => Declaration> = {
  "a group": (tags = {}) => group({ nodegroupName: "fixed", tags }),
  "a profile": (tags = {}) => profile({ fargateProfileName: "fixed", tags }),
  "an add-on": (tags = {}) => addon({ tags }),
};
const ADOPTER = /now belongs to `\w+` in stack `other`/;

suite("ownership", { concurrency: 6 }, () => {
  for (const [name, declare] of Object.entries(KINDS)) {
    test(`${name} that another stack has adopted is left alone`, async (t) => {
      const world = (await World.start(t)).useEkstep();
      await world.deploy(declare());
      world.name = "other";
      await world.deploy(declare().pipe(adopt()));
      const adopted = await only(world);
      assert.equal(adopted.tags?.["alchemy::stack"], "other");

      world.name = "app";
      world.takeWrites();
      assert.deepEqual(Object.values(await world.deploy(declare())), ["noop"]);
      assert.match(world.warnings.splice(0).join(), ADOPTER);
      await assert.rejects(world.deploy(declare({ team: "a" })), ADOPTER);
      assert.deepEqual(Object.values(await world.drift("repair")), ["unchanged"]);
      await assert.rejects(world.deploy(declare(), { force: true }), ADOPTER);
      world.warnings.length = 0;
      await world.destroy();
      assert.match(world.warnings.join(), ADOPTER);
      assert.deepEqual(world.takeWrites(), []);
      assert.deepEqual(await only(world), adopted);

      await world.deploy(declare().pipe(adopt()));
      await world.destroy();
      assert.deepEqual(await holdings(world), []);
    });
  }

  test("a renamed group gets its new id, also through a replacement", async (t) => {
    const world = (await World.start(t)).useEkstep();
    await world.deploy(group({}, "One"));
    await world.deploy(group({}, "Two").pipe(renamedFrom("One")));
    assert.equal((await only(world)).tags?.["alchemy::id"], "Two");
    await world.deploy(group({ diskSize: 50 }, "Three").pipe(renamedFrom("Two")));
    const { diskSize, tags } = await only(world);
    assert.deepEqual([diskSize, tags?.["alchemy::id"]], [50, "Three"]);
  });

  test("a group that has lost a tag is deleted all the same", async (t) => {
    const world = (await World.start(t)).useEkstep();
    await world.deploy(group());
    await untag(world, "alchemy::stage");
    await world.destroy();
    assert.deepEqual(await holdings(world), []);
  });
});
