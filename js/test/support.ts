// Servers on loopback, each of which ends with the test that started it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import http from "node:http";
import { connect, type AddressInfo, type Server } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const EKSTEP = process.env.EKSTEP ?? assert.fail("run the tests with js/run");
export const TSC = [
  `${ROOT}/js/node_modules/.bin/tsc`,
  "--strict",
  "--module",
  "nodenext",
] as const;
export const DUMMY = { accessKeyId: "dummy", secretAccessKey: "dummy" };
export const ROLE = "arn:aws:iam::123456789012:role/node";
export const TIME_SCALE = 300;
/** On a fast clock, an ordinary budget could run out while the machine is busy elsewhere. */
export const AMPLE_MS = 24 * 3_600_000;

// No test may see the configuration of whoever runs it.
process.env.AWS_CONFIG_FILE = process.env.AWS_SHARED_CREDENTIALS_FILE = "/dev/null";
process.env.KUBECONFIG = "/dev/null";

export interface Scope {
  after(cleanUp: () => void): void;
}

export function scratch(t: Scope): string {
  const folder = mkdtempSync(join(tmpdir(), "ekstep-js-"));
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** The path of a test server. If it is missing, its tests are skipped loudly, and fail in CI. */
export function tool(path: string): { path: string; skip: string | false } {
  const found = { path: `${ROOT}/target/tools/${path}`, skip: false as const };
  if (existsSync(found.path)) return found;
  assert.ok(!process.env.CI, `${path} is not installed`);
  console.error(`\n*** SKIPPED: ${path} is not installed ***\n`);
  return { ...found, skip: `${path} is not installed` };
}

/** Writes a kubeconfig with a context for each pair of a cluster and a user. Returns its path. */
export function writeKubeconfig(path: string, contexts: Record<string, [object, object]>): string {
  const all = Object.entries(contexts);
  const config = {
    "current-context": all[0]?.[0],
    clusters: all.map(([name, [cluster]]) => ({ name, cluster })),
    users: all.map(([name, [, user]]) => ({ name, user })),
    contexts: all.map(([name]) => ({ name, context: { cluster: name, user: name } })),
  };
  writeFileSync(path, JSON.stringify(config));
  return path;
}

/** The settings of a user whose exec plugin is this JavaScript. */
export function plugin(source: string, settings: object = {}): object {
  const apiVersion = "client.authentication.k8s.io/v1";
  return { exec: { apiVersion, command: process.execPath, args: ["-e", source], ...settings } };
}

/** The TypeScript examples of a page of the manual. */
export function examples(page: string): string[] {
  const manual = readFileSync(`${ROOT}/docs/${page}`, "utf8");
  return [...manual.matchAll(/^```ts\n(.*?)^```/gms)].map(([, code]) => code ?? "");
}

const original = process.env;

/** Changes the environment until the test ends. `undefined` unsets a variable. */
export function setEnv(t: Scope, changes: Record<string, string | undefined>): void {
  const changed = Object.entries({ ...process.env, ...changes });
  process.env = Object.fromEntries(changed.filter(([, value]) => value !== undefined));
  t.after(() => (process.env = original));
}

/** Returns the URL of a new `ekstep sim`. */
export async function simulator(t: Scope): Promise<string> {
  const args = ["sim", "--listen", "127.0.0.1:0", "--time-scale", String(TIME_SCALE)];
  const child = spawn(EKSTEP, args, { stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => child.kill());
  for await (const line of createInterface(child.stdout)) return line;
  throw new Error("the simulator did not start");
}

/** Calls the simulator's EKS behind the back of the code under test. */
export async function eks<T>(url: string, method: string, path: string, body?: object): Promise<T> {
  const authorization =
    "AWS4-HMAC-SHA256 Credential=dummy/20250101/us-east-1/eks/aws4_request, SignedHeaders=host, Signature=0";
  const headers = { authorization, "content-type": "application/json" };
  const response = await fetch(url + path, { method, headers, body: body && JSON.stringify(body) });
  const reply = await response.text();
  assert.ok(response.ok, `${method} ${path}: ${reply}`);
  return JSON.parse(reply || "{}") as T;
}

export async function listen(
  t: Scope,
  server: Server & { closeAllConnections(): void },
): Promise<number> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    server.closeAllConnections();
    server.close();
  });
  return (server.address() as AddressInfo).port;
}

export interface Seen {
  method: string;
  url: string;
  headers: http.IncomingHttpHeaders;
  body: string;
}

/** A server that keeps every request, and lets `answer` deal with it. */
export async function server(
  t: Scope,
  answer: (response: http.ServerResponse, request: Seen) => unknown,
): Promise<{ url: string; seen: Seen[] }> {
  const seen: Seen[] = [];
  const listener = http.createServer((request, response) => {
    const { method = "", url = "", headers } = request;
    void text(request).then((body) => {
      seen.push({ method, url, headers, body });
      answer(response, { method, url, headers, body });
    });
  });
  return { url: `http://127.0.0.1:${await listen(t, listener)}`, seen };
}

/** A proxy that leads every tunnel to one port of loopback, and keeps the names asked for. */
export async function tunnelTo(t: Scope, port: number): Promise<{ url: string; asked: unknown[] }> {
  const asked: unknown[] = [];
  const proxy = http.createServer().on("connect", (request, client) => {
    asked.push(request.url);
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    const upstream = connect(port, "127.0.0.1");
    const close = () => [client.destroy(), upstream.destroy()];
    client.on("error", close).pipe(upstream).on("error", close).pipe(client);
    t.after(close);
  });
  return { url: `http://127.0.0.1:${await listen(t, proxy)}`, asked };
}

/** Passes a request on to `origin`. */
export function relay(
  origin: string,
  response: http.ServerResponse,
  { url, body, ...rest }: Seen,
): http.ClientRequest {
  const outgoing = http.request(origin + url, rest, (reply) => {
    reply.pipe(response.writeHead(reply.statusCode ?? 502, reply.headers));
  });
  outgoing.on("error", () => response.destroy());
  return outgoing.end(body);
}
