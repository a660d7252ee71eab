// Runs the exec plugin of a kubeconfig's user, which prints a credential.

import { spawn, type ChildProcess } from "node:child_process";
import { basename, resolve } from "node:path";

import { messageOf } from "../error.js";
import { itemsOf, membersOf, parseObject, textOf, type Members } from "../json.js";
import { contentOf, type Context, type Entry } from "./config.js";

const PATIENCE_MS = 60_000;
const LARGEST_OUTPUT = 1 << 20;
/** The extension of a cluster that holds settings for its plugin. */
const EXTENSION = "client.authentication.k8s.io/exec";

/** What a plugin has given. */
export interface Granted {
  token?: string;
  cert?: string;
  key?: string;
  expiresMs?: number;
}

/** The cluster as a plugin with `provideClusterInfo` expects it. */
async function describe(cluster: Entry): Promise<Members> {
  const { settings } = cluster;
  const authority = await contentOf(cluster, "certificate-authority");
  const extensions = itemsOf(settings.extensions).map(membersOf);
  return {
    server: settings.server,
    "tls-server-name": settings["tls-server-name"],
    "insecure-skip-tls-verify": settings["insecure-skip-tls-verify"],
    "certificate-authority-data": authority && Buffer.from(authority).toString("base64"),
    "proxy-url": settings["proxy-url"],
    config: extensions.find(({ name }) => name === EXTENSION)?.extension,
  };
}

async function environmentOf(exec: Members, cluster: Entry): Promise<NodeJS.ProcessEnv> {
  const env = { ...process.env };
  for (const { name, value } of itemsOf(exec.env).map(membersOf)) {
    if (typeof name === "string")
      env[name] = String((value as string | number | null | undefined) ?? "");
  }
  const spec: Members = { interactive: false };
  if (exec.provideClusterInfo === true) spec.cluster = await describe(cluster);
  const info = { apiVersion: exec.apiVersion, kind: "ExecCredential", spec };
  return { ...env, KUBERNETES_EXEC_INFO: JSON.stringify(info) };
}

/**
 * Gives what a program prints. Its standard error is ours, as with kubectl: the user may need to
 * read a prompt there, and it may hold a credential, which must not get into an error.
 */
function outputOf(program: string, args: string[], env: NodeJS.ProcessEnv, signal: AbortSignal) {
  signal.throwIfAborted();
  return new Promise<Buffer>((resolve, reject) => {
    const child: ChildProcess = spawn(program, args, { env, stdio: ["ignore", "pipe", "inherit"] });
    let output = Buffer.alloc(0);
    const end = (failure?: string) => {
      clearTimeout(timer);
      signal.removeEventListener("abort", abort);
      // A program that could not be started has no id, and must get no signal.
      if (child.pid !== undefined) child.kill("SIGKILL");
      // A process that the plugin has started may hold the pipe open.
      child.stdout?.destroy();
      if (failure === undefined) resolve(output);
      else reject(new Error(failure));
    };
    const abort = () => end("was stopped");
    const timer = setTimeout(end, PATIENCE_MS, `did not end in ${PATIENCE_MS / 1000} s`);
    signal.addEventListener("abort", abort);
    child.stdout?.on("data", (chunk: Buffer) => {
      output = Buffer.concat([output, chunk]);
      if (output.length > LARGEST_OUTPUT) end("printed more than 1 MiB");
    });
    child.on("error", ({ code }: NodeJS.ErrnoException) => end(`cannot be run: ${code ?? ""}`));
    child.on("close", (status, killer) => {
      if (status === 0) end();
      else end(`failed with ${killer ?? `exit status ${String(status)}`}; see its standard error`);
    });
  });
}

/** Gives an empty grant for a user who has no plugin. */
export async function runPlugin({ cluster, user }: Context, signal: AbortSignal): Promise<Granted> {
  if (!user.settings.exec) return {};
  const exec = membersOf(user.settings.exec);
  const command = textOf(exec.command);
  if (command === undefined) throw new Error("the exec plugin has no command");
  const failure = (what: string) => new Error(`the exec plugin \`${command}\` ${what}`);
  const program = basename(command) === command ? command : resolve(user.folder, command);
  const [args, env] = [itemsOf(exec.args).map(String), await environmentOf(exec, cluster)];
  // Node's own refusal would quote the argument or the variable.
  if ([...args, ...Object.values(env)].some((text) => text?.includes("\0"))) {
    throw failure("has a null character in its `args` or `env`");
  }
  const output = await outputOf(program, args, env, signal).catch((error: unknown) => {
    throw failure(messageOf(error));
  });
  const status = membersOf(parseObject(output)?.status);
  const [token, cert] = [textOf(status.token), textOf(status.clientCertificateData)];
  if (token === undefined && cert === undefined) throw failure("gave no credential");
  const expiresMs = Date.parse(textOf(status.expirationTimestamp) ?? "") || undefined;
  return { token, cert, key: textOf(status.clientKeyData), expiresMs };
}
