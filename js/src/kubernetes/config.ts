// Reads a context from kubeconfig files, by kubectl's rules: the first file to define a name wins.

import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";

import { messageOf } from "../error.js";
import { decodeBase64, itemsOf, membersOf, textOf, type Members } from "../json.js";

/** An entry of a kubeconfig, with the folder that its relative paths start from. */
export interface Entry {
  settings: Members;
  folder: string;
}

export interface Context {
  cluster: Entry;
  user: Entry;
}

/** PowerShell writes its output as UTF-16, and kubectl reads that. */
function decode(bytes: Buffer): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return bytes.toString("utf16le", 2);
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return bytes.swap16().toString("utf16le", 2);
  return new TextDecoder().decode(bytes);
}

/** The text of `KEY-data`, or else of the file that `KEY` names. */
export async function contentOf({ settings, folder }: Entry, key: string) {
  const [data, path] = [textOf(settings[`${key}-data`]), textOf(settings[key])];
  if (data !== undefined) {
    const bytes = decodeBase64(data);
    if (!bytes) throw new Error(`${key}-data is not base64`);
    return decode(bytes);
  }
  if (path === undefined) return undefined;
  const bytes = await readFile(resolve(folder, path)).catch((error: unknown) => {
    // The path is not quoted, because a key that was meant for `KEY-data` may stand in its place.
    const { code = "" } = error as NodeJS.ErrnoException;
    throw new Error(`the file that \`${key}\` names cannot be read: ${code}`);
  });
  return decode(bytes);
}

/** A file that is not there counts as empty. */
async function readConfig(file: string): Promise<Entry> {
  const bytes = await readFile(file).catch((error: unknown) => {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return Buffer.alloc(0);
    throw new Error(`${file}: ${messageOf(error)}`);
  });
  // Most programs use no context, so they should not wait for the parser to load.
  const { parse } = await import("yaml");
  // The parser's errors and warnings would quote the line, which may hold a key.
  try {
    const config: unknown = parse(decode(bytes), { logLevel: "error", merge: true });
    return { settings: membersOf(config), folder: dirname(file) };
  } catch {
    throw new Error(`${file} is not valid YAML`);
  }
}

function find(configs: Entry[], kind: "context" | "cluster" | "user", name: string): Entry {
  const all = configs.flatMap(({ settings, folder }) =>
    itemsOf(settings[`${kind}s`]).map((item) => ({ item: membersOf(item), folder })),
  );
  const found = all.find(({ item }) => item.name === name);
  if (found) return { settings: membersOf(found.item[kind]), folder: found.folder };
  const known = all.flatMap(({ item }) => textOf(item.name) ?? []).join(", ");
  throw new Error(`the kubeconfig has no ${kind} \`${name}\`; it has ${known || "none"}`);
}

/** `files` is a list as in `KUBECONFIG`, which is also its default. */
export async function readContext(name: string, files: string | undefined): Promise<Context> {
  const list = textOf(files ?? process.env.KUBECONFIG) ?? join(homedir(), ".kube", "config");
  const paths = list.split(delimiter).filter(Boolean);
  const configs = await Promise.all(paths.map((path) => readConfig(resolve(path))));
  const { cluster, user } = find(configs, "context", name).settings;
  const userName = textOf(user);
  return {
    cluster: find(configs, "cluster", textOf(cluster) ?? ""),
    user: userName === undefined ? { settings: {}, folder: "" } : find(configs, "user", userName),
  };
}
