// Keeps Today current while it is in view, and says so when it is not.
import { LoggedOut, refresh } from "./live.js";

const EVERY = 15_000;
const STALE_AFTER = 60_000;
const [stale, loggedOut] = ["stale", "logged-out"].map((id) => document.getElementById(id));
let updated = new Date();
let timer;

async function update() {
  clearTimeout(timer);
  if (document.hidden || !loggedOut.hidden) return;
  try {
    if (await refresh(location.pathname)) updated = new Date();
    stale.hidden = new Date() - updated < STALE_AFTER;
  } catch (error) {
    loggedOut.hidden = !(error instanceof LoggedOut);
    stale.hidden = !loggedOut.hidden;
  }
  const time = updated.toLocaleString("en-GB", { weekday: "short", hour: "2-digit", minute: "2-digit" });
  for (const notice of [stale, loggedOut]) notice.querySelector("time").textContent = time;
  clearTimeout(timer);
  timer = setTimeout(update, EVERY);
}

timer = setTimeout(update, EVERY);
document.addEventListener("visibilitychange", update);
addEventListener("online", update);
