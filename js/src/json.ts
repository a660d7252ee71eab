// Looking into data from outside, whose shape is not certain.

export type Members = Record<string, unknown>;

export function isObject(value: unknown): value is Members {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The object itself, or an empty one in place of any other value. */
export function membersOf(value: unknown): Members {
  return isObject(value) ? value : {};
}

export function itemsOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** Empty text counts as none, as it does for programs that are written in Go. */
export function textOf(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}

export function mapValues(members: Members, change: (value: unknown, key: string) => unknown) {
  return Object.fromEntries(Object.entries(members).map(([key, it]) => [key, change(it, key)]));
}

/** Gives nothing for what is not a JSON object, such as a proxy's page. */
export function parseObject(source: Uint8Array | string): Members | undefined {
  try {
    const text = typeof source === "string" ? source : new TextDecoder().decode(source);
    const value: unknown = JSON.parse(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

export function jsonBytes(value: Members): Buffer {
  return Buffer.from(JSON.stringify(value));
}

/** Gives nothing for what is not base64. Node's own decoder would skip what it cannot read. */
export function decodeBase64(text: string): Buffer | undefined {
  const compact = text.replace(/\s/g, "");
  const bytes = Buffer.from(compact, "base64");
  return bytes.toString("base64") === compact ? bytes : undefined;
}
