// Keeps a finished run's slider, screenshot and open step on the same step.
import { find } from "./dom.js";

class RunPlayer extends HTMLElement {
  connectedCallback() {
    const slider = find(this, "[type=range]", HTMLInputElement);
    const list = find(this, ".steps > div", HTMLElement);
    const steps = /** @type {HTMLDetailsElement[]} */ ([...this.querySelectorAll(".step")]);
    const figures = [...this.querySelectorAll("figure")];

    /** @param {number} index */
    const show = (index) => {
      const step = steps[index];
      if (!step) return;
      step.open = true;
      slider.valueAsNumber = index;
      slider.ariaValueText = [...step.querySelectorAll("summary .number, summary b")].map((part) => part.textContent).join(" ");
      figures.forEach((figure, i) => {
        figure.hidden = i !== index;
        if (Math.abs(i - index) <= 2) figure.querySelector("img")?.setAttribute("loading", "eager");
      });
      if (step.offsetTop < list.scrollTop || step.offsetTop + step.offsetHeight > list.scrollTop + list.clientHeight) list.scrollTop = step.offsetTop;
    };
    /** @param {string} hash */
    const follow = (hash) => {
      const index = steps.findIndex((step) => step.id && `#${step.id}` === hash);
      show(index);
      return index >= 0;
    };

    slider.max = String(steps.length - 1);
    slider.addEventListener("input", () => show(slider.valueAsNumber));
    steps.forEach((step, i) => step.addEventListener("toggle", () => step.open && show(i)));
    for (const button of this.querySelectorAll("button")) button.addEventListener("click", () => show(slider.valueAsNumber + Number(button.dataset.move)));
    this.parentElement?.addEventListener("click", (event) => {
      if (!(event.target instanceof HTMLAnchorElement && follow(event.target.hash))) return;
      event.preventDefault();
      history.replaceState(null, "", event.target.hash);
      this.scrollIntoView({ block: "nearest" });
      slider.focus({ preventScroll: true });
    });
    if (!follow(location.hash)) show(steps.findIndex((step) => step.open));
  }
}

customElements.define("run-player", RunPlayer);
