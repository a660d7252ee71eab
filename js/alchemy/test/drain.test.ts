// The prop `drain`, against a real API server.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import { ApiServer, skip } from "../../test/apiserver.js";
import { writeKubeconfig } from "../../test/support.js";

const path = (name: string) => fileURLToPath(new URL(name, import.meta.url));
const RUNTIMES = {
  node: [process.execPath, "--import", import.meta.resolve("tsx")],
  bun: [path("../node_modules/.bin/bun"), "--no-install"],
};

test("a group with `drain` is emptied before it is deleted", { skip }, async (t) => {
  const api = await ApiServer.start(t);
  // Each runtime has a TLS client of its own, so this asks the most of it.
  const kubeconfig = writeKubeconfig(`${api.folder}/with-certificate`, {
    test: [
      { ...api.cluster, "tls-server-name": "kubernetes" },
      { "client-certificate": "client.crt", "client-key": "client.key" },
    ],
  });
  for (const [name, [program = "", ...args]] of Object.entries(RUNTIMES)) {
    await t.test(`under ${name}`, async () => {
      const { pod } = await api.populate(name);
      await promisify(execFile)(program, [...args, path("drain.ts"), name, kubeconfig]);
      assert.equal(await api.get(pod), undefined);
    });
  }
});
