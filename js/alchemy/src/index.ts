// Alchemy's EKS resources, carried out by the component.

import * as EKS from "alchemy/AWS/EKS";
import type * as Provider from "alchemy/Provider";
import * as Layer from "effect/Layer";
import type { Props } from "ekstep";

import type { AwsServices, ProviderOptions } from "./connection.js";
import { makeProvider } from "./provider.js";
import * as shapes from "./shapes.js";

export type { ProviderOptions };

interface Replaceable {
  /** Allows deleting the old one first when its successor needs the same name. Needs ekstep. */
  deleteBeforeReplace?: boolean;
}

type NodegroupExtras = Pick<
  Props<"AWS.EKS.Nodegroup">,
  | "desiredSizePolicy"
  | "drain"
  | "forceUpdate"
  | "launchTemplate"
  | "nodeRepairConfig"
  | "warmPoolConfig"
>;
type AddonExtras = Pick<
  Props<"AWS.EKS.Addon">,
  "acceptDegraded" | "resolveConflictsOnCreate" | "resolveConflictsOnUpdate"
>;

declare module "alchemy/AWS/EKS" {
  interface NodegroupProps extends Replaceable, NodegroupExtras {}
  // eslint-disable-next-line @typescript-eslint/no-empty-object-type -- It merges with Alchemy's.
  interface FargateProfileProps extends Replaceable {}
  interface AddonProps extends Replaceable, AddonExtras {}
}

/**
 * Providers for Alchemy's `Nodegroup`, `FargateProfile` and `Addon`. They take precedence over
 * those in `AWS.providers()`, and use the same account and region:
 *
 * ```ts
 * providers().pipe(Layer.provideMerge(AWS.providers()))
 * ```
 */
export function providers(
  options: ProviderOptions = {},
): Layer.Layer<
  | Provider.Provider<EKS.Nodegroup>
  | Provider.Provider<EKS.FargateProfile>
  | Provider.Provider<EKS.Addon>,
  never,
  AwsServices
> {
  return Layer.mergeAll(
    makeProvider(EKS.Nodegroup, shapes.nodegroup, options),
    makeProvider(EKS.FargateProfile, shapes.fargateProfile, options),
    makeProvider(EKS.Addon, shapes.addon, options),
  );
}
