// Watches the document for changes: for settling, for toasts that come and go,
// and to keep the set of floating elements current without scanning the page.

const TOAST = "[role=alert],[role=status],[aria-live=polite],[aria-live=assertive],output," +
  "[class*=toast i],[class*=snackbar i],[class*=notif i],[class*=message i],[class*=flash i],[class*=alert i],[id*=toast i]";
const LONG_LIST = 200;

const changes = {
  /** Counts changes that may move things on the page. */
  layout: 0,
  /** Counts those, and changes to what a field holds. */
  any: 0,
  pageScrolls: 0,
  downloads: 0,
  /** @type {Set<() => void>} */
  waiters: new Set(),
};
/** @type {Map<string, Element>} Messages seen since the last observation. */
const toasts = new Map();
/** @type {WeakSet<EventTarget>} */
const typedInto = new WeakSet();
/** @type {Set<Element>} Fixed and absolute elements, which can be on screen when their parent is not. */
const floaters = new Set();
/** @type {Set<Element> | null} Subtrees to look through for floaters; null means all. */
let unscanned = null;
let wasParsed = false;

const changeObserver = new MutationObserver(noteMutations);

/** @param {Document | ShadowRoot} root */
function watchChanges(root) {
  changeObserver.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
  root.addEventListener("scroll", noteScroll, { capture: true, passive: true });
  root.addEventListener("toggle", noteLayoutChange, true);
  root.addEventListener("input", noteInput, true);
}

function noteLayoutChange() {
  changes.layout++;
  changes.any++;
  for (const wake of changes.waiters) wake();
}

/** @param {Event} event */
function noteScroll(event) {
  if (event.target === document) changes.pageScrolls++;
  noteLayoutChange();
}

/** @param {Event} event */
function noteInput(event) {
  changes.any++;
  if (event instanceof InputEvent) typedInto.add(event.composedPath()[0]);
}

/** @param {MutationRecord[]} records */
function noteMutations(records) {
  /** @type {Set<Element>} */
  const touched = new Set();
  for (const record of records) {
    if (record.attributeName === "value") continue;
    if (touched.size > 1000) {
      unscanned = null;
      break;
    }
    for (const node of record.addedNodes.length ? record.addedNodes : [record.target]) {
      const el = node instanceof Element ? node : node.parentElement;
      if (!el) continue;
      touched.add(el);
      if (record.type === "attributes" || node !== record.target && node === el) unscanned?.add(el);
    }
  }
  if (unscanned && unscanned.size > 2000) unscanned = null;
  if (!touched.size) return;
  noteLayoutChange();
  if (touched.size <= 50) touched.forEach(noteToast);
}

/** @param {Element} el */
function noteToast(el) {
  if (toasts.size >= 8 || !el.isConnected || el.childElementCount > 8 || el.closest("[role=listbox],[role=option],[role=menu]")) return;
  const floats = el.parentElement === document.body && getComputedStyle(el).position === "fixed";
  if (!floats && !el.closest(TOAST)) return;
  if ((el.textContent ?? "").length > 600 || !(el instanceof HTMLElement) || el.querySelector("input,select,textarea")) return;
  const text = el.checkVisibility({ visibilityProperty: true }) ? fold(el.innerText) : "";
  if (text && ![...toasts.keys()].some((seen) => seen.includes(text))) toasts.set(text, el);
}

function currentFloaters() {
  for (const el of unscanned ?? [document.documentElement]) if (el.isConnected) scanForFloaters(el, true);
  unscanned = new Set();
  for (const el of floaters) if (!el.isConnected) floaters.delete(el);
  return floaters;
}

/** The inside of a long list is left out, or the cost would follow the page. @param {Element} el @param {boolean} deep */
function scanForFloaters(el, deep) {
  const style = getComputedStyle(el);
  const position = style.position;
  if (position === "fixed" || position === "absolute") floaters.add(el);
  else floaters.delete(el);
  const holder = shadowRoots.get(el) ?? el;
  if (!deep || !holder.firstElementChild || style.display === "none") return;
  const isLong = !!holder.children[LONG_LIST];
  if (isLong && el.localName === "tbody") return;
  for (const parent of new Set([holder, el])) {
    for (let child = parent.firstElementChild; child; child = child.nextElementSibling) scanForFloaters(child, !isLong);
  }
}

/** Watching starts once the document is parsed, so that loading pays nothing for it. */
function watchDocument() {
  wasParsed = true;
  watchChanges(document);
}

if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", watchDocument);
else watchDocument();

Reflect.get(window, "navigation")?.addEventListener("navigate", (/** @type {any} */ event) => {
  if (event.downloadRequest !== null) changes.downloads++;
});
