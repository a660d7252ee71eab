// Our providers in the corners of Alchemy's contract.

import assert from "node:assert/strict";
import { suite, test } from "node:test";
import { setTimeout } from "node:timers/promises";

import * as EKS from "alchemy/AWS/EKS";
import * as Nuke from "alchemy/Nuke";
import * as Output from "alchemy/Output";
import * as Provider from "alchemy/Provider";
import { Effect, Layer, Redacted } from "effect";

import { AMPLE_MS, eks, ROLE, server } from "../../test/support.js";
import { autoscale, holdings, only, remove, setNetworkPlugin, tag, untag } from "./cloud.js";
import { addon, everything, group, profile, SIZES } from "./stacks.js";
import { account, ours, stock, World } from "./world.js";

suite("the contract", { concurrency: 6 }, () => {
  test("deleteBeforeReplace replaces under a fixed name, once the new props can work", async (t) => {
    const world = (await World.start(t)).useEkstep();
    const fixed = { nodegroupName: "fixed", diskSize: 50 };
    await world.deploy(group({ nodegroupName: "fixed" }));
    await autoscale(world, 4);
    world.takeWrites();
    await assert.rejects(
      world.deploy(group(fixed)),
      /diskSize 20 -> 50.*\nhint: .*deleteBeforeReplace/,
    );
    await assert.rejects(
      world.deploy(group({ ...fixed, deleteBeforeReplace: true, version: "1.34" })),
      /1\.34/,
    );
    assert.deepEqual(world.takeWrites(), []);
    await world.deploy(group({ ...fixed, deleteBeforeReplace: true }));
    const { diskSize, scalingConfig } = await only(world);
    assert.deepEqual([diskSize, scalingConfig], [50, { ...SIZES, desiredSize: 4 }]);

    world.takeWrites();
    await world.deploy(group({ ...fixed, nodegroupName: "other", deleteBeforeReplace: true }));
    const methods = world.takeWrites().map((write) => write.split(" ")[0]);
    assert.deepEqual(methods, ["POST", "DELETE"]);
  });

  test("a value that proves to need a replacement fails one deploy, and the next replaces", async (t) => {
    const world = (await World.start(t)).useEkstep();
    const stack = (subnet: string) =>
      Effect.flatMap(profile({ subnets: [subnet] }), ({ subnets }) => group({ subnets }));
    await world.deploy(stack("subnet-0a"));
    await assert.rejects(world.deploy(stack("subnet-0b")), /cannot be changed in place/);
    assert.equal((await world.deploy(stack("subnet-0b"))).Group, "replace");
    assert.deepEqual(
      (await holdings(world)).map(({ subnets }) => subnets),
      [["subnet-0b"], ["subnet-0b"]],
    );
  });

  test("what an update leaves as it is stays known to other resources", async (t) => {
    const world = (await World.start(t)).useEkstep();
    const stack = (team: string) =>
      Effect.flatMap(group({ labels: { team } }), ({ subnets }) => profile({ subnets }));
    await world.deploy(stack("a"));
    assert.deepEqual(await world.deploy(stack("b")), { Group: "update", Profile: "noop" });
  });

  test("an alias is followed, even when no prop is edited", async (t) => {
    const world = (await World.start(t)).useEkstep();
    const stack = addon({ addonVersion: "latest" });
    await world.deploy(stack);
    assert.deepEqual(await world.deploy(stack), { Addon: "noop" });
    const { path, addonVersion } = await only(world);
    await eks(world.cloud, "POST", `${path}/update`, { addonVersion: "v1.19.0-eksbuild.1" });
    await holdings(world);
    assert.deepEqual(await world.deploy(stack), { Addon: "update" });
    assert.equal((await only(world)).addonVersion, addonVersion);
  });

  test("the extra props and the options reach the component", async (t) => {
    const world = (await World.start(t)).useEkstep({ ignoreTags: ["cost/"] });
    await world.deploy(addon({ addonName: "coredns", acceptDegraded: true }));
    assert.match(world.warnings.join(), /coredns is DEGRADED/);
    await tag(world, { "cost/centre": "7" });
    await world.deploy(addon({ addonName: "coredns", acceptDegraded: true, tags: { a: "1" } }));
    assert.equal((await only(world)).tags?.["cost/centre"], "7");
  });

  test("an add-on's software is preserved only if the props say so, and an edit counts", async (t) => {
    const world = (await World.start(t)).useEkstep();
    const deleted = async (...stacks: ReturnType<typeof addon>[]) => {
      for (const stack of stacks) await world.deploy(stack);
      world.takeWrites();
      await world.destroy();
      return world.takeWrites().join();
    };
    assert.match(await deleted(addon(), addon({ preserveOnDelete: true })), /preserve=true/);
    assert.doesNotMatch(await deleted(addon()), /preserve=true/);
  });

  test("an interrupted create is carried on", async (t) => {
    const world = (await World.start(t)).useEkstep();
    const stop = new AbortController();
    // On this clock the deploy cannot get to its first poll.
    const running = world.useEkstep({ timeScale: 1e-6 }).deploy(group(), stop);
    while (!(await holdings(world))[0]) await setTimeout(20);
    stop.abort();
    await assert.rejects(running);
    await world.useEkstep().deploy(group());
    assert.deepEqual(world.takeWrites(), ["POST /clusters/demo/node-groups"]);
  });

  test("a failed replacement leaves the old group, and goes once its cause is mended", async (t) => {
    const world = (await World.start(t)).useEkstep();
    await world.deploy(group());
    await setNetworkPlugin(world, false);
    await assert.rejects(world.deploy(group({ diskSize: 50 })), /NodeCreationFailure/);
    const statuses = (await holdings(world)).map(({ status }) => status);
    assert.deepEqual(statuses.sort(), ["ACTIVE", "CREATE_FAILED"]);
    await setNetworkPlugin(world, true);
    await world.deploy(group({ diskSize: 50 }));
    const { diskSize, status } = await only(world);
    assert.deepEqual([diskSize, status], [50, "ACTIVE"]);
  });

  test("a stack whose create failed on unresolved inputs can be destroyed", async (t) => {
    const world = (await World.start(t)).useEkstep();
    const stack = Effect.flatMap(
      profile({ clusterName: "missing" }),
      ({ clusterName, fargateProfileArn }) =>
        group({ clusterName, subnets: [Output.map(fargateProfileArn, () => "subnet-0a")] }),
    );
    await assert.rejects(world.deploy(stack), /missing/);
    await assert.rejects(world.deploy(stack), /missing/);
    assert.deepEqual(await world.destroy(), {});
  });

  test("a group that lost its tags is still ours, but a namesake is not", async (t) => {
    const world = (await World.start(t)).useEkstep();
    const fixed = (team: string) => group({ nodegroupName: "fixed", labels: { team } });
    await world.deploy(fixed("a"));
    await untag(world, "alchemy::id");
    await world.deploy(fixed("b"));
    assert.equal((await only(world)).tags?.["alchemy::id"], "Group");

    await remove(world);
    const body = { nodegroupName: "fixed", nodeRole: ROLE, subnets: ["subnet-0a", "subnet-0b"] };
    await eks(world.cloud, "POST", "/clusters/demo/node-groups", body);
    const namesake = await only(world);
    await assert.rejects(world.deploy(fixed("b"), { force: true }), /belongs to no stack/);
    await assert.rejects(world.deploy(fixed("c")), /belongs to no stack/);
    await world.destroy();
    assert.deepEqual(await only(world), namesake);
  });

  test("wrong props are named, and nothing is written", async (t) => {
    const world = (await World.start(t)).useEkstep();
    await assert.rejects(world.deploy(group({ nodeRole: "node" })), /nodeRole/);
    await assert.rejects(
      world.deploy(group({ tags: { a: Redacted.make("x") as never } })),
      /Redacted/,
    );
    assert.deepEqual(world.takeWrites(), []);
  });

  test("list gives what Alchemy's gives, and an account-wide teardown works", async (t) => {
    const world = await World.start(t);
    await world.deploy(everything());
    const list = Effect.forEach([EKS.Nodegroup.Type, EKS.FargateProfile.Type], (type) =>
      Effect.flatMap(Provider.findProviderByType(type), (provider) => provider.list()),
    );
    const listed = async (): Promise<unknown> =>
      JSON.parse(JSON.stringify(await world.within(Effect.void, () => list)));
    const theirs = await listed();
    world.providers = ours().pipe(Layer.provideMerge(account(world.url)));
    assert.deepEqual(await listed(), theirs);
    const teardown = Effect.gen(function* () {
      const shared = { context: yield* Effect.context(), timeoutSeconds: AMPLE_MS / 1000 };
      const { resources: targets } = yield* Nuke.list({ ...shared, mode: "live" });
      yield* Nuke.destroy({ ...shared, targets, strategy: { _tag: "coordinated" } });
    });
    await world.within(Effect.void, () => teardown);
    assert.deepEqual(await holdings(world), []);
  });

  test("requests use the account of the displaced provider, not the ambient one", async (t) => {
    const world = await World.start(t);
    const emulator = await server(t, (response) => response.writeHead(400).end());
    // This is how `AWS.providers()` ends under `alchemy dev`.
    const dev = Layer.merge(stock(world.url), account(emulator.url, "dummy-emulator"));
    world.providers = ours().pipe(Layer.provideMerge(dev));
    await world.deploy(profile());
    assert.deepEqual(emulator.seen, []);
    for (const { headers } of world.requests)
      assert.match(headers.authorization ?? "", /=dummy-alchemy\//);
  });
});
