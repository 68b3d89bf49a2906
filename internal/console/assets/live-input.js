// Turns a person's mouse, touch and keyboard into the live socket's messages.

const BUTTONS = ["left", "middle", "right"];
const LINE_PIXELS = 40;

/** A Mac's Command counts as Control, as the remote browser expects. @param {MouseEvent | KeyboardEvent} event */
const modifiersOf = (event) => (event.altKey ? 1 : 0) | (event.ctrlKey || event.metaKey ? 2 : 0) | (event.shiftKey ? 8 : 0);

/** Whether a key's effect will arrive as text: from an input method, a paste, a dead key or AltGr. @param {KeyboardEvent} event */
function makesText(event) {
  const pastes = (event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "v" || event.shiftKey && event.key === "Insert";
  // Safari marks the key that ends a composition by its keyCode alone.
  return pastes || event.isComposing || event.keyCode === 229 || ["Dead", "Process", "Unidentified"].includes(event.key) || event.getModifierState("AltGraph");
}

/**
 * @param {HTMLCanvasElement} screen
 * @param {HTMLTextAreaElement} keys an unseen field, as an input method needs one; hidden unless the person has control
 * @param {HTMLElement} exit takes the focus when the person leaves the screen
 * @param {(message: object) => void} send
 */
export function forwardInput(screen, keys, exit, send) {
  /** @param {{clientX: number, clientY: number}} point */
  const placeOf = ({ clientX, clientY }) => {
    const box = screen.getBoundingClientRect();
    const within = (/** @type {number} */ share) => Math.min(1, Math.max(0, share));
    return { x: within((clientX - box.left) / box.width), y: within((clientY - box.top) / box.height) };
  };
  /** @param {string} name @param {MouseEvent} event @param {object} [more] */
  const mouse = (name, event, more) => {
    if (keys.hidden) return;
    event.preventDefault();
    send({ type: "mouse", event: name, ...placeOf(event), modifiers: modifiersOf(event), ...more });
  };

  screen.onmousemove = (event) => mouse("move", event);
  screen.onmousedown = (down) => {
    if (keys.hidden || !BUTTONS[down.button]) return;
    const press = { button: BUTTONS[down.button], clicks: Math.min(3, down.detail || 1) };
    mouse("down", down, press);
    addEventListener("mouseup", (up) => mouse("up", up, press), { once: true });
    // The input method's candidates appear at the field.
    Object.assign(keys.style, { left: `${down.offsetX}px`, top: `${down.offsetY}px` });
    keys.focus({ preventScroll: true });
  };
  screen.oncontextmenu = () => Boolean(keys.hidden);
  screen.addEventListener("wheel", (event) => {
    const unit = event.deltaMode ? LINE_PIXELS : 1;
    mouse("wheel", event, { dx: event.deltaX * unit, dy: event.deltaY * unit });
  }, { passive: false });

  // A tap arrives as a click. A swipe scrolls.
  /** @type {Touch} */
  let finger;
  screen.addEventListener("touchstart", (event) => (finger = event.touches[0]), { passive: true });
  screen.addEventListener("touchmove", (event) => {
    if (keys.hidden || event.touches.length > 1) return;
    event.preventDefault();
    const now = event.touches[0];
    const scale = screen.width / screen.clientWidth;
    send({ type: "mouse", event: "wheel", ...placeOf(now), dx: (finger.clientX - now.clientX) * scale, dy: (finger.clientY - now.clientY) * scale });
    finger = now;
  }, { passive: false });

  let lastKey = "";
  keys.onkeydown = keys.onkeyup = (event) => {
    if (makesText(event)) return;
    event.preventDefault();
    const down = event.type === "keydown";
    // Tab belongs to the page, so the keyboard needs another way out.
    if (down && event.key === "Escape" && lastKey === "Escape") exit.focus();
    if (down) lastKey = event.key;
    send({ type: "key", event: down ? "down" : "up", key: event.key === "Meta" ? "Control" : event.key, modifiers: modifiersOf(event) });
  };
  keys.onfocus = () => (lastKey = "");

  const sendText = () => {
    if (keys.value) send({ type: "text", text: keys.value });
    keys.value = "";
  };
  keys.addEventListener("compositionend", sendText);
  keys.addEventListener("input", (event) => event.isComposing || sendText());
}
