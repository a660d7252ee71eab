// The calls that need no cloud.

import { randomBytes } from "node:crypto";

import { attempt, machine, unwrap } from "./component.js";
import { encode, requireSubject, requireText } from "./input.js";
import { asDiff } from "./results.js";
import { requireSealedAlike } from "./secrets/props.js";
import type { Diff, Input, Kind, Manifest, Planned, Props, Subject } from "./types.js";

/** Describes every kind. */
export function manifest(): Manifest {
  return JSON.parse(machine().manifest()) as Manifest;
}

/** Validates props and returns them normalised. A failure lists every problem at once. */
export function check<K extends Kind>(kind: K, props: Props<K>): Props<K>;
export function check<K extends Kind>(kind: K, props: Planned<Props<K>>): Planned<Props<K>>;
export function check(kind: Kind, props: unknown): unknown {
  const [name, json] = [requireText("the kind", kind), encode("the props", props)];
  return unwrap(attempt((it) => it.check(name, json)));
}

/**
 * Compares props with the attributes just read, or with none for a new resource. A host seals the
 * secret values that it reads, so props with such values must come from that host's `seal`.
 */
export function diff<K extends Kind>(
  subject: Subject<K>,
  input: Input<K, Planned<Props<K>>>,
): Diff<K> {
  const [about, json] = [requireSubject(subject), encode("the input", input)];
  requireSealedAlike(about.kind, input);
  return asDiff(unwrap(attempt((it) => it.diff(about, json))));
}

/** 32 random hex digits, for a subject's `instanceId`. */
export function newInstanceId(): string {
  return randomBytes(16).toString("hex");
}
