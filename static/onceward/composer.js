// Sends the form as it is typed, and puts the server's previews into the page. Nothing is counted
// or checked here: the server does that with the code that will send.
"use strict";

document.querySelectorAll("[data-live]").forEach((root) => {
  const form = root.closest("form");
  const status = document.getElementById("live-status");
  const byId = (id) => document.getElementById(id);
  const parse = (html) => Object.assign(document.createElement("template"), { innerHTML: html }).content.firstElementChild;
  const drawn = new Map();
  const actions = [];
  let unsaved = "unsaved" in root.dataset, leaving = false, busy = false, timer;

  function apply({ parts, regions, values }, sent) {
    const before = {};
    for (const { id, into, visible, html } of parts) {
      if (html && !byId(id)) {
        const part = parse(html);
        before[into] ? before[into].after(part) : byId(into).prepend(part);
        offerMentions(part);
      }
      if (byId(id)) (before[into] = byId(id)).hidden = !visible;
    }
    for (const html of regions) {
      const region = parse(html), old = byId(region.id);
      if (!old || drawn.get(region.id) === html) continue;
      const focused = old.contains(document.activeElement) && document.activeElement;
      old.replaceWith(region);
      drawn.set(region.id, html);
      if (focused) (byId(focused.id) ?? region.closest(".copy-card")?.querySelector("textarea"))?.focus();
    }
    // What was typed while the request was away wins over its answer. So that a split is not
    // taken in half, that goes for all of a card's values.
    const fields = Object.keys(values).map((name) => form.elements[name]).filter(Boolean);
    const typedIn = fields.filter((field) => field.value !== sent.get(field.name)).map((field) => field.closest(".copy-card"));
    for (const field of fields) {
      if (field.value === values[field.name] || typedIn.includes(field.closest(".copy-card"))) continue;
      field.value = values[field.name];
      field.closest("details")?.setAttribute("open", "");
    }
  }

  // One request at a time, so that an old answer never lands on a newer one.
  async function refresh(action = "preview") {
    clearTimeout(timer);
    if (action !== "preview" || !actions.length) actions.push(action);
    if (busy) return;
    busy = true;
    while (actions.length) {
      const body = new URLSearchParams(new FormData(form));
      body.set("action", actions.shift());
      try {
        const options = { method: "POST", body, headers: { "X-Live": "1" }, redirect: "error" };
        apply(await (await fetch(location.pathname, options)).json(), body);
        status.textContent = "";
      } catch {
        status.textContent = "The previews are out of date: you may be offline or logged out. Your typing is still here.";
      }
      root.classList.toggle("stale", Boolean(status.textContent));
    }
    busy = false;
  }

  function offerMentions(within) {
    if (!byId("people")) return;
    for (const holder of within.querySelectorAll("[data-mentions]")) {
      const select = byId("people").content.firstElementChild.cloneNode(true);
      const text = holder.querySelector("textarea");
      select.addEventListener("input", () => {
        text.setRangeText(`@{${select.value}}`, text.selectionStart, text.selectionEnd, "end");
        select.value = "";
        text.focus();
      });
      holder.append(select);
    }
  }
  offerMentions(root);

  form.addEventListener("input", ({ target }) => {
    unsaved = true;
    // A template brings its own accounts, unless some have been chosen.
    if (target.dataset.accounts !== undefined && !form.querySelector('[name="accounts"]:checked')) {
      const ids = target.dataset.accounts;
      for (const box of form.querySelectorAll('[name="accounts"]')) box.checked = !ids || ids.split(" ").includes(box.value);
    }
    clearTimeout(timer);
    timer = setTimeout(refresh, ["checkbox", "radio"].includes(target.type) ? 0 : 120);
  });

  form.addEventListener("submit", (event) => {
    const { value = "", dataset = {} } = event.submitter ?? {};
    if (leaving) return event.preventDefault();
    if (value === "preview" || value.includes(":")) {
      event.preventDefault();
      if (value.startsWith("restart:") && !confirm("Replace this text with one made from the proposition?")) return;
      unsaved ||= value !== "preview";
      return refresh(value);
    }
    leaving = true;
    if (dataset.busy) event.submitter.textContent = dataset.busy;
    setTimeout(() => (leaving = false), 3000); // the person may have stopped it
  });
  addEventListener("beforeunload", (event) => unsaved && !leaving && event.preventDefault());

  const fill = form.querySelector('[value="fill"]');
  if (fill) {
    const { url, title } = form.elements;
    url.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      form.requestSubmit(fill);
    });
    url.addEventListener("input", ({ inputType }) => {
      if (inputType === "insertFromPaste" && !title.value) form.requestSubmit(fill);
    });
  }

  for (const button of form.querySelectorAll("[data-tick-all]")) {
    button.hidden = false;
    button.addEventListener("click", () => {
      for (const box of form.querySelectorAll('[name="accounts"]')) box.checked = true;
      form.dispatchEvent(new Event("input"));
    });
  }
});
