// The AWS APIs that this host connects to. Every host has this table from botocore's data.

import { apis, partitions } from "../../generated/services.js";
import type { wit } from "../component.js";
import type { Settings } from "./settings.js";

export type Api = (typeof apis)[number];

/** The SDKs take a region that no partition claims for one of this. */
const DEFAULT_PARTITION = "aws";

/** The classic load balancers share a service name with the others, and differ in the version. */
export function apiOf({ service, body }: wit.Request): Api | undefined {
  const pairs = Buffer.from(body.subarray(0, 256)).toString().split("&", 2);
  const named = apis.filter((api) => api.service === service);
  return named.find(({ version }) => pairs.includes(`Version=${version}`)) ?? named[0];
}

/** Throws if the region has no endpoint of the sort that the settings ask for. */
export function hostName({ id, hosts }: Api, { region, fips, dualStack }: Settings): string {
  const [partition] = Object.entries(partitions).find(([, it]) => RegExp(it).test(region)) ?? [];
  const names = partition ? (hosts[region] ?? hosts[partition]) : hosts[DEFAULT_PARTITION];
  const name = dualStack
    ? names?.[fips ? "fipsDualStack" : "dualStack"]
    : names?.[fips ? "fips" : "plain"];
  if (name === undefined) {
    throw new Error(`${id} has no such FIPS or dual-stack endpoint in ${region}`);
  }
  return name.replace("{region}", region);
}
