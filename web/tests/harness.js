// Starts the real program on loopback, and a browser on its page.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath, pathToFileURL, URL, URLSearchParams } from "node:url";
import { chromium } from "playwright-core";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const SEXTANT = process.env.SEXTANT ?? join(ROOT, "build/sextant");
const PATIENCE_MS = 30_000;
const QUIET = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

function findChromium() {
  const places = process.env.PATH.split(delimiter).flatMap((folder) =>
    ["chromium", "chromium-browser"].map((name) => join(folder, name)),
  );
  return (
    process.env.CHROMIUM ??
    places.find(existsSync) ??
    assert.fail("chromium is not on PATH: install it, or set CHROMIUM")
  );
}

/** Tries again until `check` stops throwing. */
export async function eventually(check) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(25)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** One browser, a folder for scratch files, and a server for each trace that is opened. */
export class Bench {
  #folder = mkdtempSync(join(tmpdir(), "sextant-viewer-"));
  #env = { ...process.env, SEXTANT_CACHE: join(this.#folder, "cache"), TZ: "UTC" };
  #servers = new Map();
  #browser;

  async close() {
    await (await this.#browser)?.close();
    for (const { child, ended } of this.#servers.values()) {
      child.kill();
      await ended;
    }
    rmSync(this.#folder, { recursive: true });
  }

  /** One of the traces that traces.py writes. */
  write(name) {
    const folder = join(this.#folder, name);
    if (existsSync(folder)) return folder;
    mkdirSync(folder);
    execFileSync("python3", ["-B", join(ROOT, "web/tests/traces.py"), name, folder], {
      env: { ...this.#env, PYTHONPATH: join(ROOT, "tests/cli") },
    });
    return folder;
  }

  /** The standard output of a line that starts with `sextant`. */
  shell(line) {
    const options = { env: { ...this.#env, SEXTANT }, encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 28 };
    return execFileSync("sh", ["-c", `sextant() { "$SEXTANT" "$@"; }; ${line}`], options);
  }

  /** A command's tables. Integers too long for a number are strings. */
  tables(line) {
    return JSON.parse(this.shell(`${line} --format json`).replace(/(": )(\d{16,})/g, '$1"$2"'));
  }

  /** `trace` is a path, or a list of options and paths. */
  #serve(trace) {
    if (!this.#servers.has(trace)) {
      const child = spawn(SEXTANT, ["view", "--port", "0", "--no-open", ...[trace].flat()], {
        env: this.#env,
        stdio: ["ignore", "pipe", "ignore"],
      });
      const ended = once(child, "exit");
      const printed = once(createInterface(child.stdout), "line").then(([line]) => line);
      const address = Promise.race([
        printed,
        ended.then(([status]) => assert.fail(`sextant view ended with status ${status}`)),
      ]);
      this.#servers.set(trace, { child, ended, address });
    }
    return this.#servers.get(trace).address;
  }

  /** Runs `steps` on a new tab, which must log no error and ask nothing of any other server. */
  async visit(trace, steps) {
    const address = await this.#serve(trace);
    return this.#open(address, (url) => new URL(url).origin === new URL(address).origin, steps);
  }

  /** The same for the file of `sextant report`, which must ask for nothing at all. */
  report(words, steps) {
    const file = join(this.#folder, "report.html");
    this.shell(`sextant report --force -o ${file} ${words}`);
    const address = pathToFileURL(file).href;
    return this.#open(
      address,
      (url) => url === address,
      async (viewer, page) => {
        await page.locator("h1").waitFor();
        await steps(viewer, page);
      },
    );
  }

  async #open(address, mayAsk, steps) {
    this.#browser ??= chromium.launch({ executablePath: findChromium(), args: QUIET });
    const page = await (await this.#browser).newPage({ viewport: { width: 1440, height: 900 } });
    const viewer = new Viewer(page);
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("console", (message) => message.type() === "error" && viewer.errors.push(message.text()));
    page.on("pageerror", (error) => viewer.errors.push(String(error)));
    page.on("request", (request) => mayAsk(request.url()) || viewer.errors.push(request.url()));
    try {
      await page.goto(address);
      await steps(viewer, page);
      assert.deepEqual(viewer.errors, []);
    } finally {
      await page.close();
    }
  }
}

class Viewer {
  errors = [];

  constructor(page) {
    this.page = page;
  }

  /** The browser itself logs each request that the server refuses. This forgives those so far. */
  allowRefusals() {
    this.errors = this.errors.filter((text) => !/status of 4\d\d/.test(text));
  }

  /** The rows' canvas, once nothing has been on its way for a few frames. */
  picture() {
    return this.page.locator(".rows").evaluate(async (rows) => {
      for (let calm = 0; calm < 4; calm = rows.ariaBusy === "false" ? calm + 1 : 0)
        await new Promise(globalThis.requestAnimationFrame);
      return rows.querySelector("canvas").toDataURL();
    });
  }

  async open(panel) {
    const tab = this.page.getByRole("tab", { name: panel, exact: true }).last();
    if ((await tab.getAttribute("aria-selected")) !== "true") await tab.click();
    await this.settled();
  }

  settled() {
    return this.page.locator('.p-frame[aria-busy="false"]').waitFor();
  }

  button(name) {
    return this.page.locator(".p-frame").getByRole("button", { name, exact: true });
  }

  async type(label, text) {
    const field = this.page.locator(".p-frame").getByLabel(label, { exact: true });
    await field.fill(text);
    await field.press("Enter");
  }

  rows(table) {
    return this.page.locator(`table[aria-label^="${table}"] tbody tr`);
  }

  /** A table's text, as an object for each row. */
  read(table, only = "tr") {
    return this.page.locator(`table[aria-label^="${table}"]`).evaluate((element, only) => {
      const titles = [...element.tHead.rows[0].cells].map((cell) => cell.textContent);
      const rows = [...element.tBodies[0].querySelectorAll(only)];
      return rows.map((row) =>
        Object.fromEntries([...row.cells].map((cell, i) => [titles[i], cell.textContent])),
      );
    }, only);
  }

  command() {
    return this.page.locator(".p-command code").textContent();
  }

  /** What the address holds. */
  state() {
    return Object.fromEntries(new URLSearchParams(new URL(this.page.url()).hash.slice(1)));
  }
}
