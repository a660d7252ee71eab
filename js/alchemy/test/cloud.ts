// What the simulator holds, read and changed without either implementation.

import { setTimeout } from "node:timers/promises";

import { eks } from "../../test/support.js";
import type { World } from "./world.js";

type Json = Record<string, unknown>;

export interface Held extends Json {
  /** Its place in the API. */
  path: string;
  arn: string;
  status: string;
  tags?: Record<string, string>;
}

const COLLECTIONS = [
  ["node-groups", "nodegroups", "nodegroup"],
  ["fargate-profiles", "fargateProfileNames", "fargateProfile"],
  ["addons", "addons", "addon"],
] as const;

/** Waits until no work is under way. A provider may return before the cloud is done. */
export async function holdings({ cloud }: World): Promise<Held[]> {
  for (;;) {
    const held: Held[] = [];
    for (const [segment, listKey, key] of COLLECTIONS) {
      const list = await eks<Record<string, string[]>>(cloud, "GET", `/clusters/demo/${segment}`);
      for (const name of list[listKey] ?? []) {
        const path = `/clusters/demo/${segment}/${name}`;
        const vanished = { [key]: { status: "DELETING" } as Held };
        const it = (await eks<Record<string, Held>>(cloud, "GET", path).catch(() => vanished))[
          key
        ] as Held;
        held.push({ ...it, path, arn: it[`${key}Arn`] as string });
      }
    }
    if (!held.some(({ status }) => status.endsWith("ING"))) return held;
    await setTimeout(50);
  }
}

export async function only(world: World): Promise<Held> {
  const [it, ...others] = await holdings(world);
  if (!it || others.length > 0) throw new Error("the cloud should hold exactly one resource");
  return it;
}

export async function autoscale(world: World, desiredSize: number): Promise<void> {
  const { path } = await only(world);
  await eks(world.cloud, "POST", `${path}/update-config`, { scalingConfig: { desiredSize } });
  await holdings(world);
}

export async function tag(world: World, tags: Record<string, string>): Promise<void> {
  await eks(world.cloud, "POST", `/tags/${encodeURIComponent((await only(world)).arn)}`, { tags });
}

export async function untag(world: World, key: string): Promise<void> {
  const path = `/tags/${encodeURIComponent((await only(world)).arn)}`;
  await eks(world.cloud, "DELETE", `${path}?tagKeys=${encodeURIComponent(key)}`);
}

export async function remove(world: World): Promise<void> {
  await eks(world.cloud, "DELETE", (await only(world)).path);
  await holdings(world);
}

/** Without the cluster's network plugin, the nodes of a new group never join. */
export async function setNetworkPlugin(world: World, present: boolean): Promise<void> {
  const addons = "/clusters/demo/addons";
  await eks(world.cloud, "POST", addons, { addonName: "vpc-cni" });
  await holdings(world);
  await eks(world.cloud, "DELETE", `${addons}/vpc-cni?preserve=${String(present)}`);
  await holdings(world);
}

/** Members that differ between any two runs. */
const INCIDENTAL =
  /^(path|arn|createdAt|modifiedAt|resources|health|remoteAccessSecurityGroup|(nodegroup|fargateProfile|addon)Arn)$/;

/** Every value that the cloud holds, by a path that starts with the resource's logical id. */
export async function snapshot(world: World): Promise<Json> {
  const flat: Json = {};
  const add = (path: string, value: unknown) => {
    if (typeof value === "object" && value !== null && !Array.isArray(value)) {
      for (const [key, member] of Object.entries(value)) {
        if (!INCIDENTAL.test(key)) add(`${path}.${key}`, member);
      }
    } else {
      const text = JSON.stringify(value)
        .replace(world.stage, "STAGE")
        .replace(/[a-z2-7]{16,24}"$/, 'RANDOM"')
        .replace(/(podidentityassociation\/demo\/)[\w-]+/g, "$1ID");
      flat[path] = JSON.parse(text);
    }
  };
  for (const it of await holdings(world)) {
    // A resource that should have been replaced, and is still there, must not hide behind its twin.
    let id = it.tags?.["alchemy::id"] ?? "untagged";
    while (`${id}.status` in flat) id += "'";
    add(id, it);
  }
  return flat;
}
