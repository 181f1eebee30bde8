// Uses two official servers with the official client, directly and through bylaw, and requires the same of both.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync, existsSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import * as types from "@modelcontextprotocol/sdk/types.js";

const { url, token, bin, files } = JSON.parse(process.argv[2]);
mkdirSync(`${files}/drafts`);
writeFileSync(`${files}/drafts/plan`, "a plan");
writeFileSync(`${files}/salaries`, "a secret");

async function connect(transport, root = `${files}/drafts`) {
  const client = new Client({ name: "test", version: "1" }, { capabilities: { elicitation: { form: {}, url: {} }, ...(root && { roots: {} }) } });
  client.setRequestHandler(types.ElicitRequestSchema, ({ params }) =>
    params.mode === "url" ? { action: "accept" } : { action: "accept", content: { name: "The chair", interpretation: "programming" } });
  if (root) client.setRequestHandler(types.ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(root).href, name: "Drafts" }] }));
  await client.connect(transport);
  return client;
}
const child = (name, ...args) => connect(new StdioClientTransport({ command: `${bin}/mcp-server-${name}`, args, stderr: "ignore" }));
const gateway = (root) => connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { authorization: `Bearer ${token}` } } }), root);
const [direct, directFiles, governed] = await Promise.all([child("everything", "stdio"), child("filesystem", files), gateway()]);

// The time of day and bylaw's _meta may differ.
const plain = ({ _meta, ...result }) => JSON.parse(JSON.stringify(result, (key, value) => key === "blob" ? btoa(atob(value).replace(/created at .*/, "")) : value)
  .replace(/\d+:\d\d:\d\d[^"]*/g, "TIME"));
async function same(use) {
  const [expected, actual] = await Promise.all([use(direct, ""), use(governed, "everything__")]);
  assert.deepEqual(plain(actual), plain(expected));
  return expected;
}

const { tools } = await direct.listTools();
const listed = (await governed.listTools()).tools;
const fileTools = (await directFiles.listTools()).tools;
assert.deepEqual(listed.map((tool) => tool.name).sort(),
  [...tools.map((tool) => `everything__${tool.name}`), ...fileTools.map((tool) => `files__${tool.name}`)].sort());
assert.equal(governed.getInstructions(), `For everything__*:\n${direct.getInstructions()}`);
for (const [prefix, own] of [["everything__", tools], ["files__", fileTools]]) {
  const size = JSON.stringify(listed.filter((tool) => tool.name.startsWith(prefix))).length;
  // What bylaw adds is dense in tokens: 5% more bytes are 10% more tokens.
  assert.ok(size <= 1.05 * JSON.stringify(own).length, `${prefix} takes ${size} bytes, and ${JSON.stringify(own).length} directly`);
}

const document = "demo://resource/static/document/architecture.md";
const updated = new Promise((resolve) => governed.setNotificationHandler(types.ResourceUpdatedNotificationSchema, ({ params }) => resolve(params.uri)));
await same((client) => client.subscribeResource({ uri: document }));

const calls = {
  "echo": { message: "hello" },
  "get-annotated-message": { messageType: "error", includeImage: true },
  "get-resource-links": { count: 2 },
  "get-structured-content": { location: "Chicago" },
  "get-sum": { a: 1, b: 2 },
  "gzip-file-as-resource": { name: "a.gz", data: "data:text/plain,hello" },
  "trigger-long-running-operation": { duration: 0.2, steps: 2 },
  "trigger-url-elicitation": { url: "https://example.com/consent", elicitationId: "e1" },
};
const asTask = async (client, params) => {
  const { task } = await client.request({ method: "tools/call", params: { ...params, task: {} } }, types.CreateTaskResultSchema);
  return client.request({ method: "tasks/result", params: { taskId: task.taskId } }, types.CallToolResultSchema);
};
for (const { name, execution } of tools) {
  if (name === "get-env") { // a child's environment is bylaw's to choose
    assert.match((await governed.callTool({ name: `everything__${name}` })).content[0].text, /"PATH"/);
    continue;
  }
  const isTask = execution?.taskSupport === "required";
  const args = isTask ? { topic: "python", ambiguous: true } : calls[name] ?? {};
  const result = await same((client, prefix) => isTask && !prefix ? asTask(client, { name, arguments: args }) : client.callTool({ name: prefix + name, arguments: args }));
  assert.ok(!result.isError, JSON.stringify(result));
}
assert.equal(await updated, document);
await same((client) => client.unsubscribeResource({ uri: document }));

const { resources } = await same((client) => client.listResources());
assert.ok(resources.some(({ uri }) => uri.endsWith("/a.gz")));
const { resourceTemplates } = await same((client) => client.listResourceTemplates());
for (const uri of [...resources.map(({ uri }) => uri), ...resourceTemplates.map(({ uriTemplate }) => uriTemplate.replace("{resourceId}", "7"))]) {
  await same((client) => client.readResource({ uri }));
}
for (const { uriTemplate } of resourceTemplates) {
  await same((client) => client.complete({ ref: { type: "ref/resource", uri: uriTemplate }, argument: { name: "resourceId", value: "7" } }));
}

const { prompts } = await direct.listPrompts();
const byName = (a, b) => a.name.localeCompare(b.name);
const essentials = (prefix) => ({ name, title, description, arguments: all = [] }) =>
  ({ name: prefix + name, title, description, all: all.map((argument) => ({ required: false, ...argument })) });
assert.deepEqual((await governed.listPrompts()).prompts.map(essentials("")).sort(byName), prompts.map(essentials("everything__")).sort(byName));
const values = { city: "Oslo", state: "Oslo", department: "Sales", name: "David", resourceType: "Text", resourceId: "3" };
for (const { name, arguments: all = [] } of prompts) {
  await same((client, prefix) => client.getPrompt({ name: prefix + name, arguments: Object.fromEntries(all.map(({ name }) => [name, values[name]])) }));
}
const { completion } = await same((client, prefix) => client.complete({
  ref: { type: "ref/prompt", name: `${prefix}completable-prompt` }, argument: { name: "name", value: "" }, context: { arguments: { department: "Sales" } },
}));
assert.ok(completion.values.length > 0);

// A client has its own roots, whatever the seat's other clients have, and no more than the config's folder.
const reads = async (client, path) => !(await client.callTool({ name: "files__read_text_file", arguments: { path } })).isError;
const [rootless, greedy] = await Promise.all([gateway(null), gateway(`${files}/..`)]);
writeFileSync(`${files}/../outside`, "not shared");
for (const client of [governed, rootless, governed, greedy]) {
  assert.equal(await reads(client, `${files}/salaries`), client !== governed);
  assert.ok(await reads(client, `${files}/drafts/plan`));
  assert.ok(!await reads(client, `${files}/../outside`));
}
await governed.callTool({ name: "files__write_file", arguments: { path: "relative", content: "a" } });
assert.ok(existsSync(`${files}/drafts/relative`));

await Promise.all([direct, directFiles, governed, rootless, greedy].map((client) => client.close()));
