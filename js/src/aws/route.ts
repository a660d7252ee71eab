// Where a request goes. The origin comes from its service and the settings, never from its path.

import type { wit } from "../component.js";
import type { Route } from "../http.js";
import { requirePlainPath } from "../messages.js";
import { apiOf, hostName } from "./services.js";
import type { Settings } from "./settings.js";

/** The headers that say where a request goes, who sends it and where it ends. */
const HOSTS_OWN =
  /^(host|authorization|x-amz-(date|security-token|content-sha256)|content-length|transfer-encoding|connection|proxy-.*)$/i;

function checkShape({ service, scope, path, headers }: wit.Request): void {
  requirePlainPath(path);
  if (scope !== undefined && service !== "s3") {
    throw new Error(`the service \`${service}\` takes no scope`);
  }
  if (scope !== undefined && !/^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$/.test(scope)) {
    throw new Error(`\`${scope}\` is not the name of a bucket`);
  }
  const taken = headers.find(([name]) => HOSTS_OWN.test(name));
  if (taken) throw new Error(`a component may not set the header \`${taken[0]}\``);
}

/** Throws the reason why the request may not be sent. */
export function route(request: wit.Request, settings: Settings): Route {
  const { service, scope: bucket, path } = request;
  const api = apiOf(request);
  if (api === undefined) {
    throw new Error(`this host has no connection for the service \`${service}\``);
  }
  checkShape(request);
  const pathStyle = bucket === undefined ? path : `/${bucket}${path}`;
  const custom = settings.endpoint(api.id);
  if (custom !== undefined) {
    if (!/^https?:\/\//.test(custom) || !URL.canParse(custom)) {
      throw new Error(`the endpoint \`${custom}\` is no URL that starts with http:// or https://`);
    }
    const { origin, pathname } = new URL(custom);
    return { origin: new URL(origin), target: pathname.replace(/\/+$/, "") + pathStyle };
  }
  const host = hostName(api, settings);
  // S3's certificate does not cover a name with dots in it.
  return bucket === undefined || bucket.includes(".")
    ? { origin: new URL(`https://${host}`), target: pathStyle }
    : { origin: new URL(`https://${bucket}.${host}`), target: path };
}
