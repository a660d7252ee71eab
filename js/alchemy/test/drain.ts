// Deploys and destroys a node group that has `drain`. Usage: drain.ts GROUP KUBECONFIG

import assert from "node:assert/strict";

import { holdings } from "./cloud.js";
import { group } from "./stacks.js";
import { World } from "./world.js";

const [nodegroupName, kubeconfig] = process.argv.slice(2);
process.env.KUBECONFIG = kubeconfig;

const cleanUps: (() => void)[] = [];
try {
  const world = (await World.start({ after: (cleanUp) => cleanUps.push(cleanUp) })).useEkstep();
  await world.deploy(group({ nodegroupName }));
  // A delete goes by the stored props, so a deploy that only adds `drain` must store it.
  await world.deploy(group({ nodegroupName, drain: { cluster: { context: "test" } } }));
  await world.destroy();
  assert.deepEqual(await holdings(world), []);
} finally {
  for (const cleanUp of cleanUps) cleanUp();
}
