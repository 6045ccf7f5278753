// The table of events.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertDuration, bench, brief, DEMO, pinnedNames, printed, SWITCHES, timeOfDay } from "./common.js";
import { eventually } from "./harness.js";

test("the event table filters, scrolls and ends as print does", () =>
  bench.visit(DEMO, async (viewer, page) => {
    const expected = printed(`sextant print --sync --filter '${SWITCHES}' ${DEMO}`);
    const shown = async () => brief(await viewer.read("Events"));
    await viewer.open("Events");
    await viewer.type("Filter", SWITCHES);
    await eventually(async () => assert.deepEqual((await shown()).slice(0, 5), expected.slice(0, 5)));
    assert.equal(
      await page.locator(".p-total").textContent(),
      `${expected.length.toLocaleString("en-US")} matches`,
    );
    assert.deepEqual(printed(await viewer.command()).slice(0, 5), expected.slice(0, 5));
    await page.getByRole("grid").hover();
    for (let row = 60; row <= 300; row += 60) {
      await page.mouse.wheel(0, 60 * 24);
      await eventually(async () =>
        assert.deepEqual((await shown()).slice(0, 5), expected.slice(row, row + 5)),
      );
      await viewer.settled();
    }
    const [one, next] = await viewer.read("Events");
    assertDuration(
      next.gap.slice(1),
      Number(BigInt(next.time.slice(6).replace(".", "")) - BigInt(one.time.slice(6).replace(".", ""))),
    );
    await page.getByRole("grid").press("End");
    await eventually(async () => assert.deepEqual((await shown()).slice(-5), expected.slice(-5)));
  }));

test("a wrong filter is explained, and can be put right", () =>
  bench.visit(DEMO, async (viewer, page) => {
    await viewer.open("Events");
    await viewer.type("Filter", "prev_tdi == 1");
    assert.match(await page.locator('.p-frame [role="alert"]').textContent(), /prev_tdi/);
    await viewer.type("Filter", "prev_tid == 0");
    await eventually(async () => assert.match((await viewer.read("Events"))[0].fields, /prev_tid ?= ?0/));
    viewer.allowRefusals();
  }));

test("search steps both ways, and the table and the timeline follow each other", () =>
  bench.visit(DEMO, async (viewer, page) => {
    const hits = printed(`sextant print --sync --filter '$name == "app:query_begin"' ${DEMO}`);
    const assertCurrent = (hit) =>
      eventually(async () => assert.deepEqual(brief(await viewer.read("Events", "[aria-current]")), [hit]));
    await viewer.open("Events");
    await page.keyboard.press("/");
    await page.locator("#event-search:focus").fill("query_begin");
    for (const [key, hit] of [
      ["Enter", 0],
      ["Enter", 1],
      ["Enter", 2],
      ["Shift+Enter", 1],
    ]) {
      await page.keyboard.press(key);
      await assertCurrent(hits[hit]);
    }
    await page.getByText(`${hits.length} hits`).waitFor();
    await viewer.button("Pin its thread").click();
    await eventually(async () => assert.match((await pinnedNames(page)).join(), /^db-worker-\d$/));
    await eventually(() => assert.equal(`${timeOfDay(viewer.state().cursor)} app:query_begin`, hits[1]));

    const before = viewer.state().cursor;
    await page.getByLabel("Time axis").click({ position: { x: 700, y: 10 } });
    await eventually(() => assert.notEqual(viewer.state().cursor, before));
    await assertCurrent(
      printed(`sextant print --sync --begin ${viewer.state().cursor}ns --limit 1 ${DEMO}`)[0],
    );
  }));

test("a trace without times says so, and lists its events with none", () =>
  bench.visit(bench.write("untimed"), async (viewer, page) => {
    await page.getByText("This trace has no times").waitFor();
    await eventually(async () =>
      assert.deepEqual((await viewer.read("Events")).map(Object.keys), Array(3).fill(["event", "fields"])),
    );
    assert.equal(
      bench
        .shell(await viewer.command())
        .trim()
        .split("\n").length,
      3,
    );
  }));
