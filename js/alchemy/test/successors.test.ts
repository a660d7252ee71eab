// Nothing is deleted after the work that was to take its place has failed.

import assert from "node:assert/strict";
import { suite, test } from "node:test";

import * as EKS from "alchemy/AWS/EKS";
import * as Plan from "alchemy/Plan";
import { Effect, Layer } from "effect";

import { eks, ROLE } from "../../test/support.js";
import { holdings } from "./cloud.js";
import { addon, group, profile } from "./stacks.js";
import { World } from "./world.js";

suite("successors", { concurrency: 2 }, () => {
  test("a replaced resource stays while its dependent cannot move to the new one", async (t) => {
    const world = (await World.start(t)).useEkstep();
    const stack = (subnet: string) =>
      Effect.flatMap(profile({ subnets: [subnet] }), ({ subnets }) => group({ subnets }));
    await world.deploy(stack("subnet-0a"));
    const before = (await holdings(world)).map(({ arn }) => arn);

    await assert.rejects(world.deploy(stack("subnet-0b")), /cannot be changed in place/);
    const after = (await holdings(world)).map(({ arn }) => arn);
    assert.equal(after.length, 3);
    assert.deepEqual(
      before.filter((arn) => after.includes(arn)),
      before,
    );
  });

  test("a pod identity that is to move into its add-on stays until it is removed first", async (t) => {
    const world = (await World.start(t)).useEkstep();
    world.providers = Layer.provideMerge(EKS.PodIdentityAssociationProvider(), world.providers);
    const identity = { serviceAccount: "aws-node", roleArn: ROLE };
    const separate = EKS.PodIdentityAssociation("Cni", {
      ...identity,
      clusterName: "demo",
      namespace: "kube-system",
    });
    const associations = async () => {
      const path = "/clusters/demo/pod-identity-associations";
      type Listed = { associations: { ownerArn?: string }[] };
      return (await eks<Listed>(world.cloud, "GET", path)).associations;
    };
    await world.deploy(Effect.all([addon(), separate]));
    const before = await associations();
    assert.equal(before.length, 1);

    const moved = addon({ podIdentityAssociations: [identity] });
    world.takeWrites();
    const planning = world.within(moved, (stack) => Plan.make(stack));
    await assert.rejects(planning, /kube-system\/aws-node has the association/);
    await assert.rejects(world.deploy(moved), /remove that in an earlier apply/);
    assert.deepEqual(world.takeWrites(), []);
    assert.deepEqual(await associations(), before);

    await world.deploy(addon());
    await world.deploy(moved);
    assert.match((await associations())[0]?.ownerArn ?? "", /addon\/demo\/vpc-cni/);
  });
});
