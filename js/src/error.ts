import { transientCodes } from "../generated/failures.js";
import type { Protocol } from "../generated/protocol.js";

type Details = Protocol["Details"];

/** What a failure tells besides its code and its message. Other members may come. */
export type ErrorDetails = { [Name in keyof Details]: Exclude<Details[Name], null> } & {
  [member: string]: unknown;
};

/** A failure of the component or of its host. */
export class EkstepError extends Error {
  override readonly name = "EkstepError";

  constructor(
    /** Stable, such as `invalid-props`, `unowned` or `timed-out`. */
    readonly code: string,
    message: string,
    readonly details: ErrorDetails = {},
  ) {
    super(message);
  }

  /** Whether running again can help although nobody has changed anything. */
  get transient(): boolean {
    return transientCodes.includes(this.code);
  }
}

export function messageOf(error: unknown): string {
  // Node reports a failure at each of a host's addresses as one error without a message.
  if (error instanceof AggregateError) return error.errors.map(messageOf).join("; ");
  return error instanceof Error ? error.message : String(error);
}
