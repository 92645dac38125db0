// Keeps the page current: when the revision moves, it fetches the page again and
// swaps the [data-live] parts that differ. An idle page calls no capability.
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const offline = document.getElementById("offline");
const served = new Map(all("[data-live]").map(part => [part.id, part.innerHTML]));
const edited = field => field.value !== field.defaultValue;
let { base, revision } = document.body.dataset;
let pressed = false, submitted = null;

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
    if (all("textarea, input:not([type=hidden])", part).some(field => field === focus || edited(field))) return false;
    for (const details of all("details[open]", part)) fresh.querySelector("#" + details.id)?.setAttribute("open", "");
    part.replaceChildren(...fresh.childNodes);
    if (focus) all("[id], a", part).find(e => focus.id ? e.id === focus.id : e.href && e.href === focus.href)?.focus({ preventScroll: true });
  }
  served.set(part.id, html);
  return true;
}

async function get(url) {
  const response = await fetch(url);
  if (response.status === 401 || response.status >= 500) throw new Error(response.statusText);
  return response.text();
}

let waiting = null; // a fetched page that has yet to be shown in full
async function follow() {
  const latest = await get(base + "/revision");
  if (revision && latest !== revision) [waiting, revision] = [await get(location.href), latest];
  if (!waiting || pressed || !getSelection().isCollapsed) return;
  const page = new DOMParser().parseFromString(waiting, "text/html");
  if (all("[data-live]").map(part => swap(part, page.getElementById(part.id))).every(Boolean)) waiting = null;
}

const relative = new Intl.RelativeTimeFormat("en");
function showTimes() {
  for (const time of all("time")) {
    const seconds = (Date.parse(time.dateTime) - Date.now()) / 1000;
    const [unit, size] = Object.entries({ day: 86400, hour: 3600, minute: 60 }).find(([, size]) => Math.abs(seconds) >= 1.5 * size) ?? ["second", 1];
    const text = relative.format(Math.round(seconds / size), unit);
    if (time.textContent !== text) time.textContent = text;
  }
}

for (const type of ["pointerdown", "pointerup", "pointercancel", "contextmenu"]) addEventListener(type, () => pressed = type === "pointerdown");
addEventListener("submit", event => offline.hidden ? submitted = event.target : event.preventDefault());
addEventListener("beforeunload", event => all("textarea").some(field => edited(field) && field.form !== submitted) && event.preventDefault());

for (showTimes(); ; showTimes()) {
  await new Promise(done => setTimeout(done, 1000));
  if (!document.hidden) offline.hidden = await follow().then(() => true, () => false);
}
