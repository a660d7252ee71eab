// What a request to Kubernetes is about, as its path says, and whether it may be sent.

import type { Verb, wit } from "../component.js";
import { headerOf, requirePlainPath } from "../messages.js";

/**
 * Parameters that only say how to write, or which part of a list to read. Others could start a
 * watch or change a reply's form.
 */
const PARAMETERS = [
  "continue",
  "dryRun",
  "fieldManager",
  "fieldSelector",
  "fieldValidation",
  "force",
  "labelSelector",
  "limit",
];
const DRY_RUN_TYPES = ["application/apply-patch+yaml", "application/merge-patch+json"];
const EVICTION = /^\/api\/v1\/namespaces\/[^/%]+\/pods\/[^/%]+\/eviction$/;

export interface Purpose {
  action: "Get" | "DryRun" | "Patch" | "Delete" | "Evict";
  /** The plural of a kind, such as `secrets`. Nothing for discovery. */
  resource: string | undefined;
}

interface Target {
  resource?: string;
  name?: string;
}

/** Gives nothing for a subresource, such as `exec` or `proxy`, or for anything else unusual. */
function targetOf(path: string): Target | undefined {
  if (path === "/.well-known/openid-configuration") return {};
  const segments = path.split("/").slice(1);
  const [root] = segments;
  if ((root !== "api" && root !== "apis") || segments.length < 2) return undefined;
  if (segments.includes("")) return undefined;
  const rest = segments.slice(root === "api" ? 2 : 3);
  if (rest[0] === "watch" || rest[0] === "proxy") return undefined;
  const isInNamespace = rest[0] === "namespaces" && rest.length > 2;
  const [resource, name, ...subresource] = isInNamespace ? rest.slice(2) : rest;
  const isOfNamespace = isInNamespace && (resource === "status" || resource === "finalize");
  if (subresource.length > 0 || isOfNamespace) return undefined;
  // The server decodes the path first, so an escape could hide a slash or respell a resource.
  const beforeName = path.slice(0, path.length - (name?.length ?? 0));
  return beforeName.includes("%") || /%2f/i.test(path) ? undefined : { resource, name };
}

function purposeOf(request: wit.Request): Purpose | undefined {
  const { method } = request;
  const [path = "", ...query] = request.path.split("?");
  const pairs = query.join("?").split("&").filter(Boolean);
  const nameOf = (pair: string) => pair.split("=", 1).join("");
  if (!pairs.every((pair) => PARAMETERS.includes(nameOf(pair)))) return undefined;
  const dryRuns = pairs.filter((pair) => nameOf(pair) === "dryRun");
  if (method === "POST" && EVICTION.test(path) && dryRuns.length === 0) {
    return { action: "Evict", resource: "pods" };
  }
  const target = targetOf(path);
  if (!target) return undefined;
  const { resource, name } = target;
  const isPatch = method === "PATCH" && name !== undefined;
  if (dryRuns.length > 0) {
    // A dry run counts as a read, so only the one form that surely writes nothing passes.
    const isPlain =
      dryRuns.join("&") === "dryRun=All" &&
      DRY_RUN_TYPES.includes(headerOf(request, "content-type") ?? "");
    return isPatch && isPlain ? { action: "DryRun", resource } : undefined;
  }
  if (method === "GET") return { action: "Get", resource };
  if (isPatch) return { action: "Patch", resource };
  return method === "DELETE" && name !== undefined ? { action: "Delete", resource } : undefined;
}

/** Throws the reason why the operation `verb` may not send this request. */
export function admit(verb: Verb, request: wit.Request): Purpose {
  const { method, path, headers } = request;
  requirePlainPath(path);
  // Another form of reply could carry a Secret's values past the vault.
  const extra = headers.find(([name], index) => index > 0 || name.toLowerCase() !== "content-type");
  if (extra) throw new Error(`a component may not set the header \`${extra[0]}\` like this`);
  const purpose = purposeOf(request);
  if (!purpose) {
    throw new Error(
      `${method} ${path} is no action of the service \`kubernetes\` that this host knows`,
    );
  }
  const onlyReads = purpose.action === "Get" || purpose.action === "DryRun";
  if (!onlyReads && verb !== "reconcile" && verb !== "delete") {
    throw new Error(`kubernetes:${purpose.action} writes, and this operation may only read`);
  }
  return purpose;
}
