// What the tests ask of a page. The browser adds this to each, past its policy.

addEventListener("securitypolicyviolation", (event) => {
  // axe tries to read the style sheets again, and to add one.
  if (event.sourceFile.includes("/assets/") || !Reflect.has(window, "axe")) throw new Error(`${event.violatedDirective}: ${event.blockedURI}`);
});

/** @param {Element} element */
const namesOf = (element) => [element.ariaLabel, element.textContent, element.firstChild?.textContent].map((name) => name?.trim());

Reflect.set(window, "person", {
  /** The first truthy value of check within a second, or null. @param {() => unknown} check */
  async soon(check) {
    for (const end = Date.now() + 1000; Date.now() < end; await new Promise(requestAnimationFrame)) {
      const value = document.readyState === "complete" && await check();
      if (value) return value;
    }
    return null;
  },

  /** A point on a control that nothing covers. A name that starts with css= is a selector. @param {string} name @param {number} x @param {number} y */
  aim(name, x, y) {
    const candidates = name.startsWith("css=")
      ? [...document.querySelectorAll(name.slice(4))]
      : [...document.querySelectorAll("a, button, summary, label, input, textarea")].filter((element) => namesOf(element).includes(name));
    for (const element of candidates.filter((element) => element.checkVisibility())) {
      element.scrollIntoView({ block: "nearest" });
      const box = element.getBoundingClientRect();
      const point = { x: box.x + box.width * x, y: box.y + box.height * y };
      if (element.contains(document.elementFromPoint(point.x, point.y))) return point;
    }
    return null;
  },

  /** A headless browser opens no list. @param {string} name @param {string} value */
  choose(name, value) {
    const list = [...document.querySelectorAll("select")].find((list) => list.name === name && list.checkVisibility());
    return list && Object.assign(list, { value }).dispatchEvent(new Event("input", { bubbles: true }));
  },

  /** @param {string} text */
  copy(text) {
    addEventListener("copy", (event) => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
    }, { once: true });
    document.execCommand("copy");
  },

  /** A headless tab is never hidden, so this says that it is. @param {boolean} looking */
  look(looking) {
    Object.defineProperty(document, "hidden", { value: !looking, configurable: true });
    return document.dispatchEvent(new Event("visibilitychange"));
  },

  /** What axe finds, of any weight, and whatever makes the page wider than its window. */
  async faults() {
    await Promise.all([...document.images].filter((image) => image.checkVisibility()).map((image) => Object.assign(image, { loading: "eager" }).decode()));
    /** @type {{violations: {id: string, impact: string, nodes: {html: string, failureSummary: string}[]}[]}} */
    const { violations } = await Reflect.get(window, "axe").run({ preload: false, resultTypes: ["violations"] });
    const faults = violations.map(({ id, impact, nodes }) => `${id} (${impact}): ${nodes[0].html} ${nodes[0].failureSummary}`);
    const { scrollWidth, clientWidth } = document.documentElement;
    return scrollWidth > clientWidth ? [...faults, `the page is ${scrollWidth} pixels wide`] : faults;
  },
});
