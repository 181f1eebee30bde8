// What a form adds to signing: a review that is never stale, the vote after filing, and a credential that is shown once.
import { element } from "./vote.js";

const part = (id) => document.getElementById(id);
const typed = () => String(new URLSearchParams(new FormData(part("draft"))));

// The button files what was reviewed, so it goes while the fields say something else.
if (part("draft") && part("review")) {
  const reviewed = typed();
  document.addEventListener("input", () => (part("review").hidden = typed() !== reviewed));
}

// openFiled goes to a new proposal's own page, so that the vote covers what was filed and not a draft.
export function openFiled({ id }) {
  const path = `/console/items/${id}`;
  sessionStorage.setItem("filed", path);
  location.assign(path);
}

// wasJustFiled is true once, on that page.
export function wasJustFiled() {
  const filed = sessionStorage.getItem("filed");
  sessionStorage.removeItem("filed");
  return filed === location.pathname;
}

function copyable(id, title, text) {
  const copy = element("button", { type: "button", className: "small" }, "Copy");
  copy.dataset.copy = id;
  return [element("p", { className: "between" }, element("b", {}, title), copy), element("pre", { id, className: "secret" }, text)];
}

export function showCredential({ key, settings }) {
  part("settings").replaceChildren(
    ...settings.flatMap(({ file, text }, place) => copyable(`setting-${place}`, `Add to ${file}`, text)),
    ...copyable("credential", "The credential alone", key),
  );
  part("connection").showModal();
}

part("connection").addEventListener("close", () => part("settings").replaceChildren());
