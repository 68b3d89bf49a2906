// Prepares fields for input, and reads back what they hold.

/** @type {Record<string, string | undefined>} Inputs that take a value rather than keys, with its format. */
const VALUE_FORMATS = {
  date: "2026-01-31", time: "13:45", "datetime-local": "2026-01-31T13:45", month: "2026-01", week: "2026-W05", color: "#336699", range: "a number",
};

/** The field that a control stands for: itself, or the only one inside it. @param {Element} el */
function fieldIn(el) {
  if (isField(el) || isEditor(el) || roleOf(el) === "slider") return el;
  const inner = [...(shadowOf(el) ?? el).querySelectorAll("input,textarea,select,[contenteditable]")].filter(isShown);
  return inner.length === 1 ? inner[0] : el;
}

/** @param {Element} el */
function announceChange(el) {
  el.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  el.dispatchEvent(new Event("change", { bubbles: true }));
}

/** Spells a date that starts with its year, or a time, as an input wants it. @param {string} type @param {string} text */
function spellValue(type, text) {
  const date = text.trim().replace(/^(\d{4})[-/.年](\d\d?)(?:[-/.月](\d\d?)日?|月)?[ T]?/, (_, year, month, day) =>
    [year, month, day].filter(Boolean).map((number) => number.padStart(2, "0")).join("-") + (type === "datetime-local" ? "T" : ""));
  return date.replace(/(^|T)(\d\d?)(:\d\d(?::\d\d)?)\s*(?:([ap])m)?$/i, (_, lead, hour, rest, half) =>
    lead + String(half ? hour % 12 + (/p/i.test(half) ? 12 : 0) : hour).padStart(2, "0") + rest);
}

/**
 * Readies a field and says how its text must go in: "keys", "text" if nothing listens for those, "editor", "slider", "select", or "set" if that is done.
 * @param {number} id @param {string} text given only when it is no secret
 */
async function prepareFill(id, text) {
  const el = fieldIn(elementOf(id));
  if (el instanceof HTMLSelectElement) return "select";
  const role = roleOf(el);
  if (!FIELD_ROLES.has(role) || !isField(el) && !isEditor(el) && role !== "slider" && role !== "spinbutton") {
    if (role === "combobox" || role === "listbox") return "select";
    throw new Refusal("it is not a field; click it, or fill a textbox");
  }
  if (el.hasAttribute("readonly") || el.getAttribute("aria-readonly") === "true") {
    if (role === "combobox") return "select";
    throw new Refusal("it is read-only; if it has a picker, click it to open that");
  }
  if (role === "slider" && !tellsValue(el)) throw new Refusal("it does not tell its value; press arrow keys in it, or drag it");
  await approach(el, true);
  if (!(el instanceof HTMLElement)) throw new Refusal("it takes no keys; drag it");
  if (isEditor(el)) return "editor";
  el.focus({ preventScroll: true });
  if (!(el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement)) return "slider";
  const format = VALUE_FORMATS[el.type];
  if (format) {
    const probe = Object.assign(document.createElement("input"), { type: el.type, value: spellValue(el.type, text) });
    const fits = el.type === "range" ? text.trim() !== "" && Number.isFinite(Number(text)) : el.type === "color" ? probe.value === text.toLowerCase() : probe.value || !text;
    if (!fits) throw new Refusal(`it takes a value written like ${format}`);
    el.value = el.type === "range" ? text.trim() : probe.value;
    typedInto.add(el);
    announceChange(el);
    return "set";
  }
  if (el.type === "number" && text && !Number.isFinite(Number(text))) throw new Refusal("it takes a plain number, such as 1234.5");
  if (focusedElement() !== el) throw new Refusal("it does not take the keyboard's focus; click it first");
  el.select();
  return askShim("ignores keys?") && !closestWhere(el, (outer) => outer.matches("[onkeydown],[onkeypress],[onkeyup],[onbeforeinput]")) ? "text" : "keys";
}

/** Types in the same task that checks the focus, so no other frame can take it in between. @param {number} id @param {string} text */
function insertText(id, text) {
  const el = fieldIn(elementOf(id));
  if (!encloses(el, focusedElement())) throw new Refusal("it lost the keyboard's focus");
  if (el instanceof HTMLInputElement) isPassword(el);
  el.dispatchEvent(new KeyboardEvent("keydown", { key: "Process", bubbles: true, composed: true }));
  if (!encloses(el, focusedElement())) throw new Refusal("it lost the keyboard's focus");
  const boxes = el instanceof HTMLInputElement && el.maxLength === 1;
  for (const chunk of boxes ? text : [text]) document.execCommand("insertText", false, chunk);
  el.dispatchEvent(new KeyboardEvent("keyup", { key: "Process", bubbles: true, composed: true }));
}

/** readBack, if typing set nothing off in this document, and so needs no settling. @param {number} id @param {string} text */
async function readBackIfQuiet(id, text) {
  await queuedTasks();
  return askShim("busy?") || changes.layout !== layoutSettled ? null : readBack(id, text);
}

/** Compares in the page, so that a password need not leave it. @param {number} id @param {string} text */
function readBack(id, text) {
  const el = fieldIn(elementOf(id));
  const held = el instanceof HTMLInputElement ? el.value : heldValue(el);
  const isBox = el instanceof HTMLInputElement && el.maxLength === 1;
  const spread = isBox ? [...(el.parentElement?.closest(":has(input ~ input, * ~ * input)")?.querySelectorAll("input") ?? [])].map((box) => box.value).join("") : held;
  const isLine = el instanceof HTMLInputElement;
  watchFigure(el, text);
  return {
    control: partFor(el), exact: isLine ? fold(spread) === fold(text) : squeeze(spread) === squeeze(text), reformatted: isLine && isReformatted(spread, text), empty: !held,
    number: Number(el.getAttribute("aria-valuenow") ?? NaN) || 0,
  };
}

/** @param {number} id */
function focusOn(id) {
  const el = elementOf(id);
  if (isDisabled(el)) throw new Refusal("it is disabled");
  if (el instanceof HTMLElement || el instanceof SVGElement) el.focus();
  return encloses(el, focusedElement());
}

/** @param {number} id */
function toggleState(id) {
  const el = elementOf(id);
  const toggle = checkedState(el) === undefined ? el.querySelector("input[type=checkbox],input[type=radio],[aria-checked]") : el;
  if (!toggle) throw new Refusal("it is not a checkbox, radio button or switch; click it instead");
  const control = partFor(toggle);
  return { control, checked: checkedState(toggle) === true, mixed: checkedState(toggle) === "mixed" };
}

/** The file input that a control stands for, if it has one. @param {number} id */
function fileInput(id) {
  const el = elementOf(id);
  const input = el instanceof HTMLLabelElement ? el.control : el.matches("input") ? el : el.querySelector("input[type=file]");
  if (!(input instanceof HTMLInputElement) || input.type !== "file") return null;
  if (isDisabled(input)) throw new Refusal("it is disabled");
  return input;
}

/** What a person has typed into password fields, so that it can be masked. */
function passwords() {
  return allRoots().flatMap((root) => [...root.querySelectorAll("input")]).filter(isPassword).map((el) => el.value);
}
