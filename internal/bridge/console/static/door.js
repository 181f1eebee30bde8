// Signing in, claiming, recovering and joining.
import * as keys from "./keys.js";

const form = document.getElementById("door");
const door = document.body.dataset.door;
const secrets = new URLSearchParams(location.hash.slice(1));
let recoveryAddress;

// A link's secret leaves the address bar and the history at once.
history.replaceState(null, "", location.pathname + location.search);
addEventListener("hashchange", () => location.reload());

function enter() {
  if (location.pathname === `/console/${door}`) location.replace("/console/");
  else location.reload();
}

async function signIn(sign) {
  await keys.post("/console/session", await keys.signRequest("/login", {}, sign));
  enter();
}

// A passkey outlives a failed attempt, so that trying again leaves no strays on the device.
let created;

async function enrol(way) {
  const name = form.elements.name?.value ?? secrets.get("name");
  const body = { name, code: form.elements.code?.value ?? secrets.get("code"), recovery_address: recoveryAddress };
  let sign;
  if (way === "passkey") {
    created ??= await keys.createPasskey(name);
    body.passkey = created.data;
    sign = keys.passkey([created.id]);
  } else {
    body.address = await keys.walletAddress();
    sign = keys.wallet(body.address);
  }
  body.signed = await keys.signRequest(door === "join" ? "/join" : "/login", {}, sign);
  const result = await keys.post(`/console/${door}`, body);
  if (door !== "join") return enter();
  document.getElementById("fingerprint").textContent = result.fingerprint;
  form.hidden = true;
  document.getElementById("joined").hidden = false;
  document.getElementById("joined").focus();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const { value: way, dataset } = event.submitter;
  keys.attempt(form, () => (door === "signin" ? signIn(keys[way](dataset.name)) : enrol(way)));
});

const prepare = {
  async signin() {
    if (secrets.has("practice")) localStorage.setItem("practice", secrets.get("practice"));
    for (const button of form.querySelectorAll("[value=practice]")) button.hidden = !keys.practiceSecret();
    if (keys.practiceSecret()) form.querySelector("[value=passkey]").classList.remove("primary");
    if (secrets.has("practice")) await signIn(keys.practice(secrets.get("name")));
    if (secrets.has("login")) {
      await keys.post("/console/session", JSON.parse(new TextDecoder().decode(keys.fromBase64URL(secrets.get("login")))));
      enter();
    }
  },
  async claim() {
    form.elements.code.value = secrets.get("code") ?? "";
    document.getElementById("code-field").hidden = secrets.has("code");
    await prepare.recover();
  },
  async recover() {
    const { key, address } = await keys.post("/console/recovery-key");
    document.getElementById("recovery-key").textContent = key;
    recoveryAddress = address;
  },
  async join() {
    document.getElementById("invited").textContent = secrets.get("name") ?? "a member";
    document.getElementById("ways").hidden = !secrets.has("code");
    if (!secrets.has("code")) throw new Error("Open the whole link of your invitation again.");
  },
};
keys.attempt(form, prepare[door]);
