// Prints who signed each post on standard input, as a forum written with ethers would find out.
import { readFileSync } from "node:fs";
import { verifyMessage } from "ethers";

for (const line of readFileSync(0, "utf8").trimEnd().split("\n")) {
  const { address, body, nonce, title, signature } = JSON.parse(line);
  console.log(verifyMessage(JSON.stringify({ address, body, nonce, title }), signature));
}
