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

async function enrol(way, signal) {
  const name = form.elements.name?.value ?? secrets.get("name");
  const body = { name, code: form.elements.code?.value ?? secrets.get("code") };
  if (door !== "join") body.recovery_address = recovery.savedAddress();
  let sign;
  if (way === "passkey") {
    created ??= await keys.createPasskey(name, signal);
    body.passkey = created.data;
    sign = keys.passkey([created.id]);
  } else {
    body.address = await keys.walletAddress();
    sign = keys.wallet(body.address);
  }
  body.signed = await keys.signRequest(door === "join" ? "/join" : "/login", {}, sign, signal);
  if (door !== "join") return enter(await recovery.send(`/console/${door}`, body));
  const result = await keys.post("/console/join", body);
  document.getElementById("fingerprint").textContent = result.fingerprint;
  form.hidden = true;
  document.getElementById("joined").hidden = false;
  document.getElementById("joined").focus();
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
    if (secrets.has("login")) {
      await enter(await keys.post("/console/session", JSON.parse(new TextDecoder().decode(keys.fromBase64URL(secrets.get("login"))))));
    }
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
    document.getElementById("invited").textContent = secrets.get("name") ?? "a member";
    document.getElementById("ways").hidden = !secrets.has("code");
    if (!secrets.has("code")) throw new Error("Open the whole link of your invitation again.");
  },
};
keys.attempt(form, prepare[door]);
