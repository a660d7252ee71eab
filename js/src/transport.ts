// Sends each of the component's requests to AWS or to its cluster. Secret values are swapped in and
// out here, just beside the wire.

import { Aws } from "./aws/index.js";
import type { AwsOptions } from "./aws/options.js";
import type { Reply, Verb, wit } from "./component.js";
import { messageOf } from "./error.js";
import { Kubernetes } from "./kubernetes/index.js";
import { withoutContainers } from "./kubernetes/pods.js";
import { admit } from "./kubernetes/route.js";
import { failed } from "./messages.js";
import type { Vault } from "./secrets/vault.js";
import { awsWriter, KUBERNETES_SECRET, type Carrier } from "./secrets/wire.js";

export class Transport {
  readonly #aws: Aws;
  readonly #kubernetes: Kubernetes;
  readonly #vault: Vault;

  constructor(options: AwsOptions & { kubeconfig?: string }, vault: Vault) {
    this.#aws = new Aws(options);
    this.#kubernetes = new Kubernetes(this.#aws, options.kubeconfig);
    this.#vault = vault;
  }

  /** `verb` is the operation that the request is part of. */
  async send(verb: Verb, request: wit.Request, signal: AbortSignal): Promise<Reply> {
    if (request.service !== "kubernetes") {
      return this.#carry(this.#aws, awsWriter(request), request, signal);
    }
    let resource: string | undefined;
    try {
      resource = admit(verb, request).resource?.toLowerCase();
    } catch (error) {
      return failed("refused", messageOf(error));
    }
    const carrier = resource === "secrets" ? KUBERNETES_SECRET : undefined;
    const reply = await this.#carry(this.#kubernetes, carrier, request, signal);
    if (reply.tag === "err" || resource !== "pods") return reply;
    return { tag: "ok", val: withoutContainers(reply.val) };
  }

  async #carry(
    cloud: Aws | Kubernetes,
    carrier: Carrier | undefined,
    request: wit.Request,
    signal: AbortSignal,
  ): Promise<Reply> {
    if (!carrier) return cloud.send(request, signal);
    let body: Uint8Array;
    try {
      body = carrier.fill(request.body, this.#vault);
    } catch (error) {
      return failed("refused", messageOf(error));
    }
    const reply = await cloud.send({ ...request, body }, signal);
    if (reply.tag === "err") return reply;
    return { tag: "ok", val: { ...reply.val, body: carrier.mask(reply.val, this.#vault) } };
  }
}
