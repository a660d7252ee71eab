// Secret values, kept where the component cannot see them.
//
// Each value has a placeholder, which is a salted hash. Equal values so compare equal, and nothing
// else can be learnt without the salt. The Rust host makes the same placeholders.

import { createHash, randomUUID } from "node:crypto";

const PREFIX = "ekstep-secret:";
const DIGITS = 32;
/** A shorter value is too likely to be an ordinary word of an error message. */
const SHORTEST_BLANKED = 4;

/** Whether this is text that starts with a placeholder. */
export function isSealed(value: unknown): value is string {
  return typeof value === "string" && value.startsWith(PREFIX);
}

export function hasPlaceholder(text: string): boolean {
  return text.includes(PREFIX);
}

export function isOnlyPlaceholders(text: string): boolean {
  return RegExp(`^(${PREFIX}[0-9a-f]{${DIGITS}})+$`).test(text);
}

export class Vault {
  /** Whether a later run can make the same placeholders. */
  readonly isRepeatable: boolean;
  readonly #salt: Buffer;
  /** By the digits of their placeholders. */
  readonly #values = new Map<string, Buffer>();

  constructor(salt: string | undefined) {
    this.isRepeatable = salt !== undefined;
    this.#salt = createHash("sha256")
      .update(salt ?? randomUUID())
      .digest();
  }

  seal(value: Buffer): string {
    const digest = createHash("sha256").update(this.#salt).update(value).digest("hex");
    // Half of the digest is dropped, so it cannot be extended.
    const digits = digest.slice(0, DIGITS);
    this.#values.set(digits, value);
    return PREFIX + digits;
  }

  /** Text with the value in place of each placeholder. Nothing if one is not known here. */
  open(text: string): Buffer | undefined {
    const [start = "", ...pieces] = text.split(PREFIX);
    const opened: Buffer[] = [Buffer.from(start)];
    for (const piece of pieces) {
      const value = this.#values.get(piece.slice(0, DIGITS));
      if (!value) return undefined;
      opened.push(value, Buffer.from(piece.slice(DIGITS)));
    }
    return Buffer.concat(opened);
  }

  /** A message without the values that it quotes, whether plainly, escaped or in base64. */
  blank(message: string): string {
    const values = [...this.#values.values()].filter(({ length }) => length >= SHORTEST_BLANKED);
    const spellings = values.flatMap((value) => {
      const text = value.toString();
      return [value.toString("base64"), text, JSON.stringify(text).slice(1, -1)];
    });
    // One value may hold another, and blanking the inner one first would leave the rest to be read.
    spellings.sort((a, b) => b.length - a.length);
    return spellings.reduce((text, spelling) => text.replaceAll(spelling, "(secret)"), message);
  }
}
