// Shows a browser's screen from its socket, with the controls of a takeover.
import { find, toast } from "./dom.js";
import { forwardInput } from "./live-input.js";
import { refresh } from "./refresh.js";

const RECONNECT_MS = 1000;
const ENDED = 1000; // the socket's close code

/**
 * @typedef {object} State
 * @property {string} mode running, paused or takeover; and here also connecting or ended
 * @property {boolean} [yours]
 * @property {boolean} [can_drive]
 * @property {string} [url]
 * @property {{tab: number, url: string, current?: boolean}[]} [tabs]
 * @property {{kind: string, message: string}} [dialog]
 */

class LiveView extends HTMLElement {
  /** @type {WebSocket | undefined} */
  #socket;
  #mode = "";
  /** The newest picture that is not drawn yet. @type {Blob | undefined} */
  #picture;
  #drawing = false;

  connectedCallback() {
    this.#wire();
    document.addEventListener("visibilitychange", this.#watch);
    this.#watch();
  }

  disconnectedCallback() {
    document.removeEventListener("visibilitychange", this.#watch);
    this.#watch();
  }

  /** Holds the socket only while someone looks, or has gone to fetch a code in the middle of a takeover. */
  #watch = () => {
    if (!this.isConnected || document.hidden && this.#mode !== "yours") {
      this.#socket?.close();
      this.#socket = undefined;
    } else if (!this.#socket && this.#mode !== "ended") {
      this.#connect();
    }
  };

  #connect() {
    const socket = this.#socket = new WebSocket(location.origin.replace("http", "ws") + this.dataset.socket);
    socket.onmessage = ({ data }) => {
      if (data instanceof Blob) return this.#draw(data);
      const message = JSON.parse(data);
      if (message.type === "state") return this.#show(message);
      toast(message.message);
      this.querySelector("[aria-busy]")?.removeAttribute("aria-busy");
    };
    socket.onclose = ({ code }) => {
      if (this.#socket !== socket) return;
      this.#socket = undefined;
      this.#show({ mode: code === ENDED ? "ended" : "connecting" });
      setTimeout(this.#watch, RECONNECT_MS);
      refresh();
    };
  }

  /** @param {object} message */
  #send = (message) => {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  };

  #wire() {
    forwardInput(find(this, "canvas", HTMLCanvasElement), find(this, "textarea", HTMLTextAreaElement), find(this, ".controls form > *", HTMLElement), this.#send);
    for (const button of this.querySelectorAll("button")) {
      const type = button.dataset.send;
      if (!type) continue;
      button.onclick = () => {
        this.#send({ type });
        if (type === "take_over") button.ariaBusy = "true"; // the action under way ends first
      };
    }
    for (const form of this.querySelectorAll("form")) {
      form.onsubmit = (event) => {
        event.preventDefault();
        const { accept, ...fields } = Object.fromEntries(new FormData(form, event.submitter));
        if (this.#mode === "yours") this.#send({ type: form.dataset.send, ...fields, accept: accept ? true : undefined });
        if (form.dataset.send !== "navigate") form.reset();
      };
    }
    const tabs = find(this, "select", HTMLSelectElement);
    tabs.onchange = () => this.#send({ type: "tab", tab: Number(tabs.value) });
  }

  /** A slow device skips pictures rather than fall behind. @param {Blob} picture */
  async #draw(picture) {
    this.#picture = picture;
    if (this.#drawing) return;
    this.#drawing = true;
    try {
      while (this.#picture) {
        const decoding = createImageBitmap(this.#picture);
        this.#picture = undefined;
        const bitmap = await decoding;
        const canvas = Object.assign(find(this, "canvas", HTMLCanvasElement), { width: bitmap.width, height: bitmap.height });
        canvas.getContext("2d")?.drawImage(bitmap, 0, 0);
        bitmap.close();
      }
    } finally {
      this.#drawing = false;
    }
  }

  /** @param {State} state */
  #show({ mode, yours = false, can_drive = false, url = "", tabs, dialog }) {
    const address = find(this, "[name=url]", HTMLInputElement);
    address.readOnly = !yours;
    if (!yours || document.activeElement !== address) address.value = url;

    const list = find(this, "select", HTMLSelectElement);
    list.replaceChildren(...(tabs ?? []).map((tab) => new Option(`${tab.tab} · ${tab.url}`, String(tab.tab), false, tab.current)));
    list.hidden = !yours || list.length < 2;

    const asking = find(this, "[data-send=dialog]", HTMLFormElement);
    asking.hidden = !(yours && dialog);
    find(asking, "output", HTMLOutputElement).value = dialog?.message ?? "";
    find(asking, "input", HTMLInputElement).hidden = dialog?.kind !== "prompt";

    find(this, ".controls", HTMLElement).hidden = !can_drive || mode === "takeover" && !yours;
    this.#enter(yours ? "yours" : mode);
    if (can_drive && this.hasAttribute("data-take-over")) this.#send({ type: "take_over" });
    if (can_drive) this.removeAttribute("data-take-over");
  }

  /** @param {string} mode */
  #enter(mode) {
    if (mode === this.#mode) return;
    const hadFocus = this.contains(document.activeElement);
    this.#mode = this.dataset.mode = mode;
    for (const part of this.querySelectorAll("[data-when]")) {
      part.toggleAttribute("hidden", !part.matches(`[data-when~=${mode}]`));
      if (mode !== "paused") part.removeAttribute("aria-busy");
    }
    // The control that had the focus may be gone.
    const next = this.querySelector(mode === "yours" ? "textarea" : ".controls > button:not([hidden])");
    if (next instanceof HTMLElement && (hadFocus || mode === "yours")) next.focus({ preventScroll: true });
  }
}

customElements.define("live-view", LiveView);
