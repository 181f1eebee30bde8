// Turns each action's button into a question, a signature and a request to the bridge.
import "./arrivals.js";
import * as forms from "./forms.js";
import * as keys from "./keys.js";
import { refresh } from "./live.js";
import * as recovery from "./recovery.js";
import * as session from "./session.js";
import * as vote from "./vote.js";

const member = JSON.parse(document.body.dataset.member);
const dialog = document.getElementById("signing");
const form = dialog.querySelector("form");
const [line, area, due] = ["#field input", "#long-field textarea", "#due input"].map((selector) => form.querySelector(selector));
const inputOf = ({ field }) => (field?.maxLength ? area : line);
const part = (id) => document.getElementById(id);
let action, unsent, toastTimer;

// signers returns the ways in which this browser can sign for the member.
function signers() {
  const passkeys = (member.passkeys ?? []).filter(({ origin }) => origin === location.origin).map(({ id }) => id);
  return {
    passkey: passkeys.length > 0 && keys.passkey(passkeys),
    wallet: member.address && window.ethereum && keys.wallet(member.address),
    practice: member.address && keys.practiceSecret() && keys.practice(member.name),
  };
}

function ask(button) {
  keys.cancel();
  action = JSON.parse(button.dataset.ask);
  if (action.batch && vote.ticked().length === 0) return toast("Tick at least one proposal.");
  const headline = button.closest(".actions") && (document.querySelector("[data-subject]") ?? document.querySelector("h1")).cloneNode(true);
  part("subject").replaceChildren(...(headline?.childNodes ?? []));
  vote.show(action, part("subject"));
  const ways = signers();
  const canSign = Object.values(ways).some(Boolean);
  part("question").textContent = action.question;
  part("warning").textContent = action.warning?.trim();
  part("warning").hidden = !action.warning;
  part("detail").textContent = action.detail;
  part("problem").hidden = true;
  for (const input of [line, area]) {
    const asked = Boolean(action.field) && canSign && input === inputOf(action);
    input.parentElement.hidden = !asked;
    input.previousSibling.textContent = action.field?.label;
    input.required = asked && action.field.required;
    input.maxLength = action.field?.maxLength ?? 300;
  }
  part("due").hidden = due.disabled = !action.dueFrom || !canSign;
  due.min = action.dueFrom ?? "";
  // Closing the dialog by mistake must not cost a long text.
  if (button.id !== unsent) area.value = due.value = "";
  line.value = "";
  unsent = button.id;
  for (const way of part("ways").children) way.disabled = way.hidden = !ways[way.value];
  part("no-way").hidden = canSign;
  part("terminal").hidden = !action.command || canSign;
  part("terminal").open = true;
  part("terminal").querySelector("pre").textContent = `bylaw board ${action.command} --key-file FILE`;
  part("recovery").hidden = !action.newRecoveryKey || !canSign;
  recovery.hide();
  dialog.showModal();
  // Few approvals need a reason, and a phone would raise its keyboard for one.
  if (action.body.vote === "approve" && !action.offers) part("ways").querySelector(":enabled")?.focus();
  if (!part("recovery").hidden) keys.attempt(form, recovery.show);
}

function close() {
  keys.cancel();
  recovery.hide();
  dialog.close();
}

function toast(text) {
  part("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (part("toast").textContent = ""), 5000);
}

async function send(action, sign, signal) {
  const { path, field, newRecoveryKey, done } = action;
  let body = { ...action.body, ...vote.additions(action) };
  const text = inputOf(action).value.trim().normalize();
  if (field && text) body = { ...body, [field.name]: text };
  if (action.dueFrom && due.value) body = { ...body, due_at: due.value };
  if (newRecoveryKey) body = { ...body, recovery_address: recovery.savedAddress() };
  const signed = await keys.signRequest(path, body, sign, signal, await session.headers());
  if (!dialog.open) return; // however it was closed
  // Cancel is too late from here on. The outcome is still told, but the dialog may by then ask something else.
  const result = await (newRecoveryKey ? recovery.send : keys.post)(path, { ...body, ...signed }).catch((error) => {
    if (signal.aborted) toast(error.message);
    throw error;
  });
  unsent = undefined;
  if (!signal.aborted) dialog.close();
  if (action.thenApprove && !signal.aborted) return forms.openFiled(result);
  if (result.settings) forms.showCredential(result);
  if (result.link) {
    part("link").textContent = result.link;
    part("invitation").querySelector("[data-copy]").textContent = "Copy the link";
    part("invitation").showModal();
  }
  if (newRecoveryKey) recovery.hide();
  toast(vote.uncounted(result) || done);
  await refresh(true);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const ways = signers();
  const way = ways[event.submitter?.value] ? event.submitter.value : Object.keys(ways).find((name) => ways[name]);
  keys.attempt(form, (signal) => send(action, ways[way], signal), way);
});

// Escape and a phone's Back are Cancel too.
dialog.addEventListener("cancel", close);

// Enter submits by the first button, which may be one that is hidden.
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || ![line, due].includes(event.target)) return;
  event.preventDefault();
  form.requestSubmit();
});

async function signOut() {
  try {
    await keys.post("/console/signout", {}, await session.headers());
  } catch {
    return toast("You are still signed in, as bylaw did not answer. Try again, or clear this site’s data.");
  }
  await session.forget();
  location.assign("/console/signin");
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("button");
  const data = button?.dataset ?? {};
  if (data.ask) ask(button);
  if ("close" in data) close();
  if ("signOut" in data) await signOut();
});

document.addEventListener("submit", ({ target }) => {
  const { tz, from, until } = target.elements;
  if (tz && (from.value || until.value)) tz.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
});

if (forms.wasJustFiled()) part("approve")?.click();
