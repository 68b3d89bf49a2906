// Usage: stagehand.mjs BROWSER URL TASK
// Runs Stagehand as its guide to speed advises: one observe() plans a step, and act() replays
// each action of the plan with no model and no wait. OPENAI_BASE_URL says where the model is.
import { createRequire } from "node:module";

const { localBrowser, Stagehand } = await import(createRequire(import.meta.url).resolve("./node_modules/@browserbasehq/stagehand/dist/index.mjs"));
const [executablePath, url, task] = process.argv.slice(2);

const loadedDocument = () => page.evaluate('document.readyState === "complete" && performance.timeOrigin');
let observed = false;

/** @param {{systemPrompt: string, messages: {content: object}[], responseFormat: object}} request */
async function generate({ systemPrompt, messages, responseFormat }) {
  // Stagehand waits for no navigation, and the XPaths of a page that is still loading go stale.
  if (!observed || observed !== (await loadedDocument())) throw new Error("observed too early");
  const body = JSON.stringify({
    response_format: responseFormat,
    messages: [{ content: systemPrompt }, ...messages.map(({ content }) => ({ content: [content].flat() }))],
  });
  const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, { method: "POST", body });
  const text = JSON.parse(await response.text()).choices[0].message.content;
  return { role: "assistant", content: { type: "text", text }, outputFormat: "json_schema", structuredContent: JSON.parse(text) };
}

const browser = await localBrowser.launch({
  executablePath,
  headless: true,
  chromiumSandbox: false,
  viewport: { width: 1280, height: 720 },
  // The full browser would call its maker.
  args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
const stagehand = await Stagehand.create({ browser, model: { generate }, domSettleTimeoutMs: 1, logging: { level: "off" } });
const [page] = await browser.context.pages();
await page.goto(url);
for (;;) {
  try {
    await page.waitForLoadState("load");
    observed = await loadedDocument();
    for (const action of (await stagehand.observe(task)).data) await stagehand.act(action);
  } catch (error) {
    console.error(error); // The page was being replaced; look again.
  }
}
