// Bootstrap data in each of its stores, against moto.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { test } from "node:test";

import { diff, Host, newInstanceId, type Props } from "ekstep";

import { AMPLE_MS, DUMMY, relay, server, TIME_SCALE, tool, type Scope } from "./support.js";

const { path: MOTO, skip } = tool("python/bin/moto_server");
const kind = "AWS.EC2.BootstrapData";
const options = { timeoutMs: AMPLE_MS };
/** It takes several chunks, and some of its characters lie across the end of a piece. */
const content = `#!/bin/sh\necho dummy-${"é".repeat(4000)}`;

async function moto(t: Scope): Promise<string> {
  const child = spawn(MOTO, ["-H", "127.0.0.1", "-p", "0"], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  t.after(() => child.kill());
  return new Promise((resolve, reject) => {
    child.on("exit", () => reject(new Error("moto did not start")));
    // moto logs each request, so this goes on reading.
    createInterface(child.stderr).on("line", (line) => {
      const [url] = /http:\/\/127\.0\.0\.1:\d+/.exec(line) ?? [];
      if (url) resolve(url);
    });
  });
}

function subject() {
  return { kind, stack: "shop", stage: "dev", id: "Boot", instanceId: newInstanceId() } as const;
}

test("with moto", { skip }, async (t) => {
  const cloud = await moto(t);
  const front = await server(t, (response, request) => {
    // Asking moto for the zones would make it load all of EC2, which takes seconds.
    if (!request.body.includes("DescribeAvailabilityZones")) return relay(cloud, response, request);
    const zones = "<item><regionName>us-east-1</regionName><zoneName>us-east-1a</zoneName></item>";
    const root = "DescribeAvailabilityZonesResponse";
    response.end(`<${root}><availabilityZoneInfo>${zones}</availabilityZoneInfo></${root}>`);
  });
  const hostWith = (salt?: string) => {
    const account = { endpoint: front.url, region: "us-east-1", credentials: DUMMY };
    return new Host({ ...account, timeScale: TIME_SCALE, salt });
  };

  /** Returns the attributes once a second host has found nothing to change. */
  const settle = async (props: Props<typeof kind>, salt?: string) => {
    const [it, later] = [subject(), hostWith(salt)];
    const made = await hostWith(salt).reconcile(it, { props, options });
    const { attributes } = await later.read(it, { props, attributes: made, options });
    const compared = salt === undefined ? props : later.seal(kind, props);
    assert.equal(diff(it, { props: compared, olds: compared, attributes }).action, "noop");
    return { made, remove: () => later.delete(it, { props, attributes, options }) };
  };

  /** The chunks that have been written since this was last asked, put together. */
  const takeWritten = () => {
    const chunks = front.seen.splice(0).flatMap(({ body }) => {
      const call = JSON.parse(body.startsWith("{") ? body : "{}") as Record<string, string>;
      const value = call.SecretBinary ?? call.Value;
      return value === undefined ? [] : [{ name: call.Name ?? "", value }];
    });
    chunks.sort((a, b) => a.name.localeCompare(b.name));
    return Buffer.concat(chunks.map(({ value }) => Buffer.from(value, "base64"))).toString();
  };

  for (const store of ["secretsManager", "ssm"] as const) {
    await t.test(`sealed content is written to ${store}`, async () => {
      const { remove } = await settle({ content, store }, "salt");
      assert.equal(takeWritten(), content);
      await remove();
    });
  }

  await t.test("sealed content in S3 can be fetched from its presigned URL", async () => {
    assert.ok((await fetch(`${cloud}/boot`, { method: "PUT" })).ok);
    const props = { content, store: "s3", bucket: "boot", presignSeconds: 600 } as const;
    const { made, remove } = await settle(props, "salt");
    const [url = ""] = /http:[^\s'"]+X-Amz-Expires=600[^\s'"]+/.exec(made.userData) ?? [];
    assert.equal(await (await fetch(url)).text(), content);
    await remove();
    assert.equal((await fetch(url)).status, 404);
  });

  await t.test("without a salt, content is compared in plain, as it was in 0.1.0", async () => {
    await settle({ content, store: "ssm" });
    assert.equal(takeWritten(), content);
  });
});

test("sealing content, or using a placeholder in it, needs a salt", async () => {
  const host = new Host({ endpoint: "http://127.0.0.1:9" });
  const refused = { code: "invalid-input", message: /needs the host option `salt`/ };
  assert.throws(() => host.seal(kind, { content }), refused);
  const props = { content: `#!/bin/sh\necho ekstep-secret:${"0".repeat(32)}` };
  await assert.rejects(host.reconcile(subject(), { props }), refused);
});
