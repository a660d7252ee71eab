// A real kube-apiserver and etcd on loopback, and a client that shares no code with the driver.

import assert from "node:assert/strict";
import { execFile, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import https from "node:https";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

import { eks, relay, server, tool, writeKubeconfig, type Scope } from "./support.js";

const { path: PROGRAM, skip } = tool("kubernetes/bin/kube-apiserver");
export { skip };
export const ADMIN_TOKEN = "dummy-token-of-the-administrator";
const NEW_KEY = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
const MOST_STARTUP_MS = 180_000;

// The system hands out no port this low by itself, so no other socket takes one before its server
// has started. The Rust tests have the ports from 20,000 on.
let nextPort = 10_000 + (process.pid % 100) * 100;

async function freePort(): Promise<number> {
  const port = nextPort++;
  const listener = createServer().listen(port, "127.0.0.1");
  try {
    await once(listener, "listening");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EADDRINUSE") return freePort();
    throw error;
  }
  await once(listener.close(), "close");
  return port;
}

/** The client's certificate is its own authority. */
async function makeKeys(cwd: string): Promise<void> {
  const lines = [
    "ecparam -name prime256v1 -genkey -noout -out sa.key",
    `req -x509 ${NEW_KEY} -keyout client.key -out client.crt -subj /O=system:masters/CN=me`,
    `req -x509 ${NEW_KEY} -keyout server.key -out server.crt -subj /CN=server ` +
      "-addext subjectAltName=IP:127.0.0.1,DNS:kubernetes",
  ];
  await Promise.all(lines.map((line) => promisify(execFile)("openssl", line.split(" "), { cwd })));
}

/** Plays IAM, and lets in any EKS token. Returns its URL. */
async function eksWebhook(t: Scope, tokens: string[]): Promise<string> {
  const { url } = await server(t, (response, { body }) => {
    const review = JSON.parse(body) as { spec: { token: string } };
    tokens.push(review.spec.token);
    const authenticated = review.spec.token.startsWith("k8s-aws-v1.");
    const status = { authenticated, user: { username: "me", groups: ["system:masters"] } };
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ ...review, status }));
  });
  return url;
}

export class ApiServer {
  /** It holds `server.crt`, `client.crt` and `client.key`. */
  readonly folder = mkdtempSync(join(tmpdir(), "ekstep-js-"));
  /** It has the context `test`. */
  readonly kubeconfig = `${this.folder}/kubeconfig`;
  readonly url: string;
  /** The tokens other than the administrator's that the server has been shown. */
  readonly tokens: string[] = [];

  private constructor(readonly port: number) {
    this.url = `https://127.0.0.1:${port}`;
  }

  static async start(t: Scope): Promise<ApiServer> {
    const [client, peer, secure] = await Promise.all([freePort(), freePort(), freePort()]);
    const it = new ApiServer(secure);
    const children: ChildProcess[] = [];
    t.after(() => {
      for (const child of children) child.kill("SIGKILL");
      rmSync(it.folder, { recursive: true, maxRetries: 5 });
    });
    await makeKeys(it.folder);
    writeFileSync(`${it.folder}/tokens.csv`, `${ADMIN_TOKEN},admin,1,system:masters\n`);
    const webhook = { server: await eksWebhook(t, it.tokens) };
    writeKubeconfig(`${it.folder}/webhook.json`, { test: [webhook, {}] });
    writeKubeconfig(it.kubeconfig, { test: [it.cluster, { token: ADMIN_TOKEN }] });

    const [etcd, peers] = [`http://127.0.0.1:${client}`, `http://127.0.0.1:${peer}`];
    const lines = [
      `etcd --data-dir etcd --unsafe-no-fsync --listen-client-urls ${etcd}
        --advertise-client-urls ${etcd} --listen-peer-urls ${peers}
        --initial-advertise-peer-urls ${peers} --initial-cluster default=${peers}`,
      `kube-apiserver --etcd-servers=${etcd} --bind-address=127.0.0.1 --secure-port=${secure}
        --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --authorization-mode=RBAC
        --tls-cert-file=server.crt --tls-private-key-file=server.key --client-ca-file=client.crt
        --token-auth-file=tokens.csv --authentication-token-webhook-config-file=webhook.json
        --authentication-token-webhook-version=v1 --service-account-issuer=${it.url}
        --service-account-key-file=sa.key --service-account-signing-key-file=sa.key
        --service-cluster-ip-range=10.96.0.0/16 --disable-admission-plugins=ServiceAccount`,
    ];
    for (const [name = "", ...args] of lines.map((line) => line.split(/\s+/))) {
      children.push(spawn(join(dirname(PROGRAM), name), args, { cwd: it.folder, stdio: "ignore" }));
    }
    const deadline = Date.now() + MOST_STARTUP_MS;
    while (!(await it.#isReady())) {
      const isRunning = children.every(({ exitCode }) => exitCode === null);
      assert.ok(isRunning && Date.now() < deadline, "the API server did not start");
      await sleep(200);
    }
    return it;
  }

  /** Its entry in a kubeconfig that is in `folder`. */
  get cluster(): object {
    return { server: this.url, "certificate-authority": "server.crt" };
  }

  base64Of(file: string): string {
    return readFileSync(`${this.folder}/${file}`, "base64");
  }

  /** The object at a path, if there is one. */
  async get<T = object>(path: string): Promise<T | undefined> {
    const { status, body } = await this.#send("GET", path);
    if (status === 404) return undefined;
    assert.equal(status, 200, body);
    return JSON.parse(body) as T;
  }

  async create(path: string, object: object): Promise<void> {
    const { status, body } = await this.#send("POST", path, object);
    assert.equal(status, 201, body);
  }

  /** Returns the URL of a simulator's EKS in which the cluster `demo` is this server. */
  async asClusterOf(t: Scope, simulator: string): Promise<string> {
    const certificateAuthority = { data: this.base64Of("server.crt") };
    const front = await server(t, async (response, request) => {
      if (request.url !== "/clusters/demo") return relay(simulator, response, request);
      const { cluster } = await eks<{ cluster: object }>(simulator, "GET", request.url);
      const moved = { ...cluster, endpoint: this.url, certificateAuthority };
      response.end(JSON.stringify({ cluster: moved }));
    });
    return front.url;
  }

  /** Gives a node group one node, with one pod on it. Returns the paths of the two. */
  async populate(group: string): Promise<{ node: string; pod: string }> {
    const labels = { "eks.amazonaws.com/nodegroup": group };
    await this.create("/api/v1/nodes", { metadata: { name: group, labels } });
    const owner = { apiVersion: "apps/v1", kind: "ReplicaSet", name: "web", uid: "1" };
    const containers = [{ name: "web", image: "web" }];
    await this.create("/api/v1/namespaces/default/pods", {
      metadata: { name: group, ownerReferences: [{ ...owner, controller: true }] },
      // No kubelet runs, so only a pod without a grace period ever goes.
      spec: { nodeName: group, terminationGracePeriodSeconds: 0, containers },
    });
    return { node: `/api/v1/nodes/${group}`, pod: `/api/v1/namespaces/default/pods/${group}` };
  }

  async #isReady(): Promise<boolean> {
    for (const path of ["/readyz", "/api/v1/namespaces/default/services/kubernetes"]) {
      const reply = await this.#send("GET", path).catch(() => undefined);
      if (reply?.status !== 200) return false;
    }
    return true;
  }

  async #send(method: string, path: string, object?: object) {
    const ca = readFileSync(`${this.folder}/server.crt`);
    const headers = { authorization: `Bearer ${ADMIN_TOKEN}`, "content-type": "application/json" };
    const outgoing = https.request(this.url + path, { method, ca, headers });
    outgoing.end(object && JSON.stringify(object));
    const [response] = (await once(outgoing, "response")) as [IncomingMessage];
    return { status: response.statusCode, body: await text(response) };
  }
}
