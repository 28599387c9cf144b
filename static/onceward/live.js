// Bringing the parts of a page that are marked `data-refresh` up to date, in place.

export class LoggedOut extends Error {}

export async function request(url, options = {}) {
  const response = await fetch(url, {
    headers: { "X-Refresh": "1" },
    redirect: "manual",
    signal: AbortSignal.timeout(15_000),
    ...options,
  });
  if (response.type === "opaqueredirect") throw new LoggedOut();
  if (!response.ok) throw new Error(response.statusText);
  return response;
}

const CONTROLS = "a[href], button, summary";
const nameOf = (control) => control.id || `${control.getAttribute("href")} ${control.textContent}`;

// Typing, an open panel and selected words would not survive a replacement.
function isInUse(part) {
  const selection = getSelection();
  return (
    part.querySelector("input:focus, textarea:focus, select:focus, [open], :popover-open") ||
    (!selection.isCollapsed && part.contains(selection.anchorNode))
  );
}

function replace(part, fresh) {
  const focused = part.contains(document.activeElement) && document.activeElement;
  const namesakes = () => [...part.querySelectorAll(CONTROLS)].filter((c) => nameOf(c) === nameOf(focused));
  const place = focused && namesakes().indexOf(focused);
  part.replaceChildren(...fresh.childNodes);
  if (!focused) return;
  part.tabIndex = -1;
  (namesakes()[place] ?? part).focus({ preventScroll: true });
}

// Resolves to whether every part is now current. `force` replaces those in use as well.
export async function refresh(url, { force = false } = {}) {
  const page = new DOMParser().parseFromString(await (await request(url)).text(), "text/html");
  let current = true;
  for (const part of document.querySelectorAll("[data-refresh]")) {
    const fresh = page.getElementById(part.id);
    if (!fresh || fresh.innerHTML === part.innerHTML) continue;
    if (force || !isInUse(part)) replace(part, fresh);
    else current = false;
  }
  return current;
}
