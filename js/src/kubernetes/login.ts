// From a kubeconfig's cluster and user to a client that is let in. No error quotes a setting that
// could hold a credential, as a URL can.

import { createSecureContext } from "node:tls";

import { messageOf } from "../error.js";
import { Http, type HttpOptions } from "../http.js";
import { textOf } from "../json.js";
import { contentOf, type Context, type Entry } from "./config.js";
import type { Granted } from "./plugin.js";

/** How soon the files, or an EKS cluster's endpoint, are looked at again. */
const LIFE_MS = 10 * 60_000;
/** A credential is renewed this early, so that it does not expire on its way. */
const MARGIN_MS = 10_000;
/** Ignoring one of these would send the requests as somebody else. */
const UNSUPPORTED = ["auth-provider", "username", "as", "as-uid", "as-groups"];

export interface Login {
  origin: URL;
  /** What comes before each path, for a server behind a gateway. */
  basePath: string;
  http: Http;
  token: string | undefined;
  renewAtMs: number;
}

function urlOf({ settings }: Entry, key: string): URL | undefined {
  const text = textOf(settings[key]);
  if (text === undefined) return undefined;
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return new URL(text);
  throw new Error(`\`${key}\` is no URL that starts with http:// or https://`);
}

async function authorityOf(cluster: Entry): Promise<string | undefined> {
  const pem = await contentOf(cluster, "certificate-authority");
  if (pem === undefined || pem.includes("BEGIN CERTIFICATE")) return pem;
  throw new Error("`certificate-authority` holds no PEM certificate");
}

async function identityOf(user: Entry, granted: Granted): Promise<HttpOptions["identity"]> {
  const cert = granted.cert ?? (await contentOf(user, "client-certificate"));
  const key = granted.key ?? (await contentOf(user, "client-key"));
  if (cert === undefined && key === undefined) return undefined;
  if (!cert || !key) throw new Error("a client certificate and its key must be given together");
  try {
    // A bad pair would otherwise fail each request, like a fault that a retry could cure.
    createSecureContext({ cert, key });
  } catch (error) {
    throw new Error(`the client certificate cannot be used: ${messageOf(error)}`, { cause: error });
  }
  return { cert, key };
}

async function tokenOf(user: Entry, granted: Granted): Promise<string | undefined> {
  const found =
    granted.token ?? textOf(user.settings.token) ?? (await contentOf(user, "tokenFile"));
  const token = textOf(found?.trim());
  if (token === undefined || /^[ -~]+$/.test(token)) return token;
  throw new Error("the token has characters that a header cannot hold");
}

/** `granted` takes precedence over the user's own settings. */
export async function logIn({ cluster, user }: Context, granted: Granted): Promise<Login> {
  const unsupported = UNSUPPORTED.find((key) => Boolean(user.settings[key]));
  if (unsupported) throw new Error(`the kubeconfig setting \`${unsupported}\` is not supported`);
  const server = urlOf(cluster, "server");
  if (!server) throw new Error("the cluster has no server");
  const http = new Http({
    ca: await authorityOf(cluster),
    identity: await identityOf(user, granted),
    serverName: textOf(cluster.settings["tls-server-name"]),
    insecure: cluster.settings["insecure-skip-tls-verify"] === true,
    proxy: urlOf(cluster, "proxy-url")?.href,
  });
  return {
    origin: new URL(server.origin),
    basePath: server.pathname.replace(/\/+$/, ""),
    http,
    token: await tokenOf(user, granted),
    renewAtMs: Math.min(Date.now() + LIFE_MS, (granted.expiresMs ?? Infinity) - MARGIN_MS),
  };
}
