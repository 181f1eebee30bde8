// A server on the official SDK that needs OAuth, and whose refresh tokens work once. It prints its URL.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { InvalidGrantError, InvalidTokenError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { getOAuthProtectedResourceMetadataUrl, mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

const app = createMcpExpressApp();
const listener = app.listen(0, "127.0.0.1");
await once(listener, "listening");
const url = new URL(`http://127.0.0.1:${listener.address().port}/mcp`);

const clients = new Map();
const challenges = new Map();
let tokens = {};
let refreshes = 0;

function issue(resource) {
  if (resource?.href !== url.href) throw new InvalidGrantError("another resource");
  tokens = { token_type: "bearer", access_token: `private-${randomUUID()}`, refresh_token: `private-${randomUUID()}`, expires_in: 3600 };
  return tokens;
}

const provider = {
  clientsStore: { getClient: (id) => clients.get(id), registerClient: (client) => clients.set(client.client_id, client) && client },
  async authorize(_client, { redirectUri, state, codeChallenge }, response) {
    const code = randomUUID();
    challenges.set(code, codeChallenge);
    response.redirect(`${redirectUri}?${new URLSearchParams({ code, state })}`);
  },
  challengeForAuthorizationCode: async (_client, code) => challenges.get(code),
  exchangeAuthorizationCode: async (_client, _code, _verifier, _redirect, resource) => issue(resource),
  async exchangeRefreshToken(_client, token, _scopes, resource) {
    if (token !== tokens.refresh_token) throw new InvalidGrantError("spent");
    refreshes++;
    return issue(resource);
  },
  async verifyAccessToken(token) {
    if (token !== tokens.access_token) throw new InvalidTokenError("expired");
    return { token, clientId: "bylaw", scopes: [], expiresAt: Date.now() / 1000 + 60 };
  },
};
app.use(mcpAuthRouter({ provider, issuerUrl: new URL(url.origin), resourceServerUrl: url }));

app.post("/mcp", requireBearerAuth({ verifier: provider, resourceMetadataUrl: getOAuthProtectedResourceMetadataUrl(url) }), async (request, response) => {
  const server = new McpServer({ name: "tracker", version: "1" });
  server.registerTool("whoami", { description: "Tells the caller its token, and ends that token." }, ({ authInfo }) => {
    tokens = { ...tokens, access_token: undefined };
    return { content: [{ type: "text", text: `${authInfo.token} after ${refreshes} refreshes` }] };
  });
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await server.connect(transport);
  await transport.handleRequest(request, response, request.body);
});
app.all("/mcp", (_request, response) => response.sendStatus(405));
console.log(url.href);
