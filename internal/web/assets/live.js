// Keeps the page current: it fetches the page again and swaps the [data-live] parts
// that differ. Each such fetch is logged, so it takes a reason: the revision moved,
// a [data-until] passed, or somebody is using a page that is a minute old.
import { sending } from "./buttons.js";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const offline = document.getElementById("offline");
const served = new Map(all("[data-live]").map(part => [part.id, part.innerHTML]));
const edited = field => field.value !== field.defaultValue;
let { base, revision } = document.body.dataset;
let pressed = false, submitted = null, drawn = Date.now(), used = 0;
localStorage.setItem("base", base); // for return.js

// swap reports whether the part is now current. It leaves alone one that is in use.
function swap(part, fresh) {
  if (!fresh || served.get(part.id) === fresh.innerHTML) return true;
  const html = fresh.innerHTML, focus = part.contains(document.activeElement) && document.activeElement;
  if (part.dataset.live === "append") {
    // Nothing may move under the pointer, so settled questions keep their place.
    const ids = [...fresh.children].map(child => child.id);
    for (const child of [...part.children]) child.id === "none" ? child.remove() : child.inert = !ids.includes(child.id);
    part.append(...[...fresh.children].filter(child => !document.getElementById(child.id)));
  } else {
    // The text to send is never left as it was unless it was edited, and then it cannot be copied.
    if (part.classList.toggle("behind", all("textarea, input", part).some(edited))) return false;
    if (part.id !== "step" && !getSelection().isCollapsed && getSelection().containsNode(part, true)) return false;
    for (const details of all("details[open]", part)) fresh.querySelector("#" + details.id)?.setAttribute("open", "");
    part.replaceChildren(...fresh.childNodes);
    if (focus) all("[id], a", part).find(e => focus.id ? e.id === focus.id : e.href && e.href === focus.href)?.focus({ preventScroll: true });
  }
  served.set(part.id, html);
  return true;
}

async function get(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(10_000) });
  document.getElementById("left").hidden = response.status !== 401;
  if (response.status === 401 || response.status >= 500) throw new Error(response.statusText);
  return response.text();
}

const aged = () => used > drawn + 60_000 || all("[data-until]").map(e => Date.parse(e.dataset.until)).some(t => drawn <= t && t < Date.now());

let waiting = null; // a fetched page that has yet to be shown in full
async function follow() {
  const latest = await get(base + "/revision");
  if (revision && !latest) throw new Error("the log cannot be read");
  if (revision && (latest !== revision || aged())) [drawn, waiting, revision] = [Date.now(), await get(location.href), latest];
  if (!waiting || pressed || sending()) return;
  const page = new DOMParser().parseFromString(waiting, "text/html");
  if (all("[data-live]").map(part => swap(part, page.getElementById(part.id))).every(Boolean)) waiting = null;
}

const relative = new Intl.RelativeTimeFormat("en");
function showTimes() {
  for (const time of all("time")) {
    const seconds = (Date.parse(time.dateTime) - Date.now()) / 1000;
    const [unit, size] = Object.entries({ day: 86400, hour: 3600, minute: 60 }).find(([, size]) => Math.abs(seconds) >= 1.5 * size) ?? ["second", 1];
    const text = Math.abs(seconds) < 2 ? "just now" : relative.format(Math.round(seconds / size), unit);
    if (time.textContent !== text) time.textContent = text;
  }
}

for (const type of ["pointerdown", "pointerup", "pointercancel", "contextmenu"]) addEventListener(type, () => pressed = type === "pointerdown");
for (const type of ["pointermove", "keydown", "wheel", "focus", "visibilitychange"]) addEventListener(type, () => used = Date.now());
addEventListener("input", () => document.getElementById("saved")?.remove());
addEventListener("submit", event => event.defaultPrevented || (submitted = event.target));
addEventListener("beforeunload", event => all("textarea").some(field => edited(field) && field.form !== submitted) && event.preventDefault());

for (showTimes(); ; showTimes()) {
  await new Promise(done => setTimeout(done, 1000));
  if (!document.hidden) offline.hidden = await follow().then(() => true, () => false);
}
