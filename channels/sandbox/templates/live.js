const page = document.getElementById("page");
const clock = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
// What the server last sent for each live part, so that an unchanged one keeps focus and selection.
const sent = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.innerHTML]));

function showLocalTimes(root) {
  for (const time of root.querySelectorAll("time")) time.textContent = clock.format(new Date(time.dateTime));
}

async function refresh() {
  const reply = await fetch(`${page.dataset.path}?unless=${page.dataset.version}`);
  if (reply.status === 204) return;
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
  page.dataset.version = fresh.getElementById("page").dataset.version;
  for (const part of fresh.querySelectorAll("[data-live]")) {
    if (sent.get(part.id) === part.innerHTML) continue;
    sent.set(part.id, part.innerHTML);
    for (const details of part.querySelectorAll("details")) details.open = document.getElementById(details.id)?.open;
    // The player that is already there, so that it plays on.
    for (const video of part.querySelectorAll("video")) video.replaceWith(document.getElementById(video.id) ?? video);
    showLocalTimes(part);
    document.getElementById(part.id).replaceWith(part);
  }
}

async function watch() {
  if (!document.hidden) document.getElementById("offline").hidden = await refresh().then(() => true, () => false);
  setTimeout(watch, 1000);
}

showLocalTimes(document);
setTimeout(watch, 1000);
