// A program against all that the npm package `ekstep` 0.1.0 exports from its main entry point.
// Usage: host.mjs URL JOURNAL, where URL is that of `ekstep sim --time-scale 300`.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import {
  check,
  diff,
  EkstepError,
  Host,
  manifest,
  newInstanceId,
  replay,
  unknown,
  type Attributes,
  type CallOptions,
  type Credentials,
  type Diff,
  type Divergence,
  type HostOptions,
  type Input,
  type Kind,
  type Manifest,
  type Note,
  type Options,
  type Planned,
  type Props,
  type Reading,
  type Replay,
  type Subject,
} from "ekstep";

const [endpoint = "", journal = ""] = process.argv.slice(2);
const kind = "AWS.EKS.Nodegroup" satisfies Kind;
type K = typeof kind;

const described: Manifest = manifest();
const about: {
  props: Record<string, unknown>;
  attributes: Record<string, unknown>;
  stables: string[];
  replaceOn: string[];
  timeoutMs: number;
  actions: { read: string[]; write: string[]; list: string[] };
} = described.kinds[kind];
assert.ok(about.replaceOn.includes("/diskSize") && about.timeoutMs > 0);
assert.ok(about.actions.write.includes("eks:CreateNodegroup"));
assert.match(described.name.concat(" ", described.version), /^ekstep \d/);

const subject: Subject<K> = {
  kind,
  stack: "shop",
  stage: "dev",
  id: "Workers",
  instanceId: newInstanceId(),
};
const anySubject: Subject = subject;
assert.match(anySubject.instanceId, /^[0-9a-f]{32}$/);
const props: Props<K> = check(kind, {
  clusterName: "demo",
  nodeRole: "arn:aws:iam::123456789012:role/node",
  subnets: ["subnet-0a", "subnet-0b"],
  capacityType: "SPOT",
  scalingConfig: { minSize: 1, maxSize: 3 },
  labels: { team: "shop" },
});
const planned: Planned<Props<K>> = check(kind, { ...props, nodeRole: unknown });
assert.deepEqual(planned.nodeRole, { $unknown: true });

// The props of the other families have types too.
check("AWS.EC2.Network", { zoneCount: 2, natGateways: "single" });
check("AWS.ELB.LoadBalancer", { subnets: ["subnet-0a"], listeners: [{ port: 1, protocol: "TCP" }] });
check("Kubernetes.Service", { cluster: { context: "a" }, name: "web", port: { port: 80 } });

try {
  // @ts-expect-error -- A misspelt prop does not compile.
  check(kind, { ...props, diskSise: 50 });
  assert.fail("a misspelt prop was accepted");
} catch (error) {
  assert.ok(error instanceof EkstepError && error instanceof Error);
  const code: string = error.code;
  const problems: { path: string; message: string }[] | undefined = error.details.problems;
  assert.deepEqual([error.name, code], ["EkstepError", "invalid-props"]);
  assert.equal(problems?.[0]?.path, "/diskSise");
}
const own = new EkstepError("my-own-code", "it broke", { hint: "mend it", attributes: 1, more: 2 });
const hint: string | undefined = own.details.hint;
assert.deepEqual([hint, own.details.attributes, own.details["more"]], ["mend it", 1, 2]);
assert.deepEqual(new EkstepError("sandbox", "it broke").details, {});

const keys: Credentials = { accessKeyId: "dummy", secretAccessKey: "dummy", sessionToken: "dummy" };
const settings: HostOptions = { endpoint, region: "us-east-1", credentials: keys, timeScale: 300 };
const host = new Host(settings);
assert.ok(new Host() instanceof Host);

const options: Options = {
  tagPrefix: "ekstep",
  ignoreTags: ["team:"],
  adopt: false,
  timeoutMs: 80_000_000,
  queueTimeoutMs: 80_000_000,
  discover: false,
  interrupted: false,
  creating: false,
  deleteFirst: false,
};
const notes: { level: "progress" | "warning"; text: string }[] = [];
const call: CallOptions = {
  signal: new AbortController().signal,
  onNote: (note: Note) => notes.push(note),
};

const absent: Reading<K> = await host.read(subject, { props: planned });
assert.deepEqual([absent.state, absent.attributes], ["absent", undefined]);
const nothing: void = await host.preflight(subject, { props, options }, call);
assert.equal(nothing, undefined);
const attributes: Attributes<K> = await host.reconcile(subject, { props, options }, call);
const name: string = attributes.nodegroupName;
assert.ok(attributes.status === "ACTIVE" && notes.some((note) => note.text.includes(name)));

const input: Input<K> = { props, olds: props, attributes, options };
const reading = await host.read(subject, input, call);
const resolved: Record<string, unknown> | undefined = reading.resolved;
assert.deepEqual(resolved ?? {}, {});
if (reading.state === "absent") throw new Error("it is absent");
const found: {
  state: "owned" | "unowned";
  attributes: Attributes<K>;
  address?: string;
  owner?: string;
} = reading;
assert.deepEqual([found.state, found.address], ["owned", `demo/${name}`]);

const bigger: Input<K, Planned<Props<K>>> = { ...input, props: { ...props, diskSize: 50 } };
const compared: Diff<K> = diff(subject, bigger);
const plain: {
  action: "create" | "noop" | "update" | "may-replace" | "replace";
  changes: {
    path: string;
    from: unknown;
    to: unknown;
    action: "update" | "may-replace" | "replace";
  }[];
  attributes: Partial<Attributes<K>>;
  sameName: boolean;
  broken: boolean;
  leaving: boolean;
  disruption: string[];
  warnings: string[];
  removal: string | null;
} = compared;
assert.deepEqual(plain.changes, [{ path: "/diskSize", from: 20, to: 50, action: "replace" }]);
assert.deepEqual([plain.sameName, plain.broken, plain.leaving], [false, false, false]);
assert.ok(Array.isArray(plain.disruption) && Array.isArray(plain.warnings) && plain.removal);
const successor = { ...subject, instanceId: newInstanceId() };
assert.equal(diff(successor, { props, replaces: { props, attributes } }).action, "create");

// A program's own tests may make results of their own.
const madeUp: [Diff<K>, Reading<K>, Reading<K>] = [plain, found, { state: "absent" }];
assert.equal(madeUp[0].action, "replace");

const asking = new Host({ ...settings, credentials: () => Promise.resolve(keys) });
const listed: Attributes<K>[] = await asking.list(kind, { options: { cluster: "demo" } }, call);
assert.equal(listed[0]?.nodegroupName, name);
const stopped = host.delete(subject, input, { signal: AbortSignal.abort(new Error("stop")) });
await assert.rejects(stopped, { message: "stop" });
await host.delete(subject, input, call);
assert.deepEqual(await host.list(kind), []);

const replayed: Replay = replay(readFileSync(journal));
const summary: { recordedWith: string; steps: number; cut: boolean } = replayed;
assert.ok(summary.recordedWith.startsWith("sha256:") && summary.steps > 5 && !summary.cut);
assert.equal(replayed.divergence, null);
const edited = readFileSync(journal, "utf8").replaceAll('"POST"', '"PUT"');
const divergence: Divergence | null = replay(edited).divergence;
const place: { line: number; call: string; step: number } = divergence ?? assert.fail("the same");
assert.match(`${place.line} ${place.call} ${place.step}`, /^\d+ reconcile \w+ \d+$/);
assert.deepEqual(divergence?.differences, [
  { field: "http[0].method", recorded: "PUT", replayed: "POST" },
]);
