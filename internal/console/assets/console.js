// The one script that pages load, and their small behaviours.
import { find, on, toast } from "./dom.js";
import { submit } from "./forms.js";
import "./live-view.js";
import { keepFresh, refresh } from "./refresh.js";
import "./run-player.js";

const YEAR_SECONDS = 365 * 24 * 3600;

on("click", "[data-cookie]", (button) => {
  document.cookie = `${button.dataset.cookie}; path=/; max-age=${YEAR_SECONDS}; samesite=lax`;
  location.reload();
});

on("click", "[data-close]", (button) => button.closest("dialog")?.close());

on("click", "[data-fill]", (button) => {
  find(button.closest("form") ?? document, `[name=${button.dataset.fill}]`, HTMLInputElement).value = button.getAttribute("value") ?? "";
});

on("click", "[data-copy]", async (button) => {
  const field = find(button.parentElement ?? document, "input", HTMLInputElement);
  field.select(); // a page served without TLS has no clipboard, but the text is then ready to copy
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(field.value);
  toast(button.dataset.copy ?? "");
});

on("keydown", "form[data-api] textarea", (field, event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) field.closest("form")?.requestSubmit();
});

for (const type of /** @type {const} */ (["input", "submit"])) {
  on(type, "form[data-filter]", (form, event) => {
    event.preventDefault();
    const chosen = [...new FormData(/** @type {HTMLFormElement} */ (form))].filter(([, value]) => value);
    history.replaceState(null, "", `?${new URLSearchParams(chosen.map(([name, value]) => [name, String(value)]))}`);
    refresh();
  });
}

on("focusin", "form", (form) => {
  const zone = form.querySelector("[data-zone]");
  if (zone instanceof HTMLInputElement) zone.defaultValue = Intl.DateTimeFormat().resolvedOptions().timeZone;
});

/** The code of the server's link is in the fragment, which no log or referrer sees. */
async function signInByLink() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (!code) return;
  history.replaceState(null, "", location.pathname);
  const form = document.querySelector("#sign-in");
  if (!(form instanceof HTMLFormElement)) return;
  const field = find(form, "[name=code]", HTMLInputElement);
  field.value = code;
  await submit(form, null);
  field.value = "";
}

addEventListener("hashchange", signInByLink);
signInByLink();
if (document.querySelector("#main")) keepFresh();
