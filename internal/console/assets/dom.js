// What the other modules share.

/**
 * The element that the page is known to have.
 * @template {Element} T @param {ParentNode} within @param {string} selector @param {new () => T} type
 */
export function find(within, selector, type) {
  const found = within.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`the page has no ${selector}`);
  return found;
}

/**
 * Listens on all elements that match, now or later.
 * @template {keyof DocumentEventMap} K
 * @param {K} type @param {string} selector @param {(element: HTMLElement, event: DocumentEventMap[K]) => unknown} handle
 */
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target instanceof Element && event.target.closest(selector);
    if (element instanceof HTMLElement) handle(element, event);
  }, { capture: true });
}

const TOAST_MS = 6000;
let toasting = 0;

/** @param {string} text */
export function toast(text) {
  const element = find(document, "#toast", HTMLElement);
  element.textContent = text;
  clearTimeout(toasting);
  toasting = window.setTimeout(() => element.replaceChildren(), TOAST_MS);
}
