// Finding the resource that Alchemy's state describes, and whether it is still ours.

import { EkstepError, type Attributes, type Facts, type Kind, type Reading } from "ekstep";

/** Alchemy's ownership tags are `alchemy::stack`, `alchemy::stage` and `alchemy::id`. */
export const TAG_PREFIX = "alchemy";

/** A resource that exists. */
export interface Existing<K extends Kind> {
  attributes: Attributes<K>;
  facts: Facts;
  /** Values for the aliases in the props, by JSON Pointer. */
  resolved: Record<string, unknown>;
  /** Who has adopted it since Alchemy stored it, in words. */
  adopter?: string;
}

/** `stored` is the attributes in Alchemy's state, if it has any. */
export function existing<K extends Kind>(reading: Reading<K>, stored?: object) {
  if (reading.state === "absent") return undefined;
  const { attributes, facts, resolved = {}, owner = "another resource" } = reading;
  if (!facts) throw new EkstepError("bad-component", "the component's reading has no facts");
  // What we stored is gone, and somebody else's resource has its name.
  if (stored && facts.claim === "foreign") return undefined;
  const isTaken = facts.claim === "taken" && !hadOwner(stored, facts);
  const found: Existing<K> = { attributes, facts, resolved, adopter: isTaken ? owner : undefined };
  return found;
}

/**
 * Whether the stored tags name the same owner as the cloud's. Alchemy stores another's tags when it
 * adopts a resource, renames one or tears down an account, and each of those gives us the resource.
 */
function hadOwner(
  stored: { tags?: Record<string, string> } | undefined,
  { owner }: Facts,
): boolean {
  const marks = ["stack", "stage", "id"] as const;
  return !!owner && marks.every((it) => stored?.tags?.[`${TAG_PREFIX}::${it}`] === owner[it]);
}

export function leftAlone(id: string, adopter: string): string {
  return `${id} now belongs to ${adopter}, and is left alone`;
}

/** The refusal to change a resource that another has adopted. */
export function taken(id: string, adopter: string): EkstepError {
  return new EkstepError("unowned", `${id} now belongs to ${adopter}`, {
    hint: "remove it from this stack, which deletes nothing. Then `adopt` can take it back",
  });
}
