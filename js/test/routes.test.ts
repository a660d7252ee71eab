// Which requests may go to a Kubernetes cluster. Nothing here is sent.

import assert from "node:assert/strict";
import { test } from "node:test";

import type { Verb, wit } from "../src/component.js";
import { admit } from "../src/kubernetes/route.js";

const SECRET = "/api/v1/namespaces/a/secrets/b";
const EVICTION = "/api/v1/namespaces/a/pods/b/eviction";
const APPLY: wit.Header[] = [["content-type", "application/apply-patch+yaml"]];

function purpose(line: string, verb: Verb = "reconcile", headers = APPLY): string {
  const [method = "", path = ""] = line.split(" ");
  const [service, body] = ["kubernetes", new Uint8Array()];
  const { action, resource } = admit(verb, {
    service,
    method,
    path,
    headers,
    body,
    sensitive: false,
  });
  return `${action} ${resource ?? "-"}`;
}

test("objects, lists, discovery and evictions pass", () => {
  const expected = {
    "GET /api/v1": "Get -",
    "GET /apis/apps": "Get -",
    "GET /apis/apps/v1": "Get -",
    "GET /.well-known/openid-configuration": "Get -",
    "GET /api/v1/namespaces/kube-system": "Get namespaces",
    "GET /api/v1/nodes?labelSelector=a%3Db&limit=100&continue=c": "Get nodes",
    "GET /apis/rbac.authorization.k8s.io/v1/clusterroles/system%3Anode": "Get clusterroles",
    [`PATCH ${SECRET}?fieldManager=ekstep&force=true`]: "Patch secrets",
    [`DELETE ${SECRET}`]: "Delete secrets",
    [`POST ${EVICTION}`]: "Evict pods",
  };
  for (const [line, it] of Object.entries(expected)) assert.equal(purpose(line), it, line);
});

test("subresources, watches, escapes and writes to a whole collection are refused", () => {
  const lines = [
    "GET /",
    "GET /apis",
    "GET /apis/",
    "GET /apis/app%73",
    "GET /logs/kubelet.log",
    "GET /api/v1/namespaces/a/pods/b/exec",
    "GET /api/v1/nodes/a/proxy",
    "GET /api/v1/namespaces/a/status",
    "GET /api/v1/watch/secrets",
    "GET /api/v1/secrets?watch=true",
    "GET /api/v1/namespaces/a/%73ecrets/b",
    "GET /api/v1/namespaces/a/pods/b%2Flog",
    `GET ${SECRET}/`,
    `GET ${EVICTION}`,
    `PUT ${SECRET}`,
    "POST /api/v1/namespaces/a/secrets",
    "POST /api/v1/namespaces/a/pods/b%2F/eviction",
    "PATCH /apis/apps",
    "DELETE /api/v1/namespaces/a/secrets",
  ];
  for (const line of lines) assert.throws(() => purpose(line), /is no action/, line);
  assert.throws(() => purpose("GET /api/v1/nodes/.."), /its path/);
});

test("a request has no header but one content type", () => {
  for (const headers of [[["accept", "application/yaml"]] as wit.Header[], [...APPLY, ...APPLY]]) {
    assert.throws(() => purpose(`GET ${SECRET}`, "read", headers), /may not set the header/);
  }
});

test("an operation that only reads may make a dry run, but no write", () => {
  for (const verb of ["read", "preflight", "list"] as const) {
    assert.equal(purpose(`PATCH ${SECRET}?force=true&dryRun=All`, verb), "DryRun secrets");
    for (const line of [`PATCH ${SECRET}`, `DELETE ${SECRET}`, `POST ${EVICTION}`]) {
      assert.throws(() => purpose(line, verb), /writes, and this operation may only read/);
    }
  }
  const merge: wit.Header[] = [["Content-Type", "application/merge-patch+json"]];
  assert.equal(purpose(`PATCH ${SECRET}?dryRun=All`, "read", merge), "DryRun secrets");
});

test("any other use of dryRun is refused, even where writing is allowed", () => {
  const queries = ["dryRun", "dryRun=", "dryRun=all", "dryRun=%41ll", "dry%52un=All", "dryrun=All"];
  const lines = [
    ...[...queries, "dryRun=All&dryRun=All"].map((query) => `PATCH ${SECRET}?${query}`),
    ...["GET", "DELETE"].map((method) => `${method} ${SECRET}?dryRun=All`),
    `POST ${EVICTION}?dryRun=All`,
    "PATCH /api/v1/namespaces/a/secrets?dryRun=All",
  ];
  for (const line of lines) assert.throws(() => purpose(line), /is no action/, line);
  for (const headers of [[], [["content-type", "application/json-patch+json"]] as wit.Header[]]) {
    assert.throws(() => purpose(`PATCH ${SECRET}?dryRun=All`, "reconcile", headers), /no action/);
  }
});
