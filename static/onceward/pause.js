// Opens the pause dialog without a page load, and keeps the resume page's times in step.
"use strict";

document.addEventListener("click", (event) => {
  event.target.closest("[data-pause-close]")?.closest("dialog").close();
  const link = event.target.closest("a[data-pause]");
  if (!link) return;
  event.preventDefault();
  const dialog = document.getElementById("pause-dialog").content.firstElementChild.cloneNode(true);
  dialog.querySelector("h2").textContent = `Pause ${link.dataset.pause}`;
  for (const [name, value] of new URL(link.href).searchParams) {
    dialog.querySelector("form").elements[name].value = value;
  }
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
});

{
  let latest;
  document.addEventListener("change", async (event) => {
    const form = event.target.closest("#resume");
    if (!form) return;
    const asked = (latest = Symbol());
    form.ariaBusy = "true";
    const html = await fetch(form.action, { method: "POST", body: new FormData(form) })
      .then((response) => response.text())
      .catch(() => "");
    if (asked !== latest) return;
    const fresh = new DOMParser().parseFromString(html, "text/html").getElementById("resume");
    if (!fresh) return form.submit(); // the whole page says what has happened
    const focused = document.activeElement.id;
    fresh.querySelector("noscript")?.remove();
    form.replaceWith(fresh);
    document.getElementById(focused)?.focus({ preventScroll: true });
  });
}
