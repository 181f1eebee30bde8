// Turns each action's button into a question, a signature and a request to the bridge.
import * as keys from "./keys.js";
import { refresh } from "./live.js";

const member = JSON.parse(document.body.dataset.member);
const dialog = document.getElementById("signing");
const form = dialog.querySelector("form");
const input = form.querySelector("input");
const part = (id) => document.getElementById(id);
let action, toastTimer;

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
  action = JSON.parse(button.dataset.ask);
  const headline = button.closest(".actions") && document.querySelector("h1").cloneNode(true);
  part("subject").replaceChildren(...(headline?.childNodes ?? []));
  const ways = signers();
  const canSign = Object.values(ways).some(Boolean);
  part("question").textContent = action.question;
  part("detail").textContent = action.detail;
  part("problem").hidden = true;
  part("field").hidden = !action.field || !canSign;
  part("field").firstChild.textContent = action.field?.label;
  input.value = "";
  input.required = Boolean(action.field?.required);
  for (const way of part("ways").children) way.disabled = way.hidden = !ways[way.value];
  part("no-way").hidden = canSign;
  part("terminal").hidden = !action.command || canSign;
  part("terminal").open = true;
  part("terminal").querySelector("pre").textContent = `bylaw board ${action.command} --key-file FILE`;
  dialog.showModal();
}

async function send({ path, message, field, done, body }, sign) {
  if (field && input.value.trim()) body = { ...body, [field.name]: input.value.trim() };
  const signed = message ? await sign(message) : await keys.signRequest(path, body, sign);
  const result = await keys.post(path, { ...body, ...signed });
  dialog.close();
  if (result.link) {
    part("link").textContent = result.link;
    part("invitation").showModal();
  }
  part("toast").textContent = done;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (part("toast").textContent = ""), 5000);
  await refresh(true);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const ways = signers();
  const sign = ways[event.submitter?.value] || Object.values(ways).find(Boolean);
  keys.attempt(form, () => send(action, sign));
});

// Enter submits by the first button, which may be one that is hidden.
input.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  form.requestSubmit();
});

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("button");
  const data = button?.dataset ?? {};
  if (data.ask) ask(button);
  if ("close" in data) dialog.close();
  if ("signOut" in data) {
    await keys.post("/console/signout");
    location.assign("/console/signin");
  }
});

document.addEventListener("submit", ({ target }) => {
  const { tz, from, until } = target.elements;
  if (tz && (from.value || until.value)) tz.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
});
