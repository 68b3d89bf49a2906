// Usage: inspect-order.mjs BROWSER URL USERNAME PASSWORD ORDER...
// Reads each order from the demo portal, and prints its data and the milliseconds
// that it took. The first order's time includes the launch and the sign-in.
// $RUNS does it all that often, each time in a fresh browser, $AT_ONCE at a time.
import { createRequire } from "node:module";

const { chromium } = createRequire(import.meta.url)("playwright-core");
const [executablePath, url, username, password, ...orders] = process.argv.slice(2);

async function run() {
  let start = performance.now();
  const browser = await chromium.launch({ executablePath, chromiumSandbox: false });
  const page = await browser.newPage();
  /** @param {string} label */
  const fact = (label) => page.locator(`#details th:text-is("${label}") + td`).textContent();

  const inspections = [];
  for (const order of orders) {
    await page.goto(url);
    if (inspections.length === 0) {
      await page.getByLabel("Username").fill(username);
      await page.getByLabel("Password").fill(password);
      await page.getByRole("button", { name: "Sign in" }).click();
      await page.getByRole("button", { name: "Got it" }).click();
    }
    await page.getByLabel("Order ID").fill(order);
    await page.getByRole("button", { name: "Search" }).click();
    await page.getByRole("row", { name: order }).getByRole("link", { name: "Details" }).click();
    await page.getByRole("heading", { name: `Order ${order}` }).waitFor();
    inspections.push({ status: await fact("Status"), eta: await fact("ETA"), milliseconds: performance.now() - start });
    start = performance.now();
  }
  await browser.close();
  return inspections;
}

let left = Number(process.env.RUNS ?? 1);
async function lane() {
  const inspections = [];
  while (left-- > 0) inspections.push(...(await run()));
  return inspections;
}
const lanes = await Promise.all(Array.from({ length: Number(process.env.AT_ONCE ?? 1) }, lane));
console.log(JSON.stringify(lanes.flat()));
