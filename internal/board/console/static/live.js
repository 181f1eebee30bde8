// Keeps a page current: its times, and each part that is marked data-live.

const pollEvery = 2000;
const pollHiddenEvery = 5000;
const skew = Number(document.body.dataset.now) - Date.now();
const relative = new Intl.RelativeTimeFormat("en");
const clock = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit" });
const units = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];

// served is each part as the server last sent it, before the times were worded.
const served = new Map(Array.from(document.querySelectorAll("[data-live]"), (part) => [part.id, part.innerHTML]));
let version = document.body.dataset.version;

function wordTimes() {
  for (const time of document.querySelectorAll("time")) {
    const at = new Date(time.dateTime);
    const seconds = (at - Date.now() - skew) / 1000;
    const [unit, size] = units.find(([, size]) => Math.abs(seconds) >= 3 * size) ?? units.at(-1);
    let words = seconds < 1 && seconds > -120 ? "just now" : relative.format(Math.trunc(seconds / size), unit);
    if (time.dataset.style === "clock") words = clock.format(at);
    if (time.textContent !== words) time.textContent = words;
    time.title ||= at.toString();
    time.classList.toggle("soon", seconds < 3600);
  }
}

// Unlike DOMParser, this parses a page without a string ever being taken for markup.
const load = () => new Promise((resolve) => {
  const request = new XMLHttpRequest();
  request.open("GET", location.href);
  request.responseType = "document";
  request.timeout = 15000;
  request.setRequestHeader("Bylaw-Version", version);
  request.onloadend = () => resolve(request);
  request.send();
});

function replace(part, fresh) {
  const focused = part.contains(document.activeElement) && document.activeElement.closest("[id]");
  const folds = () => Array.from(part.querySelectorAll("details"), (details, place) => [details.id || place, details]);
  const opened = folds().filter(([, details]) => details.open).map(([key]) => key);
  served.set(part.id, fresh.innerHTML);
  part.replaceChildren(...fresh.childNodes);
  for (const [key, details] of folds()) details.open ||= opened.includes(key);
  if (!focused) return;
  const again = document.getElementById(focused.id) ?? part;
  (again.querySelector(":scope > summary") ?? again).focus({ preventScroll: true });
}

export async function refresh(afterSigning) {
  if (afterSigning) version = "";
  const request = await load();
  const { status } = request;
  const response = status === 200 ? request.response : null; // an empty answer would be parsed as XML
  document.getElementById("offline").hidden = status > 0 && status < 500;
  if (status === 401) location.reload();
  // An answer that was overtaken, or that would change the page behind a dialog, is dropped.
  const fresh = response?.body?.dataset.version;
  if (!fresh || Number(fresh) < Number(version) || (!afterSigning && document.querySelector("dialog[open]"))) return;
  version = fresh;
  for (const [id, html] of served) {
    const part = document.getElementById(id);
    const next = response.getElementById(id);
    if (next.innerHTML !== html && (afterSigning || part.dataset.live !== "after-signing")) replace(part, next);
  }
  wordTimes();
}

async function poll() {
  await refresh();
  setTimeout(poll, document.hidden ? pollHiddenEvery : pollEvery);
}

wordTimes();
setInterval(wordTimes, 1000);
setTimeout(poll, pollEvery);
