// Checks the cards at the given paths against the JWKS beside them, with A2A's JavaScript SDK.
import { verifyAgentCardSignature } from "@a2a-js/sdk";
import { decodeProtectedHeader, importJWK } from "jose";

const [base, ...paths] = process.argv.slice(2);
const get = async (path) => (await fetch(base + path)).json();
const { keys } = await get("/.well-known/jwks.json");
const verify = verifyAgentCardSignature((kid) => importJWK(keys.find((key) => key.kid === kid)));
const judge = (card) => verify(card).then(() => "valid", () => "invalid");
console.debug = () => {}; // the SDK logs each bad signature

for (const path of paths) {
  const card = await get(path);
  const { alg } = decodeProtectedHeader(card.signatures[0]);
  console.log(`${card.name} ${alg}: ${await judge(card)}; changed: ${await judge({ ...card, version: "9" })}`);
}
