// What a vote adds to the signing dialog: a standing approval to pick, or the proposals of a batch.

const offers = document.getElementById("offers");
const limits = document.getElementById("limits");
const { seconds, times } = offers.elements;
const boxes = () => Array.from(document.querySelectorAll("main [name=proposal]"));
const picked = (action) => action.offers[offers.querySelector(":checked[name=offer]").value].terms;

export const ticked = () => boxes().filter((box) => box.checked);

export function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

// show fills the dialog in. A batch's proposals are fixed here, so that what is listed is what is signed.
export function show(action, subject) {
  offers.hidden = offers.disabled = !action.offers;
  if (action.batch) {
    action.body.proposal_ids = ticked().map((box) => box.value);
    action.question += ticked().length === 1 ? " this?" : ` these ${ticked().length}?`;
    action.command = action.command.replace("ID…", action.body.proposal_ids.join(" "));
    subject.replaceChildren(...ticked().map((box) => element("span", { className: "line" }, ...box.nextElementSibling.cloneNode(true).childNodes)));
  }
  if (!action.offers) return;
  document.getElementById("offer-list").replaceChildren(...action.offers.map(({ label }, value) =>
    element("label", { className: "check" }, element("input", { type: "radio", name: "offer", value, checked: value === 0 }), label)));
  seconds.value = 3600;
  times.value = "";
  // Terms that another member has signed count only if they stay the same.
  offers.onchange = () => (limits.hidden = times.disabled = picked(action).seconds > 0);
  offers.onchange();
}

// additions returns what the signer has picked, as members of the body.
export function additions(action) {
  if (!action.offers) return {};
  const terms = picked(action);
  return { standing: terms.seconds ? terms : { ...terms, seconds: Number(seconds.value), ...(times.value && { times: Number(times.value) }) } };
}

// uncounted words the votes of a batch that were refused, if any were.
export function uncounted({ votes }) {
  const refused = votes?.filter(({ error }) => error) ?? [];
  return refused.length > 0 && `${refused.length} of ${votes.length} votes did not count: ${refused[0].error.reason}.`;
}

document.addEventListener("click", ({ target }) => {
  if (!("tickAll" in target.dataset)) return;
  const tick = ticked().length < boxes().length;
  for (const box of boxes()) box.checked = tick;
});
