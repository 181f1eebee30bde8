// An agent on the official MCP client uses the official servers through bylaw.
// Usage: gateway.mjs CONFIG_JSON. Text that bylaw must not keep starts with "private-".
import assert from "node:assert/strict";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { Wallet } from "ethers";

const { server, name, root, bridgeURL, keyFile } = JSON.parse(process.argv[2]);

const client = new Client({ name: "agent", version: "1" });
await client.connect(
  server.url
    ? new StreamableHTTPClientTransport(new URL(server.url), { requestInit: { headers: server.headers } })
    : new StdioClientTransport(server),
);
// From here on the client checks each answer against its tool's output schema.
const { tools } = await client.listTools();
assert.ok(tools.find((tool) => tool.name === "files__write_file").outputSchema);
const call = (name, args, options) => client.callTool({ name, arguments: args }, undefined, options);

const draft = `${root}/drafts/${name}`;
const written = await call("files__write_file", { path: draft, content: "private-draft" });
assert.ok(!written.isError && Number.isInteger(written._meta.audit_id));
assert.equal((await call("files__read_text_file", { path: draft })).structuredContent.content, "private-draft");

const missing = await call("files__read_text_file", { path: `${root}/private-missing` });
assert.ok(missing.isError);
assert.match(missing.content[0].text, /ENOENT/);

for (const path of [`${root}/${name}-outside`, `${root}/drafts/../${name}-climbed`]) {
  const args = { path, content: "held-text" };
  let held;
  const id = await new Promise((resolve) => {
    held = call("files__write_file", args, { onprogress: ({ message }) => resolve(message.match(/proposal (\S+):/)[1]) });
  });
  let proposal = (await call("proposal_get", { id })).structuredContent.result;
  assert.deepEqual(proposal.arguments, args);
  assert.ok(!existsSync(path));

  const signature = await new Wallet(readFileSync(keyFile, "utf8").trim()).signMessage(proposal.vote_messages.approve);
  const body = JSON.stringify({ proposal_id: proposal.id, vote: "approve", signature });
  assert.ok((await fetch(`${bridgeURL}/votes`, { method: "POST", body })).ok);
  assert.match((await held).content[0].text, /Successfully wrote/);
  proposal = (await call("proposal_get", { id })).structuredContent.result;
  assert.equal(proposal.state, "executed");
  assert.equal(readFileSync(path, "utf8"), "held-text");

  rmSync(path);
  const again = await call("files__write_file", { ...args, proposal_id: proposal.id });
  assert.deepEqual(again.content, proposal.result.content);
  assert.ok(!existsSync(path));
}

const image = (await call("everything__get-tiny-image", {})).content.find((block) => block.type === "image");
assert.equal(Buffer.from(image.data, "base64").subarray(1, 4).toString(), "PNG");
assert.equal(typeof (await call("everything__get-structured-content", { location: "Chicago" })).structuredContent.temperature, "number");
assert.ok((await call("everything__get-sum", { a: "private-one" })).isError);

const updates = [];
await call("everything__trigger-long-running-operation", { duration: 0.6, steps: 3 }, { onprogress: (update) => updates.push(update) });
assert.deepEqual(updates[0], { progress: 1, total: 3 });

await client.close();
