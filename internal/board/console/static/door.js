// Signing in, claiming, recovering and joining.
import * as keys from "./keys.js";
import * as recovery from "./recovery.js";
import * as session from "./session.js";

const form = document.getElementById("door");
const door = document.body.dataset.door;
const secrets = new URLSearchParams(location.hash.slice(1));

// A link's secret leaves the address bar and the history at once.
history.replaceState(null, "", location.pathname + location.search);
addEventListener("hashchange", () => location.reload());

async function enter(answer) {
  sessionStorage.removeItem("claim code");
  await session.keep(answer);
  if (location.pathname === `/console/${door}`) location.replace("/console/");
  else location.reload();
}

async function signIn(sign, signal) {
  await enter(await keys.post("/console/session", await keys.signRequest("/login", {}, sign, signal)));
}

// A passkey outlives a failed attempt, so that trying again leaves no strays on the device.
let created;

// The key last offered for an invitation, by which the page finds out that a join whose answer was lost went through.
const offeredSlot = `offered ${document.body.dataset.ledger}`;

// check returns what the door says of the form, before any key is made.
function check() {
  const body = { code: form.elements.code?.value ?? sessionStorage.getItem("invitation"), name: form.elements.name?.value.normalize() || undefined };
  const offered = door === "join" ? JSON.parse(localStorage.getItem(offeredSlot)) : null;
  return keys.post(`/console/check/${door}`, { ...body, ...offered }).then((answer) => ({ code: body.code, ...answer }));
}

function showJoined(fingerprint) {
  document.getElementById("fingerprint").textContent = fingerprint;
  form.hidden = true;
  document.getElementById("joined").hidden = false;
  document.getElementById("joined").focus();
}

async function enrol(way, signal) {
  const body = door === "join" ? {} : { recovery_address: recovery.savedAddress() };
  const { code, name, fingerprint } = await check();
  if (fingerprint) return showJoined(fingerprint);
  let key, sign;
  if (way === "passkey") {
    created ??= await keys.createPasskey(name, signal);
    key = { passkey: created.data, label: form.elements.label.value.trim() || undefined };
    sign = keys.passkey([created.id]);
  } else {
    key = { address: await keys.walletAddress() };
    sign = keys.wallet(key.address);
  }
  Object.assign(body, key, { code, name, signed: await keys.signRequest(door === "join" ? "/join" : "/login", {}, sign, signal) });
  if (door !== "join") return enter(await recovery.send(`/console/${door}`, body));
  localStorage.setItem(offeredSlot, JSON.stringify(key));
  showJoined((await keys.post("/console/join", body)).fingerprint);
}

async function signInByLink(login) {
  try {
    await enter(await keys.post("/console/session", JSON.parse(new TextDecoder().decode(keys.fromBase64URL(login)))));
  } catch (error) {
    if (!error.refused && error.name === "Error") throw error; // bylaw is down or busy, or this browser cannot keep a session
    throw new Error("This sign-in link has been used, has expired or is not whole. Run “bylaw board login” for a new one, or sign in below.");
  }
}

function deviceName() {
  const [system] = navigator.userAgent.match(/iPhone|iPad|Android|Windows|Mac|CrOS|Linux/) ?? [""];
  return system.replace("CrOS", "Chromebook");
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const { value: way, dataset } = event.submitter;
  keys.attempt(form, (signal) => (door === "signin" ? signIn(keys[way](dataset.name), signal) : enrol(way, signal)), way);
});

const prepare = {
  async signin(signal) {
    if (location.pathname !== "/console/signin") await session.resume();
    if (secrets.has("practice")) localStorage.setItem("practice", secrets.get("practice"));
    for (const button of form.querySelectorAll("[value=practice]")) button.hidden = !keys.practiceSecret();
    if (keys.practiceSecret()) form.querySelector("[value=passkey]").classList.remove("primary");
    if (secrets.has("practice")) await signIn(keys.practice(secrets.get("name")), signal);
    if (secrets.has("login")) await signInByLink(secrets.get("login"));
  },
  async claim(signal) {
    // The code has left the address, so the tab keeps it for Back and a reload.
    if (secrets.has("code")) sessionStorage.setItem("claim code", secrets.get("code"));
    form.elements.code.value = sessionStorage.getItem("claim code") ?? "";
    document.getElementById("code-field").hidden = secrets.has("code");
    await recovery.show(signal);
  },
  recover: recovery.show,
  async join() {
    if (secrets.has("code")) sessionStorage.setItem("invitation", secrets.get("code"));
    document.getElementById("invited").textContent = secrets.get("name") ?? "a member";
    const offer = (shown) => ["ways", "label-field"].forEach((id) => (document.getElementById(id).hidden = !shown));
    offer(false);
    if (!sessionStorage.getItem("invitation")) throw new Error("Open the whole link of your invitation again.");
    const { name, fingerprint } = await check();
    document.getElementById("invited").textContent = name;
    offer(true);
    if (fingerprint) showJoined(fingerprint);
  },
};
if (form.elements.label) form.elements.label.value ||= deviceName();
keys.attempt(form, prepare[door]);
