// Drives a sandbox with Playwright. Usage: playwright.mjs PLAYWRIGHT_FOLDER CDP_URL FORM_URL
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import process from "node:process";
import { pathToFileURL } from "node:url";

const [folder, cdp, form] = process.argv.slice(2);
const { chromium } = await import(pathToFileURL(`${folder}/index.mjs`).href);
const browser = await chromium.connectOverCDP(cdp);

const [page] = browser.contexts()[0].pages();
await page.getByLabel("Note").fill("from Playwright 你好");
await page.getByRole("button", { name: "Keep" }).click();
await page.getByText("Received").waitFor();
await assert.rejects(page.goto(import.meta.url), /Bridle refuses/);

// A context of its own has none of the first one's cookies.
const other = await (await browser.newContext({ viewport: { width: 800, height: 600 } })).newPage();
await other.route("**/notes", (/** @type {any} */ route) => route.continue({ postData: "note=rerouted" }));
await other.goto(form);
assert.ok((await other.screenshot()).length > 0);
await other.evaluate("document.body.append(Object.assign(document.createElement('input'), { type: 'file' }))");
await other.setInputFiles("[type=file]", { name: "a.txt", mimeType: "text/plain", buffer: Buffer.from("content") });
assert.equal(await other.evaluate("document.querySelector('[type=file]').files[0].text()"), "content");
await other.getByLabel("Note").press("Enter");
await other.getByText("Received").waitFor();
await browser.close();
