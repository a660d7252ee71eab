// Signature Version 4, made afresh for every attempt.

import { parse } from "node:querystring";

import { Sha256 } from "@smithy/core/checksum";
import { buildQueryString } from "@smithy/core/protocols";
import { SignatureV4 } from "@smithy/signature-v4";

import type { wit } from "../component.js";
import type { Route } from "../http.js";
import type { Credentials } from "./options.js";

const BODY_HASH = "x-amz-content-sha256";

export interface Identity {
  region: string;
  credentials: Credentials;
}

function signerFor(service: string, identity: Identity): SignatureV4 {
  // S3 alone wants the body's hash in a header, and its path encoded only once.
  const isS3 = service === "s3";
  const quirks = { applyChecksum: isS3, uriEscapePath: !isS3 };
  return new SignatureV4({ ...identity, ...quirks, service, sha256: Sha256 });
}

function unsigned({ method, headers, body }: wit.Request, { origin, target }: Route) {
  const [path = "", ...query] = target.split("?");
  return {
    method,
    protocol: origin.protocol,
    hostname: origin.hostname,
    path,
    query: parse(query.join("?"), "&", "=", { maxKeys: 0 }) as Record<string, string | string[]>,
    headers: Object.fromEntries([...headers, ["host", origin.host]]),
    body,
  };
}

/** Returns all the headers to send. */
export async function sign(
  request: wit.Request,
  route: Route,
  identity: Identity,
  signingDate = new Date(),
): Promise<Record<string, string>> {
  const signer = signerFor(request.service, identity);
  return (await signer.sign(unsigned(request, route), { signingDate })).headers;
}

/** Returns a URL that holds the signature. Whoever uses it must send the request's headers too. */
export async function presign(
  request: wit.Request,
  route: Route,
  identity: Identity,
  seconds: number,
  signingDate = new Date(),
): Promise<string> {
  const signable = unsigned(request, route);
  // S3 leaves the body out of such a signature. The signer learns that from a header, which must
  // itself be neither signed nor moved into the URL.
  if (request.service === "s3") signable.headers[BODY_HASH] = "UNSIGNED-PAYLOAD";
  const { path, query = {} } = await signerFor(request.service, identity).presign(signable, {
    signingDate,
    expiresIn: seconds,
    unsignableHeaders: new Set([BODY_HASH]),
    unhoistableHeaders: new Set([BODY_HASH]),
  });
  return `${route.origin.origin}${path}?${buildQueryString(query)}`;
}
