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

function partitionOf(region: string): string {
  const claimed = Object.entries(partitions).find(([, regions]) => RegExp(regions).test(region));
  return claimed?.[0] ?? DEFAULT_PARTITION;
}

/** A global service is signed for one region of its partition. */
export function signingRegion(request: wit.Request, region: string): string {
  return apiOf(request)?.signingRegions[partitionOf(region)] ?? region;
}

/** Throws if the region has no endpoint of the sort that the settings ask for. */
export function hostName({ id, hosts }: Api, { region, fips, dualStack }: Settings): string {
  const names = hosts[region] ?? hosts[partitionOf(region)];
  const name = dualStack
    ? names?.[fips ? "fipsDualStack" : "dualStack"]
    : names?.[fips ? "fips" : "plain"];
  if (name === undefined) {
    throw new Error(`${id} has no such FIPS or dual-stack endpoint in ${region}`);
  }
  return name.replace("{region}", region);
}
