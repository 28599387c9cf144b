// Shows what a template or a recurrence would do, as it is typed. The server works that out.
"use strict";

document.querySelectorAll("form[data-outcome]").forEach((form) => {
  const outcome = document.getElementById("outcome");
  let timer, asked = 0;

  async function refresh() {
    const turn = ++asked, body = new URLSearchParams(new FormData(form));
    body.set("preview", "");
    try {
      const response = await fetch(location.href, { method: "POST", body, headers: { "X-Live": "1" }, redirect: "error" });
      if (!response.ok) throw new Error(response.statusText);
      const html = await response.text();
      if (turn === asked) outcome.innerHTML = html;
    } catch {
      if (turn === asked) outcome.textContent = "This cannot be shown: you may be offline or logged out. Your typing is still here.";
    }
  }

  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(refresh, 120);
  });
  form.addEventListener("submit", (event) => {
    const { name, dataset = {} } = event.submitter ?? {};
    if (name === "preview" || (dataset.confirm && !confirm(dataset.confirm))) event.preventDefault();
  });

  form.querySelector("[data-add-step]")?.addEventListener("click", () => {
    const steps = document.getElementById("steps"), total = form.elements["step-TOTAL_FORMS"];
    steps.insertAdjacentHTML("beforeend", document.getElementById("new-step").innerHTML.replaceAll("__prefix__", total.value++));
    steps.lastElementChild.querySelector('[type="number"]').focus();
    refresh();
  });
});
