// MediaField: the chosen files, kept as JSON in one hidden input, and the library's dialog.
"use strict";

function mediaField(root) {
  const find = (selector) => root.querySelector(selector);
  const input = find("input[type=hidden]");
  const list = find(".media-chosen");
  const dialog = find("dialog");
  const query = find("[type=search]");
  const grid = find(".media-grid");
  const more = find("[data-act=more]");
  const say = (words) => (find(":scope > [role=status]").textContent = words);
  const rowOf = (id) => [...list.children].find((row) => row.dataset.id === String(id));

  function draw(part, asset) {
    const node = find(`[data-part=${part}]`).content.firstElementChild.cloneNode(true);
    node.dataset.id = asset.id;
    if (asset.thumbnail) node.querySelector("img").src = asset.thumbnail;
    for (const name of ["name", "facts", "duration"]) node.querySelector(`.media-${name}`).textContent = asset[name] ?? "";
    return node;
  }

  function label() {
    [...list.children].forEach((row, index) => {
      row.querySelector("textarea").ariaLabel = `Alt text ${index + 1}`;
      for (const tool of row.querySelectorAll("button")) tool.ariaLabel = `${tool.title}: ${row.querySelector("b").textContent}`;
      // Not `disabled`, which would drop the keyboard's focus at the end of a move.
      row.querySelector("[data-act=earlier]").ariaDisabled = !row.previousElementSibling;
      row.querySelector("[data-act=later]").ariaDisabled = !row.nextElementSibling;
    });
    for (const tile of grid.children) tile.ariaPressed = Boolean(rowOf(tile.dataset.id));
  }

  function changed() {
    label();
    const uses = [...list.children].map((row) => ({ asset: Number(row.dataset.id), alt: row.querySelector("textarea").value }));
    input.value = JSON.stringify(uses);
    input.dispatchEvent(new Event("input", { bubbles: true }));
  }

  function show(asset, alt) {
    list.appendChild(draw("use", asset)).querySelector("textarea").value = alt;
  }

  function add(asset) {
    if (rowOf(asset.id)) return say(`${asset.name} is already here.`);
    show(asset, asset.alt);
    say(`Added ${asset.name}.`);
    changed();
  }

  list.addEventListener("click", ({ target }) => {
    const row = target.closest("li");
    const { act } = target.dataset;
    if (!act) return;
    if (act === "remove") {
      ((row.nextElementSibling ?? row.previousElementSibling)?.querySelector("textarea") ?? find("[data-act=upload]")).focus();
      row.remove();
      say("Removed.");
    } else {
      // The neighbour moves, so that the focus stays.
      if (act === "earlier" && row.previousElementSibling) row.after(row.previousElementSibling);
      if (act === "later" && row.nextElementSibling) row.before(row.nextElementSibling);
      say(`Now ${[...list.children].indexOf(row) + 1} of ${list.children.length}.`);
    }
    changed();
  });

  let dragged;
  list.addEventListener("dragstart", ({ target }) => {
    if (target.matches?.(".media-thumb") && !input.matches(":disabled")) dragged = target.closest("li");
  });
  list.addEventListener("dragend", () => (dragged = null));
  list.addEventListener("dragover", (event) => dragged && event.preventDefault());
  list.addEventListener("drop", (event) => {
    const row = event.target.closest("li");
    if (!dragged || !row || row === dragged) return;
    event.preventDefault();
    row[row.compareDocumentPosition(dragged) & Node.DOCUMENT_POSITION_FOLLOWING ? "before" : "after"](dragged);
    changed();
  });

  // The form around it hears only the one input.
  for (const type of ["input", "change"]) {
    root.addEventListener(type, (event) => {
      if (event.target === input) return;
      event.stopPropagation();
      if (type === "input" && list.contains(event.target)) changed();
    });
  }

  const ask = async (terms) => (await fetch(`${root.dataset.searchUrl}?${new URLSearchParams(terms)}`)).json();
  let latest = 0;
  async function search(before = "") {
    const turn = ++latest;
    const found = await ask({ q: query.value, before }).catch(() => null);
    if (turn !== latest) return;
    if (!before) grid.replaceChildren();
    for (const asset of found?.assets ?? []) {
      grid.appendChild(draw("tile", asset)).onclick = () => {
        if (!rowOf(asset.id)) return add(asset);
        rowOf(asset.id).remove();
        changed();
      };
    }
    more.hidden = !found?.more;
    const nothing = query.value ? "Nothing matches that." : "The library is empty. What you upload is kept here, to use again.";
    find(".media-empty").textContent = !found ? "The library could not be reached. Try again." : grid.children.length ? "" : nothing;
    label();
  }
  find("[data-act=library]").onclick = () => {
    dialog.showModal();
    search();
  };
  find("[data-act=close]").onclick = () => dialog.close();
  more.onclick = () => search(grid.lastElementChild.dataset.id);
  query.oninput = () => search();
  query.onkeydown = (event) => void (event.key === "Enter" && event.preventDefault());

  input.addEventListener("media:add", async ({ detail }) => (await ask({ id: detail })).assets.forEach(add));
  mediaUploads(root, { stored: add });

  const known = JSON.parse(root.dataset.assets);
  for (const { asset: id, alt } of JSON.parse(input.value)) {
    const asset = known.find((asset) => asset.id === id);
    show(asset ?? { id, name: "Not in the library" }, alt);
    // Going back in the browser restores the input, with files that the page was not made with.
    if (!asset) ask({ id }).then(({ assets: [found] }) => found && redraw(found));
  }
  function redraw(asset) {
    const [old, row] = [rowOf(asset.id), draw("use", asset)];
    row.querySelector("textarea").value = old.querySelector("textarea").value;
    old.replaceWith(row);
    label();
  }
  label();
  if (input.disabled) for (const control of root.querySelectorAll("button, textarea")) control.disabled = true;
}

document.addEventListener("DOMContentLoaded", () => document.querySelectorAll(".media-field").forEach(mediaField));
