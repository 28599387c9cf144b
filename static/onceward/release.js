// The release's pages work without this: History is a link, and reloading shows progress.

async function fetched(address) {
  const reply = await fetch(address, { redirect: "error" });
  if (!reply.ok) throw new Error(reply.statusText);
  return new DOMParser().parseFromString(await reply.text(), "text/html");
}

const sheet = document.querySelector("dialog.sheet");
document.addEventListener("click", async (event) => {
  if (event.target === sheet && event.offsetX < 0) return sheet.close();
  const link = event.target.closest("a[data-sheet]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  try {
    sheet.lastElementChild.replaceChildren(...(await fetched(link.dataset.sheet)).body.childNodes);
    sheet.showModal();
  } catch {
    location.href = link.href;
  }
});

// A withdrawal's progress. It holds still under a person who is using it.
async function follow() {
  const shown = document.querySelector("#progress[data-refresh]");
  if (!shown) return;
  const inUse = () => shown.querySelector(":is(a, button):is(:focus, :hover)");
  if (!document.hidden && !inUse()) {
    const fresh = await fetched(location.href).catch(() => null);
    const progress = fresh?.querySelector("#progress");
    if (progress && !inUse()) shown.replaceWith(progress);
  }
  setTimeout(follow, 3000);
}
setTimeout(follow, 1000);
