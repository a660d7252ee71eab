// Routes, signs and sends the component's requests.

import { defaultProvider } from "@aws-sdk/credential-provider-node";
import { NodeHttpHandler } from "@smithy/node-http-handler";

import type { Reply, wit } from "../component.js";
import { EkstepError, messageOf } from "../error.js";
import { Http } from "./http.js";
import type { AwsOptions, Credentials } from "./options.js";
import { route, type Route } from "./route.js";
import { signingRegion } from "./services.js";
import { loadSettings, type Settings } from "./settings.js";
import { scrub, sign } from "./sign.js";

const RENEW = "sign in again, or set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";

interface Connection {
  settings: Settings;
  http: Http;
}

function hasExpired({ status, headers, body }: wit.Response): boolean {
  if (status < 400) return false;
  const header = headers.find(([name]) => name === "x-amzn-errortype")?.[1];
  return /ExpiredToken|RequestExpired/.test(header ?? Buffer.from(body).toString("utf8", 0, 1024));
}

export class Aws {
  readonly #options: AwsOptions;
  #connection: Promise<Connection> | undefined;
  #chain: (() => Promise<Credentials>) | undefined;
  #hasSigned = false;

  constructor(options: AwsOptions) {
    this.#options = { ...options };
  }

  /** Throws if the host is set up wrongly, since no retry would cure that. */
  async send(request: wit.Request, signal: AbortSignal): Promise<Reply> {
    const connection = await (this.#connection ??= this.#connect());
    const { settings, http } = connection;
    let way: Route, credentials: Credentials;
    try {
      way = route(request, settings);
    } catch (error) {
      return { tag: "err", val: { tag: "refused", val: messageOf(error) } };
    }
    try {
      credentials = await this.#credentials(connection);
    } catch (error) {
      const message = `the AWS credentials could not be loaded: ${messageOf(error)}`;
      // A source that has worked before may work again, and a long wait should outlive the lapse.
      if (this.#hasSigned) return { tag: "err", val: { tag: "not-sent", val: message } };
      throw new EkstepError("credentials", message, { hint: RENEW });
    }
    const region = signingRegion(request, settings.region);
    const headers = await sign(request, way, { region, credentials });
    this.#hasSigned = true;
    const reply = await http.send(request, way, headers, signal);
    if (reply.tag === "err") return reply;
    if (hasExpired(reply.val)) this.#chain = undefined;
    return { tag: "ok", val: scrub(reply.val, credentials) };
  }

  async #connect(): Promise<Connection> {
    try {
      const settings = await loadSettings(this.#options);
      return { settings, http: new Http(settings.caBundle) };
    } catch (error) {
      this.#connection = undefined;
      throw error;
    }
  }

  async #credentials(connection: Connection): Promise<Credentials> {
    const source = this.#options.credentials ?? (this.#chain ??= this.#newChain(connection));
    const found: Partial<Credentials> = typeof source === "function" ? await source() : source;
    if (!found.accessKeyId || !found.secretAccessKey) {
      throw new Error("they lack `accessKeyId` or `secretAccessKey`");
    }
    return found as Credentials;
  }

  /** The chain's own calls, such as AssumeRole, get our region, proxy and certificates. */
  #newChain({ settings: { region }, http }: Connection): () => Promise<Credentials> {
    const httpsAgent = http.agentFor(new URL(`https://sts.${region}.amazonaws.com`));
    const clientConfig = { requestHandler: new NodeHttpHandler({ httpsAgent }) };
    const chain = defaultProvider({ clientConfig });
    return () => chain({ callerClientConfig: { region: () => Promise.resolve(region) } });
  }
}
