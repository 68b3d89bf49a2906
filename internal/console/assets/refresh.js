// Keeps a page current: asks the server for it again, and changes what differs. A hidden page asks for nothing.
import { find, on } from "./dom.js";

const POLL_MS = 3000;
const LEAST_GAP_MS = 150;

/** These hold what a person is doing, so one that stays is left as it is. */
const UNTOUCHED = "form, dialog, live-view, run-player";

/** The folds that a person has opened or closed. @type {WeakSet<Element>} */
const chosen = new WeakSet();
on("click", "summary", (summary) => chosen.add(summary.parentElement ?? summary));

/** Nodes are the same only with the same id and route, so no form ever comes to act on something else. @param {Node} node */
const keyOf = (node) => node instanceof Element ? `${node.localName} ${node.getAttribute("id")} ${node.getAttribute("data-api")}` : node.nodeName;

/** Makes old like fresh. It keeps the elements that stay, with their focus and scroll. @param {Element} old @param {Element} fresh */
function morph(old, fresh) {
  if (old.matches(UNTOUCHED) || old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === old.getAttribute(name) || name === "open" && chosen.has(old)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const spare = Map.groupBy(old.childNodes, keyOf);
  const pairs = [...fresh.childNodes].map((child) => ({ child, kept: child instanceof Element ? spare.get(keyOf(child))?.shift() : undefined }));
  for (const gone of [...spare.values()].flat()) gone.remove();
  let next = old.firstChild;
  for (const { child, kept } of pairs) {
    if (kept instanceof Element && child instanceof Element) morph(kept, child);
    if (kept === next) next = next.nextSibling;
    else old.insertBefore(kept ?? child, next);
  }
}

/** Gives times in the reader's own zone, and those near now as a distance. @param {Document} page */
function localise(page) {
  const language = document.documentElement.lang;
  const relative = new Intl.RelativeTimeFormat(language, { numeric: "auto", style: "short" });
  const absolute = new Intl.DateTimeFormat(language, { dateStyle: "medium", timeStyle: "short" });
  const yearless = new Intl.DateTimeFormat(language, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
  for (const time of page.querySelectorAll("time")) {
    const date = new Date(time.dateTime);
    const minutes = Math.trunc((date.getTime() - Date.now()) / 60_000);
    time.title = absolute.format(date);
    if (minutes === 0) time.textContent = relative.format(0, "second");
    else if (Math.abs(minutes) < 60) time.textContent = relative.format(minutes, "minute");
    else if (Math.abs(minutes) < 24 * 60) time.textContent = relative.format(Math.round(minutes / 60), "hour");
    else if (Math.abs(minutes) < 180 * 24 * 60) time.textContent = yearless.format(date);
    else time.textContent = time.title;
  }
}

/** Unlike fetch, this gives a document with no call that takes markup, which the policy forbids. @param {string} url @returns {Promise<XMLHttpRequest>} */
function load(url) {
  const request = Object.assign(new XMLHttpRequest(), { responseType: "document", timeout: 10 * POLL_MS });
  request.open("GET", url);
  request.send();
  return new Promise((resolve) => request.addEventListener("loadend", () => resolve(request)));
}

async function update() {
  const main = find(document, "#main", HTMLElement);
  const { status, responseXML: page } = await load(main.dataset.pulse || location.href);
  if (status === 401) return location.reload();
  // A passing failure must not replace what a person is reading or typing.
  const failed = !page || status >= 500;
  find(document, "#offline", HTMLElement).hidden = !failed;
  if (failed) return;
  localise(page);
  localise(document);
  if (page.title) document.title = page.title;
  for (const fresh of page.querySelectorAll("[data-live]:not([data-live] *)")) {
    const old = document.getElementById(fresh.id);
    if (old) morph(old, fresh);
  }
}

/** @type {EventSource | undefined} */
let events;

function listen() {
  const path = !document.hidden && find(document, "#main", HTMLElement).dataset.events;
  if (!path) {
    events?.close();
    events = undefined;
  } else if (!events) {
    events = new EventSource(path);
    for (const type of ["message", "end"]) events.addEventListener(type, refresh);
  }
}

let busy = false;
let wanted = false;

/** Updates the page now, or once more after the update under way. */
export async function refresh() {
  wanted = true;
  if (busy) return;
  busy = true;
  try {
    while (wanted && !document.hidden) {
      wanted = false;
      await Promise.all([update(), new Promise((resolve) => setTimeout(resolve, LEAST_GAP_MS))]);
    }
  } finally {
    busy = false;
    listen();
  }
}

export function keepFresh() {
  localise(document);
  listen();
  setInterval(refresh, POLL_MS);
  document.addEventListener("visibilitychange", refresh);
}
