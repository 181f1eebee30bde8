// Keeps a session that is not in a cookie, for worker.js to send.

const entry = "/console/session";
let policy;

// keep takes the answer to a sign-in, which has a token only on this machine's own addresses.
export async function keep({ token }) {
  if (!token) return;
  if (!navigator.serviceWorker) throw new Error("To stay signed in at this address, the browser must allow service workers. Try a window that is not private.");
  await (await caches.open("session")).put(entry, new Response(token));
  const rules = { createScriptURL: () => "/console/worker.js" };
  policy ??= window.trustedTypes?.createPolicy("worker", rules) ?? rules;
  await navigator.serviceWorker.register(policy.createScriptURL(""));
  await navigator.serviceWorker.ready;
}

export const token = async () => (await window.caches?.match(entry))?.text();

// headers carry the session in a request that the worker leaves alone.
export async function headers() {
  const bearer = await token();
  return bearer ? { Authorization: `Bearer ${bearer}` } : {};
}

export const forget = async () => window.caches?.delete("session");

// resume loads the page again if a forced reload went past the worker.
export async function resume() {
  const retried = sessionStorage.getItem("resumed") > Date.now() - 2000; // lest a browser that always skips it loop
  if (retried || navigator.serviceWorker?.controller || !(await token())) return;
  sessionStorage.setItem("resumed", Date.now());
  location.reload();
}
