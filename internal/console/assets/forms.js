// Sends forms to the API as JSON. A form says what to do in its attributes:
//   data-api      "METHOD /path"; further calls follow a ";", with no body
//   data-confirm  a question to ask first
//   data-then     the page to go to; or else data-show, a dialog to fill with the reply, and data-done, a message
// A {name} in a path is a field of the reply or of the form. A field's name is its dotted path in the JSON;
// data-as says how to read it, and data-local keeps it out. What is empty is left out.
import { find, on, toast } from "./dom.js";
import { refresh } from "./refresh.js";

/** @typedef {Record<string, any>} Json */

/** @type {Record<string, (text: string, before?: string[]) => unknown>} */
const READERS = {
  text: (text) => text,
  json: (text) => JSON.parse(text),
  list: (text, before = []) => [...before, ...text.split(/[\s,，]+/).filter(Boolean)],
  pairs: (text) => Object.fromEntries(text.split("\n").filter((line) => line.trim()).map((line) => {
    const pair = /^([^=]+)=(.*)$/.exec(line);
    if (!pair) throw new SyntaxError(line);
    return [pair[1].trim(), pair[2].trim()];
  })),
};

/** @param {HTMLFormElement} form @param {FormData} fields */
function bodyOf(form, fields) {
  /** @type {Json} */
  const body = {};
  for (const [name, text] of fields) {
    const field = find(form, `[name="${CSS.escape(name)}"]`, HTMLElement);
    if (text === "" || "local" in field.dataset) continue;
    const path = name.split(".");
    const holder = path.slice(0, -1).reduce((outer, key, i) => (outer[key] ??= path[i + 1] === "0" ? [] : {}), body);
    const key = path[path.length - 1];
    try {
      holder[key] = READERS[field.dataset.as ?? "text"](String(text), holder[key]);
    } catch (cause) {
      field.focus();
      throw new Error(field.dataset.invalid, { cause });
    }
  }
  return body;
}

/** @param {string} path @param {Json} values */
const fillIn = (path, values) => path.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(values[name]));

/** @param {string} route @param {Json} [body] @returns {Promise<Json>} */
async function call(route, body) {
  const [method, path] = route.trim().split(" ");
  const response = await fetch(path, {
    method,
    headers: { "Content-Type": "application/json", "X-Bridle-CSRF": "1" },
    body: method === "DELETE" ? undefined : JSON.stringify(body),
  }).catch((cause) => {
    throw new Error(document.body.dataset.unreachable, { cause });
  });
  const reply = await response.json().catch(() => ({}));
  if (response.ok) return reply;
  const details = (reply.errors ?? []).map((/** @type {Json} */ error) => [error.location?.replace(/^(body|path)\./, ""), error.message].filter(Boolean).join(": "));
  throw new Error(details.join("\n") || reply.detail || `${response.status} ${response.statusText}`);
}

/** @param {string} question @param {HTMLElement | null} button @returns {Promise<boolean>} */
function confirmed(question, button) {
  const dialog = find(document, "#confirm", HTMLDialogElement);
  find(dialog, "p", HTMLElement).textContent = question;
  find(dialog, "[value=yes]", HTMLElement).textContent = button?.ariaLabel ?? button?.textContent ?? "";
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true }));
}

/** @param {string} id @param {Json} reply */
function show(id, reply) {
  const dialog = find(document, `#${id}`, HTMLDialogElement);
  for (const field of dialog.querySelectorAll("input")) field.value = reply[field.name];
  dialog.addEventListener("close", () => dialog.querySelector("form")?.reset(), { once: true });
  dialog.showModal();
}

/** @param {HTMLFormElement} form @param {HTMLElement | null} button */
export async function submit(form, button) {
  const { api = "", confirm, then, show: dialog, done } = form.dataset;
  if (form.ariaBusy || confirm && !await confirmed(confirm, button)) return;
  const fields = new FormData(form, button);
  const problem = form.querySelector("[role=alert]");
  problem?.setAttribute("hidden", "");
  form.ariaBusy = "true";
  try {
    const values = Object.fromEntries(fields);
    const [first, ...rest] = fillIn(api, values).split(";");
    const reply = await call(first, bodyOf(form, fields));
    for (const route of rest) await call(route);
    form.closest("dialog")?.close();
    if (then !== undefined) {
      addEventListener("pageshow", () => (form.ariaBusy = null), { once: true }); // on coming back to this page
      return then ? location.assign(fillIn(then, { ...values, ...reply })) : location.reload();
    }
    form.reset();
    if (dialog) show(dialog, reply);
    if (done) toast(done);
    refresh();
  } catch (error) {
    const message = error instanceof Error ? error.message : String(error);
    if (!problem) toast(message);
    problem?.replaceChildren(message);
    problem?.removeAttribute("hidden");
  }
  form.ariaBusy = null;
}

on("submit", "form[data-api]", (form, event) => {
  event.preventDefault();
  submit(/** @type {HTMLFormElement} */ (form), event.submitter);
});
