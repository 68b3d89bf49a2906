// Usage: script.mjs BROWSER URL
// Plays the part of a hand-written Playwright script, which needs no observation. Each line of
// input is a step: it makes the moves, waits for the effect, and prints a line.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const { chromium } = createRequire(import.meta.url)("playwright-core");
const [executablePath, url] = process.argv.slice(2);

const browser = await chromium.launch({ executablePath, chromiumSandbox: false });
const page = await browser.newPage();
await page.goto(url, { waitUntil: "domcontentloaded" });
for await (const line of createInterface({ input: process.stdin })) {
  const { moves, shows, hides } = JSON.parse(line);
  for (const { method, role, name, field, text } of moves) {
    const control = field ? page.locator(`[name="${field}"]`) : page.getByRole(role, { name: new RegExp(`^\\W*${name}\\W*( \\[\\w\\])?$`) });
    await control.first()[method](text || undefined);
  }
  if (hides) await page.getByText(hides).first().waitFor({ state: "hidden" });
  await page.getByText(shows).first().waitFor({ state: "attached" });
  console.log(JSON.stringify(shows));
}
