// The ways to sign a text, and the requests that carry a signature.

const encoder = new TextEncoder();

const toBase64URL = (buffer) =>
  btoa(String.fromCharCode(...new Uint8Array(buffer))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

export const fromBase64URL = (text) =>
  Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));

// post returns the result of a request, or throws its refusal.
export async function post(path, body = {}) {
  let envelope;
  try {
    const response = await fetch(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
    envelope = await response.json();
  } catch {
    throw new Error("bylaw did not answer. Reload the page to see whether this went through.");
  }
  if (!envelope.error) return envelope.result;
  const { reason, hint } = envelope.error;
  if (reason.includes("other sites")) throw new Error(`bylaw does not know itself as ${location.origin}. Its operator must set BRIDGE_PUBLIC_URL to that.`);
  throw new Error(`${reason[0].toUpperCase()}${reason.slice(1)}. ${hint ?? ""}`);
}

// signRequest returns what a body needs, beside its arguments, to be a signed request.
export async function signRequest(path, body, sign) {
  const { message, ...terms } = await post(`/console/prepare${path}`, body);
  return { ...terms, ...(await sign(message)) };
}

function requirePasskeys() {
  if (!window.PublicKeyCredential) throw new Error("Passkeys need an HTTPS address, or localhost, and a browser that has them.");
}

// passkey signs with one of the given credentials, or else with whichever the person picks.
export const passkey = (ids = []) => async (message) => {
  requirePasskeys();
  const { rawId, response } = await navigator.credentials.get({
    publicKey: {
      challenge: encoder.encode(message),
      allowCredentials: ids.map((id) => ({ type: "public-key", id: fromBase64URL(id) })),
      userVerification: "required",
    },
  });
  return {
    assertion: {
      credential_id: toBase64URL(rawId),
      client_data_json: toBase64URL(response.clientDataJSON),
      authenticator_data: toBase64URL(response.authenticatorData),
      signature: toBase64URL(response.signature),
    },
  };
};

// createPasskey needs no challenge from the server, as the new key then signs a request.
export async function createPasskey(name) {
  requirePasskeys();
  const random = () => crypto.getRandomValues(new Uint8Array(16));
  const { rawId, response } = await navigator.credentials.create({
    publicKey: {
      rp: { name: "bylaw" },
      user: { id: random(), name, displayName: name },
      challenge: random(),
      pubKeyCredParams: [-7, -8, -257].map((alg) => ({ type: "public-key", alg })),
      authenticatorSelection: { residentKey: "required", requireResidentKey: true, userVerification: "required" },
    },
  });
  return { id: toBase64URL(rawId), data: toBase64URL(response.getAuthenticatorData()) };
}

export async function walletAddress(wanted) {
  if (!window.ethereum) throw new Error("This browser has no wallet.");
  const accounts = await window.ethereum.request({ method: "eth_requestAccounts" });
  const address = accounts.find((account) => !wanted || account.toLowerCase() === wanted.toLowerCase());
  if (!address) throw new Error(`Switch your wallet to ${wanted ?? "an account"}, and try again.`);
  return address;
}

export const wallet = (wanted) => async (message) => {
  const hex = Array.from(encoder.encode(message), (byte) => byte.toString(16).padStart(2, "0")).join("");
  const address = await walletAddress(wanted);
  return { signature: await window.ethereum.request({ method: "personal_sign", params: [`0x${hex}`, address] }) };
};

export const practiceSecret = () => ("practice" in document.body.dataset ? localStorage.getItem("practice") : null);

export const practice = (name) => (message) => post("/console/practice", { secret: practiceSecret(), name, message });

// attempt runs one signing at a time in a form, and shows why it failed.
export async function attempt(form, work) {
  if (form.ariaBusy === "true") return;
  const problem = form.querySelector("#problem");
  problem.hidden = true;
  form.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    const declined = error.name === "NotAllowedError" || error.code === 4001;
    problem.textContent = declined ? "Nothing was signed: it was cancelled, or this device has no key for it." : error.message;
    problem.hidden = false;
  } finally {
    form.ariaBusy = "false";
  }
}

document.addEventListener("click", async ({ target }) => {
  if (!target.dataset.copy) return;
  const source = document.getElementById(target.dataset.copy);
  getSelection().selectAllChildren(source);
  await navigator.clipboard.writeText(source.textContent);
  target.textContent = "Copied";
});
