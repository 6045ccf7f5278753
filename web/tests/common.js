// What the parts of the suite share: one browser, the traces, and ways to read the page.
import assert from "node:assert/strict";
import { join } from "node:path";
import process from "node:process";
import { after } from "node:test";
import { Bench, eventually, ROOT } from "./harness.js";

export const DEMO = join(ROOT, "demo/three-tier-small.tar.xz");
export const REFERENCES = join(process.env.SEXTANT_SHARED ?? join(ROOT, "../shared"), "traces");
export const FULL = join(REFERENCES, "lab/three-tier");
export const SHOP = join(REFERENCES, "servers/shop/perf");
export const SWITCHES = '$name == "sched_switch" && $host == "db"';
const UNITS = { s: 1e9, ms: 1e6, µs: 1e3, ns: 1 };

export const bench = new Bench();
after(() => bench.close());

/** The page shows three significant digits. */
export function assertDuration(text, nanoseconds) {
  const [value, unit] = text.split(" ");
  assert.ok(
    Math.abs(value * UNITS[unit] - nanoseconds) <= nanoseconds * 0.005,
    `${text} is not ${nanoseconds} ns`,
  );
}

export const timeOfDay = (time) =>
  `${new Date(Number(time.slice(0, -6))).toISOString().slice(11, 19)}.${time.slice(-9)}`;
export const brief = (rows) => rows.map(({ time, event }) => `${time} ${event}`);
export const pinnedNames = (page) => page.locator(".pins .name").allTextContents();
export const windowOf = (viewer) => [viewer.state().begin, viewer.state().end].map(BigInt);

export function printed(command) {
  const lines = bench.shell(`${command} --format json`).trim().split("\n");
  return lines.map((line) => `${timeOfDay(/"time": ?(\d+)/.exec(line)[1])} ${JSON.parse(line).name}`);
}

export async function pickRequest(viewer, id) {
  await viewer
    .rows("Slowest pairs")
    .filter({ has: viewer.page.getByText(String(id), { exact: true }) })
    .click();
  await eventually(async () => assert.ok((await pinnedNames(viewer.page)).length > 1));
}

export const ACTORS = join(ROOT, "demo/actors");
export const rowNames = (page) => page.locator(".line.row .name").allTextContents();
export const labelOf = (page, name) =>
  page.locator(".line.row").filter({ has: page.getByText(name, { exact: true }) });

/** Runs a command of the palette, or answers one of its other prompts. */
export async function ask(page, key, text) {
  await page.locator(".rows").press(key);
  await page.locator("dialog[open] input").fill(text);
  await page.locator("dialog[open] li").first().waitFor();
  await page.keyboard.press("Enter");
  await page.locator("dialog[open]").waitFor({ state: "detached" });
}
