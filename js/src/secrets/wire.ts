// The requests that carry secret values: where a value goes in, and where it could come back.

import type { wit } from "../component.js";
import {
  decodeBase64,
  isObject,
  itemsOf,
  jsonBytes,
  mapValues,
  membersOf,
  parseObject,
  textOf,
  type Members,
} from "../json.js";
import { headerOf } from "../messages.js";
import { isSealed, type Vault } from "./vault.js";

/** One sort of request that carries secret values. */
export interface Carrier {
  /** The request's body with the values filled in. Throws if one is not known. */
  fill: (body: Uint8Array, vault: Vault) => Uint8Array;
  /** The response's body without any value. What cannot be searched is dropped. */
  mask: (response: wit.Response, vault: Vault) => Uint8Array;
}

/** By `x-amz-target`, the member of the body that takes the value. */
const VALUE_MEMBERS = new Map([
  ["AmazonSSM.PutParameter", "Value"],
  ["secretsmanager.CreateSecret", "SecretBinary"],
]);

function open(text: string, vault: Vault): Buffer {
  const value = vault.open(text);
  if (!value) throw new Error("a secret value is not known to this host");
  return value;
}

function filledInBase64(value: unknown, vault: Vault): unknown {
  return isSealed(value) ? open(value, vault).toString("base64") : value;
}

/** AWS quotes a value only to refuse it, and in any spelling. So only an error's code stays. */
function errorCodeAlone({ status, body }: wit.Response): Uint8Array {
  if (status < 300) return body;
  const inXml = /<Code>([^<]*)/.exec(Buffer.from(body).toString())?.[1];
  const code = (textOf(parseObject(body)?.__type) ?? inXml)?.split("#").at(-1) ?? "";
  return jsonBytes({
    code: /^[A-Za-z.]{1,64}$/.test(code) ? code : null,
    message: "(withheld, because it may quote the secret)",
  });
}

/** Gives nothing unless the request is one of the three that write a secret value to AWS. */
export function awsWriter(request: wit.Request): Carrier | undefined {
  const { service, method, path, sensitive } = request;
  if (!sensitive) return undefined;
  if (service === "s3" && method === "PUT" && /^\/[^?]+$/.test(path)) {
    const fill: Carrier["fill"] = (body, vault) => {
      const text = Buffer.from(body).toString();
      return isSealed(text) ? open(text, vault) : body;
    };
    return { fill, mask: errorCodeAlone };
  }
  const member = VALUE_MEMBERS.get(headerOf(request, "x-amz-target") ?? "");
  if (member === undefined) return undefined;
  const fill: Carrier["fill"] = (body, vault) => {
    const call = parseObject(body);
    return call ? jsonBytes({ ...call, [member]: filledInBase64(call[member], vault) }) : body;
  };
  return { fill, mask: errorCodeAlone };
}

/** Tools keep a copy of what they applied in an annotation, values and all. */
function isCopyOfSecret(annotation: unknown): boolean {
  const { kind, data, stringData } = parseObject(textOf(annotation) ?? "") ?? {};
  return kind === "Secret" || isObject(data) || isObject(stringData);
}

function maskSecret(secret: Members, vault: Vault): void {
  if (isObject(secret.data)) {
    secret.data = mapValues(secret.data, (value) => {
      const text = textOf(value) ?? "";
      return vault.seal(decodeBase64(text) ?? Buffer.from(text));
    });
  }
  const metadata = membersOf(secret.metadata);
  if (isObject(metadata.annotations)) {
    const kept = Object.entries(metadata.annotations).filter(([, it]) => !isCopyOfSecret(it));
    metadata.annotations = Object.fromEntries(kept);
  }
}

/** Any request about Kubernetes Secrets, including a dry run. */
export const KUBERNETES_SECRET: Carrier = {
  fill(body, vault) {
    const secret = parseObject(body);
    if (!secret || !isObject(secret.data)) return body;
    const data = mapValues(secret.data, (value) => filledInBase64(value, vault));
    return jsonBytes({ ...secret, data });
  },
  mask({ body }, vault) {
    const reply = parseObject(body);
    if (!reply) return new Uint8Array();
    if (typeof reply.message === "string") reply.message = vault.blank(reply.message);
    // The causes of a refusal repeat what its message quotes.
    delete reply.details;
    for (const secret of [reply, ...itemsOf(reply.items)]) maskSecret(membersOf(secret), vault);
    return jsonBytes(reply);
  },
};
