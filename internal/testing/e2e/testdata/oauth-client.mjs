// The official client signs in to bylaw by URL alone, and calls a server through it.
// Usage: oauth-client.mjs URL. It prints its proposal's id, then "restart", and goes on at a line of input.
import assert from "node:assert/strict";
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const url = new URL(process.argv[2]);
const redirectUrl = "https://chat.example/callback"; // which is read, and never opened
const saved = { authorizations: [], tokens: [] };
const authProvider = {
  redirectUrl,
  clientMetadata: { client_name: "Chat", redirect_uris: [redirectUrl] },
  clientInformation: () => saved.client,
  saveClientInformation: (client) => void (saved.client = client),
  tokens: () => saved.tokens.at(-1),
  saveTokens: (tokens) => void saved.tokens.push(tokens),
  codeVerifier: () => saved.verifier,
  saveCodeVerifier: (verifier) => void (saved.verifier = verifier),
  redirectToAuthorization: (address) => void saved.authorizations.push(address),
};

// browse is the person: choose a seat, and wait for the board.
async function browse(address) {
  const waiting = await fetch(address, { method: "POST", body: new URLSearchParams({ seat: "delivery" }) });
  console.log((await waiting.text()).match(/console\/items\/([0-9a-f-]+)/)[1]);
  for (;;) {
    const location = (await fetch(waiting.url, { redirect: "manual" })).headers.get("Location");
    if (location) return new URL(location).searchParams.get("code");
    await setTimeout(100);
  }
}

const newTransport = () => new StreamableHTTPClientTransport(url, { authProvider });
const first = newTransport();
await assert.rejects(new Client({ name: "chat", version: "1" }).connect(first), UnauthorizedError);
await first.finishAuth(await browse(saved.authorizations[0]));
const client = new Client({ name: "chat", version: "1" });
await client.connect(newTransport());

let calls = 0;
async function call() {
  const { content } = await client.callTool({ name: "tracker__whoami", arguments: {} });
  assert.equal(content[0].text, `[masked by bylaw] after ${calls++} refreshes`);
}

async function endAccessToken() {
  const { client_id, client_secret } = saved.client;
  const body = new URLSearchParams({ client_id, client_secret, token: saved.tokens.at(-1).access_token });
  assert.ok((await fetch(new URL("/oauth/revoke", url), { method: "POST", body })).ok);
}

await call();
await endAccessToken();
await call();
console.log("restart");
await once(process.stdin, "data");
await call();
await endAccessToken();
await call();
assert.equal(new Set(saved.tokens.map((tokens) => tokens.refresh_token)).size, 3);
assert.equal(saved.authorizations.length, 1);
await client.close();
process.exit();
