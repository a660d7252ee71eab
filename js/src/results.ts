// Checks the members of a result that decide whether something is changed or deleted. A caller that
// met a missing `action` or an unknown `state` could take it for "no change" or for "ours".

import type { Protocol } from "../generated/protocol.js";
import { EkstepError } from "./error.js";
import type { Attributes, Diff, Kind, Reading } from "./types.js";

/** The compiler demands each value of the protocol's type here, and no other. */
type Known<Name extends "Action" | "Presence" | "Claim" | "Health"> = Record<Protocol[Name], true>;

const ACTIONS: Known<"Action"> = {
  create: true,
  noop: true,
  update: true,
  "may-replace": true,
  replace: true,
};
const STATES: Known<"Presence"> = { absent: true, owned: true, unowned: true };
const CLAIMS: Known<"Claim"> = { ours: true, untagged: true, taken: true, foreign: true };
const HEALTH: Known<"Health"> = {
  healthy: true,
  changing: true,
  degraded: true,
  failed: true,
  deleting: true,
};

function notValid(name: string, value: unknown): EkstepError {
  const found = value === undefined ? "missing" : JSON.stringify(value).slice(0, 80);
  return new EkstepError(
    "bad-component",
    `the component's result is not valid: ${name} is ${found}`,
  );
}

function requireObject(name: string, value: unknown): Record<string, unknown> {
  const isObject = typeof value === "object" && value !== null && !Array.isArray(value);
  if (!isObject) throw notValid(name, value);
  return value as Record<string, unknown>;
}

function requireKnown(name: string, value: unknown, known: object): void {
  if (typeof value !== "string" || !Object.hasOwn(known, value)) throw notValid(name, value);
}

export function asDiff<K extends Kind>(result: unknown): Diff<K> {
  requireKnown("`action`", requireObject("the diff", result).action, ACTIONS);
  return result as Diff<K>;
}

export function asReading<K extends Kind>(result: unknown): Reading<K> {
  const { state, attributes, facts } = requireObject("the reading", result);
  requireKnown("`state`", state, STATES);
  if (state !== "absent") {
    asAttributes(attributes);
    const { claim, health } = requireObject("`facts`", facts);
    requireKnown("`facts.claim`", claim, CLAIMS);
    requireKnown("`facts.health`", health, HEALTH);
  }
  return result as Reading<K>;
}

export function asAttributes<K extends Kind>(result: unknown): Attributes<K> {
  return requireObject("`attributes`", result) as never;
}
