// What the page says when its answers are in doubt.
import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { bench, DEMO } from "./common.js";

test("with --no-sync nothing says that times are corrected", () =>
  bench.visit(["--no-sync", DEMO], async (viewer, page) => {
    await viewer.open("Clocks");
    await page.getByText("Each host is on its own clock").waitFor();
    assert.match(await page.getByRole("group", { name: "Clocks" }).innerText(), /Raw/);
    assert.doesNotMatch(await page.locator("body").innerText(), /correct/i);
  }));

test("SQL shows its warnings, and a change of the files is told unasked", () => {
  const trace = bench.write("changing");
  return bench.visit(trace, async (viewer, page) => {
    await viewer.open("SQL");
    await viewer.type("Query", "select count(*) from events");
    await page.locator(".p-warnings", { hasText: "discarded 1 event" }).waitFor();
    appendFileSync(join(trace, "metadata"), "\n");
    await page.locator(".banner", { hasText: "files have changed" }).waitFor();
    await viewer.type("Query", "select 1");
    await page.locator(".p-notice", { hasText: "files have changed" }).waitFor();
    viewer.allowRefusals();
  });
});
