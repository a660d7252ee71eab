// The JSON that goes into and comes out of each call. docs/component.md is its reference.
//
// The members come from the schemas in the component's manifest. This file adds what those cannot
// say: that props and attributes depend on the kind, and which members are always there.

import type { Kinds } from "../generated/kinds.js";
import type { Protocol } from "../generated/protocol.js";

/** `T`, with the members of `Changes` in place of its own. */
type With<T, Changes> = Omit<T, keyof Changes> & Changes;
/** `T`, in which the members `Names` are never left out. */
type Always<T, Names extends keyof T> = With<T, Required<Pick<T, Names>>>;
/** The schemas let null stand for a member that is left out, which this package never does. */
type WithoutNull<T> = { [Name in keyof T]: Exclude<T[Name], null> };

/** The name of a kind, such as `AWS.EKS.Nodegroup`. */
export type Kind = keyof Kinds;
/** What can be declared of a kind. */
export type Props<K extends Kind> = Kinds[K]["props"];
/** What the cloud reports of a kind. */
export type Attributes<K extends Kind> = Kinds[K]["attributes"];

/** Stands for a value that is not known until apply. */
export const unknown: { readonly $unknown: true } = Object.freeze({ $unknown: true });

/** `T`, with any member or item at any depth perhaps {@link unknown}. */
export type Planned<T> = T extends object ? { [M in keyof T]: Planned<T[M]> | typeof unknown } : T;

/** Which resource a call is about. Its name, ownership tags and request tokens derive from this. */
export interface Subject<K extends Kind = Kind> {
  kind: K;
  stack: string;
  stage: string;
  id: string;
  /** From `newInstanceId`. Store it before the first write, and renew it for each replacement. */
  instanceId: string;
}

/** How a call behaves. It ignores the options that it does not need. */
export type Options = WithoutNull<Protocol["Options"]>;

/** The input of a call about one resource. The host adds the `nonce`. */
export interface Input<K extends Kind, P = Props<K>> extends Omit<Protocol["Input"], "nonce"> {
  props: P;
  olds?: Props<K>;
  attributes?: Attributes<K>;
  replaces?: { props: Props<K>; attributes: Attributes<K> };
  options?: Options;
}

/** What an engine must know about a resource before it changes or deletes it. */
export type Facts = Protocol["Facts"];

/** The result of `read`. */
export type Reading<K extends Kind> = Omit<WithoutNull<Protocol["Reading"]>, "attributes"> &
  (
    | { state: "absent"; attributes?: undefined }
    | { state: Exclude<Protocol["Presence"], "absent">; attributes: Attributes<K> }
  );

/** The result of `diff`. */
export interface Diff<K extends Kind> extends Always<
  Omit<Protocol["Diff"], "attributes" | "changes">,
  "sameName" | "broken" | "leaving" | "disruption" | "warnings" | "removal"
> {
  /** The fields that differ. */
  changes: With<Protocol["Change"], { action: Exclude<Protocol["Action"], "create" | "noop"> }>[];
  /** The attributes that are already certain to hold afterwards. */
  attributes: Partial<Attributes<K>>;
}

type KindManifest = With<
  Always<Protocol["Kind"], "stables" | "replaceOn" | "timeoutMs">,
  {
    props: Record<string, unknown>;
    attributes: Record<string, unknown>;
    actions: Required<Protocol["Actions"]>;
  }
>;

/** Every kind, with its JSON Schemas and the cloud actions that it needs. */
export interface Manifest extends Always<Omit<Protocol["Manifest"], "kinds">, "name" | "version"> {
  kinds: Record<Kind, KindManifest>;
}

/** Words for the user while an operation runs. */
export interface Note {
  level: "progress" | "warning";
  text: string;
}
