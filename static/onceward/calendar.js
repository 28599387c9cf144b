// Dragging on the calendar, and the card that does the same by keyboard or touch.
// Times stay text here: the server alone knows what a zone's clocks do.
import { LoggedOut, refresh, request } from "./live.js";

const [calendar, card, outcome] = ["calendar", "card", "outcome"].map((id) => document.getElementById(id));
const { zone, csrf } = calendar.dataset;
const address = (pk) => `${location.pathname}${pk}/`;
const LOGGED_OUT = "You have been logged out, and nothing was changed. Reload the page to log in.";
let dragged = null;

function button(label, act) {
  return Object.assign(document.createElement("button"), { className: "btn", textContent: label, onclick: act });
}

function say({ words, tone, undo }, pk) {
  outcome.className = `notice ${tone}`;
  outcome.replaceChildren(Object.assign(document.createElement("span"), { textContent: words }));
  if (undo) outcome.append(button("Undo", () => move(pk, undo)));
  outcome.append(button("Dismiss", () => outcome.replaceChildren()));
}

async function send(pk, fields) {
  try {
    const body = new URLSearchParams({ ...fields, zone, csrfmiddlewaretoken: csrf });
    return await (await request(`${address(pk)}move/`, { method: "POST", body })).json();
  } catch (error) {
    const unsure = "Onceward did not confirm the move. Reload the page to see where the post is.";
    return { tone: "bad", words: error instanceof LoggedOut ? LOGGED_OUT : unsure };
  }
}

async function redraw(pk, answer) {
  const url = new URL(location);
  url.searchParams.set("moved", pk);
  await refresh(url, { force: true }).catch(() => {
    if (answer.moved) answer.words += " Reload the page to see it there.";
  });
  say(answer, pk);
  if (!card.open) document.getElementById(`item-${pk}`)?.focus({ preventScroll: !answer.moved });
}

// The item stays where it is until the server agrees, so a refusal leaves it there.
async function move(pk, fields) {
  const item = document.getElementById(`item-${pk}`);
  item?.classList.add("lifted");
  const answer = await send(pk, fields);
  item?.classList.remove("lifted");
  await redraw(pk, answer);
}

async function openCard(item, dropped) {
  try {
    const response = await request(`${address(item.dataset.pk)}?${new URLSearchParams({ zone })}`);
    card.innerHTML = await response.text();
  } catch (error) {
    const words = error instanceof LoggedOut ? LOGGED_OUT : "Onceward did not answer, and nothing was changed.";
    return say({ tone: "bad", words });
  }
  const form = card.querySelector("#move");
  // A drop keeps the version that was dragged, so that it is refused if that is stale.
  if (form && dropped) for (const name in dropped) form.elements[name].value = dropped[name];
  card.showModal();
}

card.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.id !== "move") return;
  event.preventDefault();
  const submit = form.querySelector("button");
  submit.disabled = true;
  const answer = await send(form.dataset.pk, Object.fromEntries(new FormData(form)));
  submit.disabled = false;
  if (answer.field) {
    Object.assign(form.querySelector("[role=alert]"), { hidden: false, textContent: answer.words });
    return form.elements.when.focus();
  }
  card.close();
  await redraw(form.dataset.pk, answer);
});

calendar.addEventListener("click", (event) => {
  const item = event.target.closest(".item");
  if (!item || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  openCard(item);
});

const cellOf = (node) => node.closest?.("[data-date]");
function aim(cell) {
  calendar.querySelector(".aimed")?.classList.remove("aimed");
  cell?.classList.add("aimed");
}

calendar.addEventListener("dragstart", ({ target }) => {
  dragged = target.closest?.(".item[draggable=true]");
});
calendar.addEventListener("dragend", () => {
  dragged = null;
  aim(null);
});
for (const type of ["dragenter", "dragover"]) {
  calendar.addEventListener(type, (event) => {
    if (!dragged) return;
    aim(cellOf(event.target));
    if (cellOf(event.target)) event.preventDefault();
  });
}
calendar.addEventListener("drop", (event) => {
  const cell = cellOf(event.target);
  if (!dragged || !cell) return;
  event.preventDefault();
  if (cell === cellOf(dragged)) return;
  const { pk, version, asks } = dragged.dataset;
  const { time } = dragged.parentElement.dataset;
  const { date, hour = time.slice(0, 2) } = cell.dataset;
  const fields = { when: `${date}T${hour}${time.slice(2).replace(/:00$/, "")}`, version };
  if (asks === undefined) move(pk, fields);
  else openCard(dragged, fields);
});

// Not on a key's change: arrowing through a closed list would load a page for each option.
const filters = document.getElementById("filters");
let byPointer = false;
filters.addEventListener("pointerdown", () => (byPointer = true));
filters.addEventListener("keydown", () => (byPointer = false));
filters.addEventListener("change", () => byPointer && filters.requestSubmit());
