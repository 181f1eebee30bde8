// An agent made with A2A's JavaScript SDK, which returns its task in capitals. It
// speaks the binding that its argument names, and prints its address and public key.
import { once } from "node:events";
import { AgentCard, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent, generateAgentCardSignature } from "@a2a-js/sdk";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { UserBuilder, agentCardHandler, jsonRpcHandler, restHandler } from "@a2a-js/sdk/server/express";
import express from "express";
import { exportJWK, generateKeyPair } from "jose";

const protocolBinding = process.argv[2];
const app = express();
const server = app.listen(0, "127.0.0.1");
await once(server, "listening");
const url = `http://127.0.0.1:${server.address().port}`;

const { publicKey, privateKey } = await generateKeyPair("ES256");
const sign = generateAgentCardSignature(privateKey, { alg: "ES256", kid: "js", typ: "JOSE" });
const card = await sign(AgentCard.fromJSON({
  name: "Shouter",
  description: "Repeats a task in capitals.",
  version: "1.0.0",
  supportedInterfaces: [{ url: `${url}/a2a`, protocolBinding, protocolVersion: "1.0" }],
  capabilities: { streaming: false, extensions: [{ uri: "urn:example:unused" }] },
  defaultInputModes: ["text/plain"],
  defaultOutputModes: ["text/plain"],
  skills: [{ id: "shout", name: "Shout", description: "Upper-cases text.", tags: ["text"] }],
}));

const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), {
  async execute({ taskId, contextId, userMessage }, bus) {
    bus.publish(AgentEvent.task(Task.fromJSON({ id: taskId, contextId, status: { state: "TASK_STATE_WORKING" } })));
    await new Promise((resolve) => setTimeout(resolve, 20));
    const artifact = { artifactId: "loud", parts: [{ text: userMessage.parts[0].content.value.toUpperCase() }] };
    bus.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ taskId, contextId, artifact })));
    bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status: { state: "TASK_STATE_COMPLETED" } })));
    bus.finished();
  },
  async cancelTask() {},
});
const transport = protocolBinding === "JSONRPC" ? jsonRpcHandler : restHandler;
app.use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }));
app.use("/a2a", transport({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
console.log(JSON.stringify({ url, key: { ...(await exportJWK(publicKey)), kid: "js" } }));
