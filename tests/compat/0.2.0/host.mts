// A program against all that the npm package `ekstep` 0.2.0 adds to its main entry point.
// Usage: host.mjs URL, where URL is that of `ekstep sim --time-scale 300`.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import {
  check,
  createJournal,
  Host,
  newInstanceId,
  replay,
  type Facts,
  type Grants,
  type HostOptions,
  type Journal,
  type ReplayOptions,
  type Subject,
} from "ekstep";

const [endpoint = ""] = process.argv.slice(2);
const credentials = { accessKeyId: "dummy", secretAccessKey: "dummy" };
const journal: Journal = createJournal("role.jsonl");
const settings: HostOptions = {
  endpoint,
  region: "us-east-1",
  credentials,
  timeScale: 300,
  kubeconfig: "no-such-kubeconfig",
  salt: "salt",
  record: journal,
};

const kind = "AWS.IAM.Role";
const subject: Subject<typeof kind> = {
  kind,
  stack: "shop",
  stage: "dev",
  id: "Nodes",
  instanceId: newInstanceId(),
};
const input = { props: check(kind, { preset: "node" }), options: { timeoutMs: 80_000_000 } };

const grants: Grants = { allow: ["*"], clusters: ["*"], namespaces: [], kinds: [], iam: ["/"] };
const iamBoundary = "arn:aws:iam::123456789012:policy/team";
const bounded = new Host({ ...settings, grants: { ...grants, iamBoundary } });
await assert.rejects(bounded.reconcile(subject, input), { code: "refused" });

const host = new Host({ ...settings, grants });
const attributes = await host.reconcile(subject, input);
const reading = await host.read(subject, { ...input, attributes });
const facts: Facts | undefined = reading.state === "absent" ? undefined : reading.facts;
assert.equal(facts?.claim, "ours");
journal.close();

const options: ReplayOptions = { requestsOnly: true };
assert.equal(replay(readFileSync("role.jsonl"), options).divergence, null);
