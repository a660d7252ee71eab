// The loop that carries out the component's steps.

import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

import { Aws } from "./aws/index.js";
import type { AwsOptions } from "./aws/options.js";
import { Operation, unwrap, type Reply, type Verb, type wit } from "./component.js";
import { encode, invalid, requireObject, requireSubject } from "./input.js";
import { asAttributes, asReading } from "./results.js";
import type {
  Attributes,
  Input,
  Kind,
  Note,
  Options,
  Planned,
  Props,
  Reading,
  Subject,
} from "./types.js";

/** What is left out comes from the AWS environment. */
export interface HostOptions extends AwsOptions {
  /** Runs the host's clock this many times faster, for emulators. Signatures keep real time. */
  timeScale?: number;
}

/** How to follow and stop one operation. */
export interface CallOptions {
  /** Rejects the call with the signal's reason. Starting the same call again is always safe. */
  signal?: AbortSignal;
  onNote?: (note: Note) => void;
}

/** The component joined to one account and region. Any number of calls may run at once. */
export class Host {
  readonly #aws: Aws;
  readonly #timeScale: number;
  readonly #startedMs = Date.now();

  constructor(options: HostOptions = {}) {
    const { timeScale = 1 } = options;
    if (!Number.isFinite(timeScale) || timeScale <= 0 || timeScale > 1e6) {
      throw invalid("timeScale must be a number above 0 and at most 1000000");
    }
    this.#aws = new Aws(options);
    this.#timeScale = timeScale;
  }

  /** Absent, owned or unowned, with attributes and facts. Only reads. */
  async read<K extends Kind>(
    subject: Subject<K>,
    input: Input<K, Planned<Props<K>>>,
    call?: CallOptions,
  ): Promise<Reading<K>> {
    return asReading(await this.#run("read", subject, input, call));
  }

  /** Finds what would make `reconcile` fail, before anything is destroyed. Only reads. */
  async preflight<K extends Kind>(
    subject: Subject<K>,
    input: Input<K, Planned<Props<K>>>,
    call?: CallOptions,
  ): Promise<void> {
    await this.#run("preflight", subject, input, call);
  }

  /** Creates the resource if it is missing, updates what differs, and waits until it is done. */
  async reconcile<K extends Kind>(
    subject: Subject<K>,
    input: Input<K>,
    call?: CallOptions,
  ): Promise<Attributes<K>> {
    return asAttributes(await this.#run("reconcile", subject, input, call));
  }

  /** Deletes the resource and waits until it is gone. Already gone is success. */
  async delete<K extends Kind>(
    subject: Subject<K>,
    input: Input<K>,
    call?: CallOptions,
  ): Promise<void> {
    await this.#run("delete", subject, input, call);
  }

  /** Every resource of a kind in the account and region. Only reads. */
  list<K extends Kind>(
    kind: K,
    input: { options?: Options } = {},
    call?: CallOptions,
  ): Promise<Attributes<K>[]> {
    return this.#run("list", { kind, stack: "", stage: "", id: "", instanceId: "" }, input, call);
  }

  async #run<T>(verb: Verb, subject: Subject, input: object, call: CallOptions = {}): Promise<T> {
    call.signal?.throwIfAborted();
    const json = encode("the input", { ...requireObject("the input", input), nonce: randomUUID() });
    const operation = new Operation(verb, requireSubject(subject), json);
    // A signal of its own, because each request of a step listens to it.
    const own = new AbortController();
    setMaxListeners(0, own.signal);
    const abort = () => {
      own.abort();
    };
    call.signal?.addEventListener("abort", abort);
    try {
      let replies: Reply[] = [];
      for (;;) {
        const { next, notes } = operation.advance(this.#nowMs(), replies);
        for (const note of notes) call.onNote?.(note);
        if (next.tag === "done") return unwrap(next.val) as T;
        replies = await this.#carryOut(next, own.signal);
      }
    } catch (error) {
      throw call.signal?.aborted ? call.signal.reason : error;
    } finally {
      call.signal?.removeEventListener("abort", abort);
      own.abort();
      operation.close();
    }
  }

  async #carryOut(next: Exclude<wit.Next, { tag: "done" }>, signal: AbortSignal): Promise<Reply[]> {
    signal.throwIfAborted();
    if (next.tag === "sleep") return sleep(Number(next.val) / this.#timeScale, [], { signal });
    // Loading credentials cannot be cancelled, so it is left behind instead.
    return new Promise((resolve, reject) => {
      signal.addEventListener("abort", reject);
      Promise.all(next.val.map((request) => this.#aws.send(request, signal)))
        .then(resolve, reject)
        .finally(() => {
          signal.removeEventListener("abort", reject);
        });
    });
  }

  #nowMs(): number {
    return Math.max(
      0,
      Math.floor(this.#startedMs + (Date.now() - this.#startedMs) * this.#timeScale),
    );
  }
}
