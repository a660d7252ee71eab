// What a kubeconfig and its plugin would say about an EKS cluster.

import { isErrorNamed, type Aws } from "../aws/index.js";
import type { Reply } from "../component.js";
import { jsonBytes, membersOf, parseObject, textOf } from "../json.js";
import { failed, hostsGet } from "../messages.js";
import type { Context } from "./config.js";
import type { Granted } from "./plugin.js";

const IDENTITY = "/?Action=GetCallerIdentity&Version=2011-06-15";
/** A cluster takes a token for 15 minutes, whatever its URL says. */
const URL_LIFE_S = 60;

/** The component takes this answer to mean that the cluster has gone, and all that was in it. */
function noCluster(name: string): Reply {
  const message = `there is no cluster at eks:${name}`;
  const body = jsonBytes({ kind: "Status", reason: "NotFound", message });
  return { tag: "ok", val: { status: 404, headers: [], body } };
}

/** Gives the way into a cluster, or else the reply that any request to it gets. */
export async function findCluster(
  aws: Aws,
  name: string,
  signal: AbortSignal,
): Promise<{ context: Context; granted: Granted } | Reply> {
  const reply = await aws.send(hostsGet("eks", `/clusters/${encodeURIComponent(name)}`), signal);
  if (reply.tag === "err") return reply;
  const { status, body } = reply.val;
  const described = parseObject(body) ?? {};
  const cluster = membersOf(described.cluster);
  const server = textOf(cluster.endpoint);
  // A bare 404 could be a proxy's, and proves nothing about the cluster.
  const isMissing = status === 404 && isErrorNamed(reply.val, /ResourceNotFoundException/);
  const hasNoServer =
    status === 200 &&
    typeof cluster.status === "string" &&
    (server === undefined || cluster.status === "DELETING");
  if (isMissing || hasNoServer) return noCluster(name);
  if (status !== 200 || server === undefined) {
    const why = `DescribeCluster for ${name} got HTTP ${status}: ${textOf(described.message) ?? ""}`;
    return failed(status >= 400 && status < 429 ? "refused" : "not-sent", why);
  }

  const signed = await aws.presign(hostsGet("sts", IDENTITY, [["x-k8s-aws-id", name]]), URL_LIFE_S);
  if ("tag" in signed) return signed;
  const token = `k8s-aws-v1.${Buffer.from(signed.url).toString("base64url")}`;
  const authority = membersOf(cluster.certificateAuthority).data;
  return {
    context: {
      cluster: { settings: { server, "certificate-authority-data": authority }, folder: "" },
      user: { settings: {}, folder: "" },
    },
    granted: { token, expiresMs: signed.keysExpireMs },
  };
}
