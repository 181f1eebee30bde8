// The ways to sign a text, and the requests that carry a signature.

const encoder = new TextEncoder();

const toBase64URL = (buffer) =>
  btoa(String.fromCharCode(...new Uint8Array(buffer))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

export const fromBase64URL = (text) =>
  Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));

// post returns the result of a request, or throws its refusal.
export async function post(path, body = {}, headers = {}) {
  let envelope;
  try {
    const response = await fetch(path, { method: "POST", headers: { "Content-Type": "application/json", ...headers }, body: JSON.stringify(body) });
    envelope = await response.json();
  } catch {
    throw new Error("bylaw did not answer. Reload the page to see whether this went through.");
  }
  if (!envelope.error) return envelope.result;
  const { code, reason, hint } = envelope.error;
  if (reason.includes("other sites")) throw new Error(`bylaw does not know itself as ${location.origin}. Its operator must set BRIDGE_PUBLIC_URL to that.`);
  const refused = code !== "BUSY" && code !== "INTERNAL"; // after those, it may still have gone through
  throw Object.assign(new Error(`${reason[0].toUpperCase()}${reason.slice(1)}. ${hint ?? ""}`), { refused });
}

// signRequest returns what a body needs, beside its arguments, to be a signed request.
export async function signRequest(path, body, sign, signal, headers) {
  const { message, ...terms } = await post(`/console/prepare${path}`, body, headers);
  return { ...terms, ...(await signText(message, sign, signal)) };
}

// signText gives no signature once the signal has aborted. A wallet's prompt cannot be closed from here, so its late answer is dropped.
export async function signText(message, sign, signal) {
  signal.throwIfAborted();
  const proof = await sign(message, signal);
  signal.throwIfAborted();
  return proof;
}

function requirePasskeys() {
  if (!window.PublicKeyCredential) throw new Error("Passkeys need an HTTPS address, or localhost, and a browser that has them.");
}

// passkey signs with one of the given credentials, or else with whichever the person picks.
export const passkey = (ids = []) => async (message, signal) => {
  requirePasskeys();
  const { rawId, response } = await navigator.credentials.get({
    signal,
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
export async function createPasskey(name, signal) {
  requirePasskeys();
  const random = () => crypto.getRandomValues(new Uint8Array(16));
  const { rawId, response } = await navigator.credentials.create({
    signal,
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

export const wallet = (wanted) => async (message, signal) => {
  const hex = Array.from(encoder.encode(message), (byte) => byte.toString(16).padStart(2, "0")).join("");
  const address = await walletAddress(wanted);
  signal.throwIfAborted();
  return { signature: await window.ethereum.request({ method: "personal_sign", params: [`0x${hex}`, address] }) };
};

export const practiceSecret = () => ("practice" in document.body.dataset ? localStorage.getItem("practice") : null);

export const practice = (name) => (message) => post("/console/practice", { secret: practiceSecret(), name, message });

// running is the page's one signing that is under way.
let running;

// cancel ends it, whether or not its prompt is ever answered.
export function cancel() {
  if (!running) return;
  running.controller.abort();
  running.form.ariaBusy = "false";
  running = undefined;
}

addEventListener("pagehide", cancel);

// attempt runs work in a form, and shows why it failed. A second press of a button does
// nothing meanwhile, but picking another way to sign gives up the first.
export async function attempt(form, work, way) {
  if (running && (!running.way || running.way === way)) return;
  cancel();
  const controller = new AbortController();
  const problem = form.querySelector("#problem");
  running = { form, way, controller };
  problem.hidden = true;
  form.ariaBusy = "true";
  try {
    await work(controller.signal);
  } catch (error) {
    if (controller.signal.aborted) return;
    const declined = error.name === "NotAllowedError" || error.code === 4001;
    problem.textContent = declined ? "Nothing was signed: it was cancelled, or this device has no key for it." : error.message;
    problem.hidden = false;
  } finally {
    if (running?.controller === controller) cancel();
  }
}

document.addEventListener("click", async ({ target }) => {
  if (!target.dataset.copy) return;
  const source = document.getElementById(target.dataset.copy);
  getSelection().selectAllChildren(source);
  const label = (target.dataset.label ??= target.textContent);
  const copying = navigator.clipboard?.writeText(source.textContent) ?? Promise.reject();
  target.textContent = await copying.then(() => "Copied", () => "Selected: copy it by hand");
  setTimeout(() => (target.textContent = label), 3000);
});
