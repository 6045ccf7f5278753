// The other panels.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertDuration, bench, DEMO, labelOf, pickRequest, timeOfDay } from "./common.js";
import { eventually } from "./harness.js";

test("statistics and state follow the selection, with the command line's figures", () =>
  bench.visit(DEMO, async (viewer) => {
    await pickRequest(viewer, 13);
    const { start, end } = bench.tables(`sextant latency ${DEMO}`).worst.find(({ id }) => id === 13);
    await viewer.open("Statistics");
    const { events } = bench.tables(`sextant stats --begin ${start}ns --end ${BigInt(end) - 1n}ns ${DEMO}`);
    const counted = await viewer.read("Event counts");
    assert.deepEqual(
      counted.map(({ name, count }) => ({ name, count: Number(count.replaceAll(",", "")) })),
      events,
    );
    assert.deepEqual(bench.tables(await viewer.command()).events, events);

    await viewer.open("State");
    await viewer.type("Attributes", "cpus/*/thread");
    const { state } = bench.tables(`sextant state --at ${start}ns --attr 'cpus/*/thread' ${DEMO}`);
    const values = (rows) => rows.map(({ host, attribute, value }) => `${host} ${attribute} ${value}`);
    await eventually(async () => assert.deepEqual(values(await viewer.read("State")), values(state)));
  }));

test("clocks show the fit and its plots, and switch to raw time", () =>
  bench.visit(DEMO, async (viewer, page) => {
    await viewer.open("Clocks");
    const plot = page.locator(".p-picture").first();
    const { hosts } = bench.tables(`sextant sync ${DEMO}`);
    (await viewer.read("Clocks")).forEach((row, i) => assertDuration(row.error, hosts[i].error));
    await eventually(async () => assert.ok(await plot.evaluate((image) => image.naturalWidth)));
    const filter = () => plot.evaluate((image) => globalThis.getComputedStyle(image).filter);
    assert.equal(await filter(), "none");
    await page.getByLabel("Dark theme").click();
    await eventually(async () => assert.match(await filter(), /invert/));
    await viewer.button("Raw time").click();
    await viewer.open("Events");
    await viewer.type("Filter", '$host == "db"');
    const raw = /"time": ?(\d+)/.exec(
      bench.shell(`sextant print --format json --filter '$host == "db"' --limit 1 ${DEMO}`),
    )[1];
    await eventually(async () => assert.equal((await viewer.read("Events"))[0].time, timeOfDay(raw)));
  }));

test("a panel that cannot run says what to record", () =>
  bench.visit(DEMO, async (viewer, page) => {
    await viewer.open("Calls");
    assert.match(
      await page.locator(".p-notice").textContent(),
      /lttng enable-event --userspace 'lttng_ust_cyg_profile/,
    );
  }));

test("calls are drawn in order of time, and added up by stack", () =>
  bench.visit(bench.write("calls"), async (viewer, page) => {
    const flames = page.locator(".p-flames");
    await viewer.open("Calls");
    await eventually(async () =>
      assert.deepEqual((await flames.locator("span").allTextContents()).sort(), ["0xa", "0xb", "0xb"]),
    );
    const [call, axis] = [
      await flames.getByText("0xa", { exact: true }).boundingBox(),
      await page.getByLabel("Time axis").boundingBox(),
    ];
    assert.ok(
      Math.abs(call.x - axis.x) < 1 && Math.abs(call.width - axis.width) < 1,
      "the chart is not under the timeline",
    );
    await viewer.button("Flame graph").click();
    await eventually(async () =>
      assert.deepEqual(await flames.locator("span").allTextContents(), ["all", "0xa", "0xb"]),
    );
    await flames.press("ArrowDown");
    await flames.press("ArrowDown");
    assert.equal(await flames.locator("p").textContent(), "0xb: 6.00 µs");
  }));

test("samples are added up by stack, on the CPU and off it", () =>
  bench.visit(bench.write("samples"), async (viewer, page) => {
    const flames = page.locator(".p-flames");
    const shows = (...texts) =>
      eventually(async () => assert.deepEqual(await flames.locator("p, span").allTextContents(), texts));
    await viewer.open("Calls");
    await shows("all: 3.00 ms", "all", "[liba.so]");
    await viewer.button("Off the CPU").click();
    await shows("all: 5.00 ms", "all", "[libb.so]");
  }));

test("a query gives the rows that print counts, and cannot reach a file", () =>
  bench.visit(DEMO, async (viewer, page) => {
    await viewer.open("SQL");
    await viewer.type("Query", "select count(*), null from events where name = 'app:request_begin'");
    const printed = bench.shell(`sextant print ${DEMO} | grep -c app:request_begin`).trim();
    await eventually(async () =>
      assert.deepEqual(await page.locator(".p-frame tbody td").allTextContents(), [printed, ""]),
    );
    await viewer.type("Query", "select time from events where name = 'app:request_end' limit 1");
    const [{ time }] = await eventually(async () => {
      assert.match(await viewer.command(), /request_end/);
      return bench.tables(await viewer.command()).result;
    });
    await page.locator(".p-frame tbody tr").click();
    await eventually(() => assert.equal(viewer.state().cursor, time));
    await viewer.button("Draw").click();
    await labelOf(page, "Query").click();
    await eventually(async () => {
      await page.keyboard.press(".");
      assert.equal(viewer.state().select, `${time},${BigInt(time) + 1n}`);
    });
    await viewer.type("Query", "attach 'other.db' as other");
    await page.locator(".p-frame").getByText("not authorized").waitFor();
    viewer.allowRefusals();
  }));

test("events can be read during indexing, and a panel that is chosen then stays open", () =>
  bench.visit(DEMO, async (viewer, page) => {
    let ready = false;
    await page.route(/api\/status/, async (route) => {
      const status = await (await route.fetch()).json();
      await route.fulfill({ json: { ...status, ready: ready && status.ready } });
    });
    await page.reload();
    // The real one would spoil the server for the tests that share it.
    await page.route(/api\/cancel/, (route) => route.fulfill({ json: {} }));
    const [asked] = await Promise.all([
      page.waitForRequest(/api\/cancel/),
      page.getByLabel("Cancel the indexing").click(),
    ]);
    assert.equal(asked.method(), "POST");
    await viewer.rows("Events").first().waitFor();
    await page.getByRole("tab", { name: "Calls" }).click();
    ready = true;
    await viewer.settled();
    assert.equal(await page.locator(".p-frame").getAttribute("aria-label"), "Calls");
  }));

test("the trace's panel counts its events and warns of its losses", () =>
  bench.visit(bench.write("waking"), async (viewer, page) => {
    await viewer.open("Trace");
    assert.match(await page.locator(".p-warnings").textContent(), /discarded/);
    const switches = page.locator(".p-frame tr", { hasText: "sched_switch" });
    assert.deepEqual(await switches.locator("td").allTextContents(), ["sched_switch", "5"]);
    await switches.click();
    await page.getByText("5 matches").waitFor();
  }));
