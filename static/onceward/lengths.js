// Keeps each part's length up to date while typing. The server counts, as it will when checking.
"use strict";

for (const copy of document.querySelectorAll("[data-lengths]")) {
  let timer, latest;
  const count = async () => {
    const body = new URLSearchParams({
      csrfmiddlewaretoken: copy.closest("form").elements.csrfmiddlewaretoken.value,
      network: copy.dataset.network,
      account: copy.dataset.account,
    });
    for (const name of ["text", "thread", "content_warning"]) {
      body.set(name, copy.querySelector(`[name$="${name}"]`).value);
    }
    latest = body;
    const reply = await fetch(copy.dataset.lengths, { method: "POST", body }).catch(() => null);
    const html = reply?.ok && !reply.redirected ? await reply.text() : "";
    if (latest === body) copy.querySelector(".lengths").innerHTML = html;
  };
  copy.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(count, 250);
  });
}
