// What the options, the environment and the shared configuration files say, in that order.

import { readFileSync } from "node:fs";

import {
  getProfileName,
  loadConfig,
  loadSharedConfigFiles,
  NODE_REGION_CONFIG_FILE_OPTIONS,
  NODE_REGION_CONFIG_OPTIONS,
} from "@smithy/core/config";

import { EkstepError, messageOf } from "../error.js";
import type { AwsOptions } from "./options.js";

export interface Settings {
  region: string;
  fips: boolean;
  dualStack: boolean;
  /** The path of the certificates to trust in place of Node's. */
  caBundle: string | undefined;
  /** The custom endpoint of a service, by the id that its settings go by. */
  endpoint: (serviceId: string) => string | undefined;
}

/** An empty variable counts as unset. */
function first(...values: (string | undefined)[]): string | undefined {
  return values.find(Boolean);
}

async function findRegion(given: string | undefined): Promise<string> {
  const region =
    given ??
    first(process.env.AWS_REGION, process.env.AWS_DEFAULT_REGION) ??
    (await loadConfig(NODE_REGION_CONFIG_OPTIONS, NODE_REGION_CONFIG_FILE_OPTIONS)().catch(() => {
      throw new EkstepError("no-region", "no AWS region is set", {
        hint: "set the host's `region`, or AWS_REGION",
      });
    }));
  // It becomes part of a host name, so it must be one DNS label.
  if (!/^[a-z0-9]+(-[a-z0-9]+)+$/.test(region)) {
    throw new EkstepError("no-region", `\`${region}\` is not an AWS region such as us-east-1`);
  }
  return region;
}

export function readBundle(path: string): string {
  try {
    const pem = readFileSync(path, "utf8");
    if (!pem.includes("BEGIN CERTIFICATE")) throw new Error("it holds no PEM certificate");
    return pem;
  } catch (error) {
    throw new EkstepError("refused", `AWS_CA_BUNDLE (${path}) cannot be used: ${messageOf(error)}`);
  }
}

export async function loadSettings(options: AwsOptions): Promise<Settings> {
  const env = { ...process.env };
  const { configFile } = await loadSharedConfigFiles({ ignoreCache: true });
  const profile = configFile[getProfileName({})] ?? {};
  const setting = (key: string) => first(env[`AWS_${key.toUpperCase()}`], profile[key]);
  const flag = (key: string) => setting(key)?.toLowerCase() === "true";
  const configured = (serviceId: string) => {
    const key = serviceId.toLowerCase().replaceAll(" ", "_");
    const services = profile.services ? configFile[`services.${profile.services}`] : {};
    if (!services) {
      // Going on would send to AWS what was meant for somewhere else.
      const message = `the profile names \`services ${String(profile.services)}\`, which is missing`;
      throw new EkstepError("refused", message);
    }
    return first(
      env[`AWS_ENDPOINT_URL_${key.toUpperCase()}`],
      env.AWS_ENDPOINT_URL,
      services[`${key}.endpoint_url`],
      profile.endpoint_url,
    );
  };
  return {
    region: await findRegion(options.region),
    fips: flag("use_fips_endpoint"),
    dualStack: flag("use_dualstack_endpoint"),
    caBundle: setting("ca_bundle"),
    endpoint: (serviceId) =>
      options.endpoint ??
      (flag("ignore_configured_endpoint_urls") ? undefined : configured(serviceId)),
  };
}
