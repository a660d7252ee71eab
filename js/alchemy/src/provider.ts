// One of Alchemy's providers, for any kind.

import { Unowned } from "alchemy/AdoptPolicy";
import { Artifacts } from "alchemy/Artifacts";
import { havePropsChanged, type Diff as Decision } from "alchemy/Diff";
import * as Provider from "alchemy/Provider";
import type { ResourceClassLike, ResourceLike } from "alchemy/Resource";
import { Stack } from "alchemy/Stack";
import * as Effect from "effect/Effect";
import type * as Layer from "effect/Layer";
import * as ekstep from "ekstep";

import { connect, explained, type AwsServices, type ProviderOptions } from "./connection.js";
import { existing, leftAlone, TAG_PREFIX, taken } from "./ownership.js";
import { deletesFirst, pinned, update, warnings } from "./plan.js";
import type { Shape } from "./shapes.js";

/** Alchemy tells a successor nothing of the resource that it replaces, so the plan leaves word. */
const PREDECESSOR = "ekstep/predecessor";

interface Instance {
  id: string;
  instanceId: string;
}

const isUnowned = (error: Error) => error instanceof ekstep.EkstepError && error.code === "unowned";
const offline = <A>(call: () => A) => Effect.try({ try: call, catch: explained });

export function makeProvider<K extends ekstep.Kind, R extends ResourceLike>(
  resource: ResourceClassLike<R>,
  shape: Shape<K, R["Attributes"]>,
  given: ProviderOptions,
): Layer.Layer<Provider.Provider<R>, never, AwsServices> {
  type Output = R["Attributes"];
  type Predecessor = ekstep.Input<K>["replaces"];
  const { kind } = shape;
  const options = {
    tagPrefix: TAG_PREFIX,
    ignoreTags: given.ignoreTags,
    timeoutMs: given.timeoutMs,
  };
  const propsOf = (declared: unknown) => offline(() => shape.props(declared));
  const subjectOf = ({ id, instanceId }: Instance) =>
    Stack.useSync(({ name, stage }) => ({ kind, stack: name, stage, id, instanceId }));

  const service = Effect.gen(function* () {
    const run = yield* connect(kind, given);
    const { stables } = ekstep.manifest().kinds[kind];

    const find = Effect.fn(function* (instance: Instance, declared: unknown, output?: Output) {
      const subject = yield* subjectOf(instance);
      const props = (yield* propsOf(declared)) as never;
      const attributes = output && shape.attributes(output);
      return yield* run(async (host, call) =>
        existing(await host.read(subject, { props, attributes, options }, call), attributes),
      );
    });

    /**
     * Runs `attempt`, which the component refuses unless the resource has our tags. If it is the
     * stored resource all the same, this adopts it, unless another has done so.
     */
    const asOwner = <A>(
      attempt: (adopt: boolean) => Effect.Effect<A, Error>,
      findStored: ReturnType<typeof find>,
      ifTaken: (adopter: string) => Effect.Effect<A, Error>,
    ) =>
      Effect.catchIf(attempt(false), isUnowned, (refusal) =>
        Effect.flatMap(findStored, (found) => {
          if (!found || found.facts.claim === "foreign") return Effect.fail(refusal);
          return found.adopter === undefined ? attempt(true) : ifTaken(found.adopter);
        }),
      );

    /** Other changes of the plan may remove any other cause of a failed preflight, or of a warning. */
    const requireNoConflict = (subject: ekstep.Subject<K>, input: ekstep.Input<K, never>) =>
      run((host, { signal }) =>
        host.preflight(subject, input, { signal }).catch((error: unknown) => {
          const mayBeMended =
            error instanceof ekstep.EkstepError && error.code !== "conflict" && !error.transient;
          if (!mayBeMended) throw error;
        }),
      );

    const diff = Effect.fn(function* (
      it: Instance & { olds: R["Props"]; news: unknown; output?: Output },
    ) {
      const { id, news, output } = it;
      const edited = havePropsChanged(it.olds, news as object);
      const olds = yield* propsOf(it.olds);
      const declared = yield* propsOf(news);
      const found = yield* find(it, output ? news : it.olds, output);
      if (!output && found?.facts.claim !== "ours") return undefined;
      // What vanished is for Alchemy's drift check to bring back, unless it was to change anyway.
      if (!found) return edited ? ({ action: "replace", deleteFirst: true } as const) : undefined;

      const { attributes, facts, resolved, adopter } = found;
      if (adopter !== undefined) {
        if (edited) return yield* Effect.fail(explained(taken(id, adopter)));
        yield* Effect.logWarning(leftAlone(id, adopter));
        return { action: "noop" } as const;
      }
      const subject = yield* subjectOf(it);
      const props = (output ? pinned(declared, resolved) : declared) as never;
      const diff = yield* offline(() => ekstep.diff(subject, { props, olds, attributes, options }));
      const isReplaced = diff.action === "replace";
      // An alias that has moved on counts as an edit. Other drift is left, as Alchemy leaves it.
      if (!isReplaced && !edited && !diff.changes.some(({ path }) => path in resolved)) {
        return { action: "noop" } as const;
      }
      for (const warning of warnings(diff)) yield* Effect.logWarning(`${id}: ${warning}`);
      // Alchemy has no "may replace". An update destroys nothing on a guess: if a replacement
      // proves necessary, it fails, and the next plan knows the values.
      if (!isReplaced) {
        if (diff.mayConflict) yield* requireNoConflict(subject, { props, attributes, options });
        return update(diff, output ?? {});
      }

      const allowed = (news as { deleteBeforeReplace?: unknown }).deleteBeforeReplace === true;
      const deleteFirst = yield* offline(() => deletesFirst(id, diff, facts, allowed));
      // A resource that has failed has no size or settings worth taking over.
      const replaces = facts.health === "failed" ? undefined : { props: olds, attributes };
      if (deleteFirst) {
        const input = { props, replaces, options: { ...options, deleteFirst } };
        yield* run((host, call) => host.preflight(subject, input, call));
      }
      yield* Artifacts.use((artifacts) => artifacts.set(PREDECESSOR, replaces));
      return { action: "replace", deleteFirst } satisfies Decision;
    });

    return {
      stables: stables as never[],
      diff,
      list: () =>
        run((host, call) => host.list(kind, {}, call)).pipe(
          Effect.map((all) => all.map((seen) => shape.output(seen))),
        ),
      read: Effect.fn(function* (it) {
        const found = yield* find(it, it.olds, it.output);
        if (!found) return undefined;
        // If Alchemy saw the adopter's tags as drift, its repair would take the resource back.
        if (it.output && found.adopter !== undefined) {
          yield* Effect.logWarning(leftAlone(it.id, found.adopter));
          return Unowned({ ...it.output });
        }
        const output = shape.output(found.attributes, it.output);
        return found.facts.claim === "ours" ? output : Unowned(output);
      }),
      reconcile: Effect.fn(function* (it) {
        const { id, news, olds, output, session } = it;
        const subject = yield* subjectOf(it);
        const artifacts = yield* Artifacts;
        const input = {
          props: yield* propsOf(news),
          olds: olds && (yield* propsOf(olds)),
          attributes: output && shape.attributes(output),
          replaces: output ? undefined : yield* artifacts.get<Predecessor>(PREDECESSOR),
        };
        const attempt = (adopt: boolean) => {
          const whole = { ...input, options: { ...options, adopt, creating: !olds } };
          return run((host, call) => host.reconcile(subject, whole, call), session.note);
        };
        const refuse = (adopter: string) => Effect.fail(explained(taken(id, adopter)));
        return shape.output(yield* asOwner(attempt, find(it, news, output), refuse), output);
      }),
      delete: Effect.fn(function* (it) {
        const subject = yield* subjectOf(it);
        // An account-wide teardown has no props, and passes the attributes in their place.
        const props = yield* propsOf(it.force ? {} : it.olds);
        const attributes = shape.attributes(it.output);
        const attempt = (adopt: boolean) => {
          const input = { props, attributes, options: { ...options, adopt } };
          return run((host, call) => host.delete(subject, input, call), it.session.note);
        };
        const leave = (adopter: string) => Effect.logWarning(leftAlone(it.id, adopter));
        // The attributes say where it is. The props could have an alias that no longer resolves.
        yield* asOwner(attempt, find(it, {}, it.output), leave);
      }),
    } satisfies Provider.ProviderService<
      R,
      Stack,
      Stack | Artifacts,
      never,
      Stack | Artifacts,
      Stack
    >;
  });
  // The engine gives each call the stack that it is part of.
  return Provider.effect(resource, service) as Layer.Layer<
    Provider.Provider<R>,
    never,
    AwsServices
  >;
}
