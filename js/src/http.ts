// One attempt at one request. It follows no redirect and retries nothing: the component decides.

import http from "node:http";
import https from "node:https";
import { isIP } from "node:net";
import { checkServerIdentity } from "node:tls";

import { HttpsProxyAgent } from "https-proxy-agent";
import { getProxyForUrl } from "proxy-from-env";

import type { Reply, wit } from "./component.js";
import { messageOf } from "./error.js";
import { failed } from "./messages.js";

const POOL = { keepAlive: true, maxSockets: 50 };
const PATIENCE_MS = 60_000;
const LARGEST_REPLY = 16 << 20;
/** Errors that can only come before the first byte has left. */
const UNSENT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN)$|CERT|UNABLE_TO_VERIFY/;

export interface Route {
  origin: URL;
  /** The path and query, to be sent exactly as they are. */
  target: string;
}

/** How to reach a server, and whom to trust. */
export interface HttpOptions {
  /** The certificates to trust in place of Node's, in PEM. */
  ca?: string;
  /** The client's certificate and key, in PEM. */
  identity?: { cert: string; key: string };
  /** The name that the server's certificate must have. Default: that of the origin. */
  serverName?: string;
  /** Accepts any certificate. */
  insecure?: boolean;
  /** The URL of the proxy. Default: the environment's, for HTTPS only. */
  proxy?: string;
}

async function receive(incoming: http.IncomingMessage): Promise<wit.Response> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of incoming as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > LARGEST_REPLY) throw new Error("the reply is larger than 16 MiB");
    chunks.push(chunk);
  }
  const headers = Object.entries(incoming.headers).map(([name, value]): wit.Header => [
    name,
    String(value),
  ]);
  return { status: incoming.statusCode ?? 0, headers, body: Buffer.concat(chunks) };
}

export class Http {
  readonly #options: HttpOptions;
  readonly #plain = new http.Agent(POOL);
  /** By the proxy's URL, which is empty for a direct connection. */
  readonly #agents = new Map<string, http.Agent>();

  constructor(options: HttpOptions) {
    this.#options = options;
  }

  agentFor(origin: URL): http.Agent {
    const proxy = this.#proxyFor(origin);
    if (!proxy && origin.protocol === "http:") return this.#plain;
    const options = { ...POOL, ca: this.#options.ca };
    const agent =
      this.#agents.get(proxy) ??
      (proxy ? new HttpsProxyAgent(proxy, options) : new https.Agent(options));
    this.#agents.set(proxy, agent);
    return agent;
  }

  #proxyFor(origin: URL): string {
    return this.#options.proxy ?? (origin.protocol === "http:" ? "" : getProxyForUrl(origin.href));
  }

  #tlsFor(origin: URL): https.RequestOptions {
    const { ca, identity, serverName, insecure } = this.#options;
    const name = serverName ?? origin.hostname.replace(/^\[|\]$/g, "");
    const tls: https.RequestOptions = { ca, ...identity };
    if (insecure) tls.rejectUnauthorized = false;
    if (!isIP(name)) {
      tls.servername = name;
    } else if (serverName !== undefined || this.#proxyFor(origin)) {
      // TLS cannot announce an address, so Node would check the name of whatever it connected to.
      tls.checkServerIdentity = (_, certificate) => checkServerIdentity(name, certificate);
    }
    return tls;
  }

  async send(
    { method, body }: wit.Request,
    { origin, target }: Route,
    headers: Record<string, string>,
    signal: AbortSignal,
  ): Promise<Reply> {
    signal.throwIfAborted();
    let timer: NodeJS.Timeout | undefined;
    try {
      const response = await new Promise<wit.Response>((resolve, reject) => {
        const outgoing = (origin.protocol === "http:" ? http : https).request(origin, {
          method,
          path: target,
          headers: {
            ...headers,
            ...(body.length > 0 && { "content-length": body.length }),
            "user-agent": "ekstep-js",
          },
          agent: this.agentFor(origin),
          ...this.#tlsFor(origin),
          signal,
        });
        timer = setTimeout(() => {
          reject(new Error("no reply came in 60 s"));
          outgoing.destroy();
        }, PATIENCE_MS);
        outgoing.on("error", reject);
        outgoing.on("response", (incoming) => void receive(incoming).then(resolve, reject));
        outgoing.end(body);
      });
      return { tag: "ok", val: response };
    } catch (error) {
      const tag = UNSENT.test((error as NodeJS.ErrnoException).code ?? "")
        ? "not-sent"
        : "no-reply";
      return failed(tag, `${origin.origin}: ${messageOf(error)}`);
    } finally {
      clearTimeout(timer);
    }
  }
}
