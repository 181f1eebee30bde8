// An agent on the official MCP client, and a board that signs with ethers.
// Usage: agent.mjs CONFIG_JSON. It prints the proposal's id.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { Wallet } from "ethers";

const { server, bridgeURL, keyFiles, vto } = JSON.parse(process.argv[2]);

const client = new Client({ name: "agent", version: "1" });
const transportErrors = [];
client.onerror = (error) => transportErrors.push(error.message);
await client.connect(
  server.url
    ? new StreamableHTTPClientTransport(new URL(server.url), { requestInit: { headers: server.headers } })
    : new StdioClientTransport(server),
);

async function call(name, args) {
  const answer = await client.callTool({ name, arguments: args });
  const envelope = answer.structuredContent;
  assert.deepEqual(JSON.parse(answer.content[0].text), envelope);
  assert.equal(answer.isError ?? false, "error" in envelope);
  assert.ok(Number.isInteger(envelope.audit_id));
  return envelope;
}

async function approve(keyFile, proposal) {
  const wallet = new Wallet(readFileSync(keyFile, "utf8").trim());
  const signature = await wallet.signMessage(proposal.vote_messages.approve);
  const response = await fetch(`${bridgeURL}/votes`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ proposal_id: proposal.id, vote: "approve", signature }),
  });
  assert.ok(response.ok, await response.text());
}

const { tools } = await client.listTools();
assert.ok(tools.some((tool) => tool.name === "vto_update"));

const { error } = await call("vto_update", { vto, idempotency_key: randomUUID() });
assert.equal(error.code, "PROPOSAL_REQUIRED");
let { result: proposal } = await call("proposal_create", { ...error.draft_proposal, idempotency_key: randomUUID() });
assert.equal(proposal.state, "pending");

await approve(keyFiles[0], proposal);
assert.equal((await call("proposal_get", { id: proposal.id })).result.state, "pending");
assert.notDeepEqual((await call("vto_get", {})).result?.vto, vto);

await approve(keyFiles[1], proposal);
for (let tries = 0; tries < 6 && proposal.state !== "executed"; tries++) {
  proposal = (await call("proposal_get", { id: proposal.id, wait_seconds: 10 })).result;
}
assert.equal(proposal.state, "executed");
assert.deepEqual((await call("vto_get", {})).result.vto, vto);

const again = await call("vto_update", { vto, proposal_id: proposal.id, idempotency_key: randomUUID() });
assert.deepEqual(again.result, proposal.result);

assert.deepEqual(transportErrors, []);
await client.close();
console.log(proposal.id);
