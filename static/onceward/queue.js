// Reordering a queue in place, by dragging or by its arrow buttons, which also work without this.

const ASK = "This release is approved. Moving it takes it back to review. Move it?";
const area = document.getElementById("queue");
const rowOf = (node) => node.closest?.(".line li");
let dragged = null;
let busy = false;

async function move(row, value, focusId) {
  if (busy || ("asks" in row.dataset && !confirm(ASK))) return;
  busy = true;
  const body = new FormData(row.closest("form"));
  body.set("move", value);
  try {
    const reply = await fetch(location.href, { method: "POST", body });
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    for (const id of ["queue", "said"]) {
      document.getElementById(id).replaceChildren(...page.getElementById(id).childNodes);
    }
  } catch {
    return location.reload();
  } finally {
    busy = false;
  }
  const moved = document.getElementById(row.id);
  if (!moved) return;
  const place = [...moved.parentNode.children].indexOf(moved) + 1;
  document.getElementById("announce").textContent = `Place ${place}. ${moved.firstElementChild.innerText}`;
  const button = document.getElementById(focusId);
  (button && !button.disabled ? button : moved.querySelector("button:enabled"))?.focus();
}

function unmark() {
  for (const row of area.querySelectorAll(".above, .below")) row.classList.remove("above", "below");
}

function isBelow(event, row) {
  const { top, height } = row.getBoundingClientRect();
  return event.clientY > top + height / 2;
}

area?.addEventListener("submit", (event) => {
  const row = event.submitter && rowOf(event.submitter);
  if (!row) return;
  event.preventDefault();
  move(row, event.submitter.value, event.submitter.id);
});

area?.addEventListener("dragstart", (event) => {
  dragged = rowOf(event.target);
  dragged?.classList.add("dragged");
  event.dataTransfer.setData("text/plain", "");
});

area?.addEventListener("dragover", (event) => {
  const row = rowOf(event.target);
  unmark();
  if (!dragged || !row) return;
  event.preventDefault();
  row.classList.add(isBelow(event, row) ? "below" : "above");
});

area?.addEventListener("drop", (event) => {
  event.preventDefault();
  const row = rowOf(event.target);
  if (!dragged || !row) return;
  const before = isBelow(event, row) ? row.nextElementSibling : row;
  if (before !== dragged && before !== dragged.nextElementSibling) {
    move(dragged, `${dragged.dataset.id}-${before?.dataset.id ?? ""}`);
  }
});

area?.addEventListener("dragend", () => {
  dragged?.classList.remove("dragged");
  dragged = null;
  unmark();
});
