// Shows a new recovery key. Until it is sent, this browser keeps it as a draft, so
// that Back, a reload or a second tab shows the key that was saved and not another.
import { post } from "./keys.js";

const slot = `recovery ${document.body.dataset.ledger} ${location.pathname}`;
const saved = document.getElementById("saved");
const stored = () => JSON.parse(localStorage.getItem(slot));
let shown;

// The tick belongs to one key, so it is never left to the browser to restore.
saved?.addEventListener("change", () => sessionStorage.setItem(slot, saved.checked ? shown.address : ""));

export async function show(signal) {
  if (!shown) {
    const made = stored() ?? (await post("/console/recovery-key"));
    shown = stored() ?? made; // another tab may have been quicker
    localStorage.setItem(slot, JSON.stringify(shown));
  }
  signal.throwIfAborted();
  document.getElementById("recovery-key").textContent = shown.key;
  saved.checked = sessionStorage.getItem(slot) === shown.address;
  saved.disabled = false;
}

export function hide() {
  document.getElementById("recovery-key").textContent = "";
  saved.disabled = true;
}

export function savedAddress() {
  if (!shown || !saved.checked) throw new Error("Save the recovery key first. If none is shown, reload the page.");
  return shown.address;
}

// send posts the request that puts the key in force. The draft goes first, as a key that may work must not stay in the browser.
export async function send(path, body) {
  const draft = shown;
  localStorage.removeItem(slot);
  try {
    const result = await post(path, body);
    shown = undefined;
    return result;
  } catch (error) {
    if (error.refused) localStorage.setItem(slot, JSON.stringify(draft));
    throw error;
  }
}
