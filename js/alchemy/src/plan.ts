// From the component's diff to Alchemy's.

import { deepEqual, type Diff as Decision } from "alchemy/Diff";
import { EkstepError, type Diff, type Facts, type Kind } from "ekstep";

/** `props` with each alias, such as `$Latest`, replaced by what it stands for now. */
export function pinned<P>(props: P, resolved: Record<string, unknown>): P {
  const copy = structuredClone(props);
  for (const [pointer, value] of Object.entries(resolved)) {
    const path = pointer.split("/").slice(1);
    const name = path.pop() ?? "";
    const step = (at: Record<string, unknown>, key: string) => at[key] as Record<string, unknown>;
    path.reduce(step, copy as Record<string, unknown>)[name] = value;
  }
  return copy;
}

/** Naming the attributes that stay keeps them known to the resources that refer to them. */
export function update(diff: Diff<Kind>, output: object): Decision {
  const certain = new Map(Object.entries(diff.attributes));
  const stays = ([name, value]: [string, unknown]) =>
    certain.has(name) && deepEqual(certain.get(name), value, { stripNullish: true });
  const stables = Object.entries(output).filter(stays);
  return { action: "update", stables: stables.map(([name]) => name) };
}

/** What the user should know before the change is made. */
export function warnings({ warnings, deletes = [] }: Diff<Kind>): string[] {
  return [...warnings, ...deletes.map((object) => `this change deletes ${object}`)];
}

/** Whether the old resource must go first. Throws if it cannot go, or must go first and may not. */
export function deletesFirst(id: string, diff: Diff<Kind>, old: Facts, allowed: boolean): boolean {
  if (old.health === "deleting") return diff.sameName;
  if (old.undeletable) {
    throw new EkstepError("protected", `${id} cannot be deleted: ${old.undeletable}`);
  }
  if (!diff.sameName || allowed) return diff.sameName;
  const reasons = diff.changes
    .filter(({ action }) => action === "replace")
    .map(
      ({ path, from, to }) => `${path.slice(1)} ${JSON.stringify(from)} -> ${JSON.stringify(to)}`,
    );
  const loss = old.loss ? `: ${old.loss} before the new one exists` : "";
  throw new EkstepError(
    "needs-replacement",
    `${id} must be replaced (${reasons.join("; ")}), but its successor needs the same name`,
    { hint: `give it another name, or set \`deleteBeforeReplace: true\`${loss}` },
  );
}
