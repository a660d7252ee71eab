// What the host makes of a result that it does not understand, and of a failure.

import assert from "node:assert/strict";
import { test } from "node:test";

import { EkstepError, Host, manifest, newInstanceId } from "ekstep";

import { asAttributes, asDiff, asReading } from "../src/results.js";
import { DUMMY, ROLE, simulator, TIME_SCALE } from "./support.js";

const refused = (message: RegExp) => ({ code: "bad-component", message });

test("a diff without a known action is an error, and never reads as no change", () => {
  assert.equal(asDiff({ action: "noop" }).action, "noop");
  assert.throws(() => asDiff({}), refused(/`action` is missing/));
  assert.throws(() => asDiff({ action: "recreate" }), refused(/`action` is "recreate"/));
  assert.throws(() => asDiff({ action: "toString" }), refused(/`action`/));
  assert.throws(() => asDiff(null), refused(/the diff is null/));
});

test("a reading needs a known state, and unless it is absent its attributes and facts", () => {
  const facts = { claim: "ours", health: "healthy" };
  const reading = { state: "owned", attributes: {}, facts };
  assert.equal(asReading(reading).state, "owned");
  assert.equal(asReading({ state: "absent" }).state, "absent");
  const faults: [object, RegExp][] = [
    [{ state: undefined }, /`state` is missing/],
    [{ state: "shared" }, /`state` is "shared"/],
    [{ attributes: null }, /`attributes` is null/],
    [{ facts: undefined }, /`facts` is missing/],
    [{ facts: { ...facts, claim: "lent" } }, /`facts.claim` is "lent"/],
    [{ facts: { claim: "ours" } }, /`facts.health` is missing/],
  ];
  for (const [fault, message] of faults) {
    assert.throws(() => asReading({ ...reading, ...fault }), refused(message));
  }
  assert.throws(() => asAttributes([]), refused(/`attributes` is \[\]/));
});

test("a failure tells whether running again can help", async (t) => {
  const endpoint = await simulator(t);
  const host = new Host({
    endpoint,
    region: "us-east-1",
    credentials: DUMMY,
    timeScale: TIME_SCALE,
  });
  const kind = "AWS.EKS.Nodegroup";
  const instanceId = newInstanceId();
  const subject = { kind, stack: "shop", stage: "dev", id: "G", instanceId } as const;
  const props = { clusterName: "demo", nodeRole: ROLE, subnets: ["subnet-0a"] };
  await assert.rejects(host.reconcile(subject, { props: { ...props, nodeRole: "node" } }), {
    code: "invalid-props",
    transient: false,
  });
  await assert.rejects(host.reconcile(subject, { props, options: { timeoutMs: 1 } }), {
    code: "timed-out",
    transient: true,
  });
  for (const [code, { transient }] of Object.entries(manifest().failures ?? assert.fail())) {
    assert.equal(new EkstepError(code, "").transient, transient, code);
  }
  assert.equal(new EkstepError("of-a-later-release", "").transient, false);
});
