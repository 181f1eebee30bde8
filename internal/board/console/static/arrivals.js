// Says that something waits: in the tab's title and, once allowed, in a notification.

const list = document.getElementById("arrivals");
const button = document.getElementById("notify");
const title = document.title;
const links = () => Array.from(list.children, (entry) => entry.dataset.link);
let known = new Set(links());

function notify(arrived) {
  const [first] = arrived;
  const link = arrived.length === 1 ? first.dataset.link : "/console/";
  const words = first.cloneNode(true);
  for (const quote of words.querySelectorAll("q")) quote.replaceWith(`“${quote.textContent.replace(/[“”]/g, "'")}”`);
  // The tag has all open tabs show one notification between them.
  const shown = new Notification(arrived.length === 1 ? "Something waits for you" : `${arrived.length} things wait for you`, {
    body: words.textContent, tag: first.dataset.link,
  });
  shown.onclick = () => {
    focus();
    location.assign(link);
  };
}

function update() {
  const arrived = Array.from(list.children).filter((entry) => !known.has(entry.dataset.link));
  known = new Set(links());
  document.title = list.children.length > 0 ? `(${list.children.length}) ${title}` : title;
  if (arrived.length > 0 && !document.hasFocus() && window.Notification?.permission === "granted") notify(arrived);
}

update();
new MutationObserver(update).observe(list, { childList: true });

// A phone's browser shows notifications only from a push service.
if (button && window.Notification?.permission === "default" && !matchMedia("(pointer: coarse)").matches) {
  button.hidden = false;
  button.onclick = async () => (button.hidden = (await Notification.requestPermission()) !== "default");
}
