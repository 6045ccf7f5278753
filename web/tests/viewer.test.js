// The viewer, driven as a person would, against the command line and the recordings' own logs.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { after, test } from "node:test";
import { Bench, eventually, ROOT } from "./harness.js";

const DEMO = join(ROOT, "demo/three-tier-small.tar.xz");
const FULL = join(process.env.SEXTANT_SHARED ?? join(ROOT, "../shared"), "traces/lab/three-tier");
const SWITCHES = '$name == "sched_switch" && $host == "db"';
const UNITS = { s: 1e9, ms: 1e6, µs: 1e3, ns: 1 };

const bench = new Bench();
after(() => bench.close());

/** The page shows three significant digits. */
function assertDuration(text, nanoseconds) {
  const [value, unit] = text.split(" ");
  assert.ok(
    Math.abs(value * UNITS[unit] - nanoseconds) <= nanoseconds * 0.005,
    `${text} is not ${nanoseconds} ns`,
  );
}

const timeOfDay = (time) =>
  `${new Date(Number(time.slice(0, -6))).toISOString().slice(11, 19)}.${time.slice(-9)}`;
const brief = (rows) => rows.map(({ time, event }) => `${time} ${event}`);
const pinnedNames = (page) => page.locator(".pins .name").allTextContents();
const windowOf = (viewer) => [viewer.state().begin, viewer.state().end].map(BigInt);

function printed(options) {
  const lines = bench.shell(`sextant print --sync --format json ${options} ${DEMO}`).trim().split("\n");
  return lines.map((line) => `${timeOfDay(/"time": ?(\d+)/.exec(line)[1])} ${JSON.parse(line).name}`);
}

async function pickRequest(viewer, id) {
  await viewer
    .rows("Slowest pairs")
    .filter({ has: viewer.page.getByText(String(id), { exact: true }) })
    .click();
  await eventually(async () => assert.ok((await pinnedNames(viewer.page)).length > 1));
}

// In both recordings, the request was made to wait for a mutex that db-compactor held.
for (const [trace, id] of [
  [DEMO, 13],
  [FULL, 84],
]) {
  const skip = !existsSync(trace) && `no reference trace at ${trace}`;
  test(`one click leads from the first screen to the cause of request ${id}`, { skip }, () =>
    bench.visit(trace, async (viewer, page) => {
      await pickRequest(viewer, id);
      const expected = bench
        .tables(`sextant why ${trace}`)
        .causes.find((cause) => cause.id === id && cause.rank === 1);
      const [first] = await viewer.read("Causes");
      assert.match(first.cause, /waited for a lock while db-compactor was running/);
      assertDuration(first.time, expected.time);
      assert.ok((await pinnedNames(page)).includes("db-compactor"));
      await eventually(() => assert.equal(viewer.state().path, `${expected.start},${expected.end}`));
      const [begin, end] = windowOf(viewer);
      assert.ok(
        begin <= BigInt(expected.start) && end >= BigInt(expected.end) && end - begin < 2 * expected.latency,
      );

      await viewer.open("Path");
      const [longest] = await viewer.read("Where the time went");
      assert.deepEqual([longest.comm, longest.state], ["db-compactor", "running"]);
    }),
  );
}

test("the keyboard alone reaches a cause, and zooms", () =>
  bench.visit(DEMO, async (viewer, page) => {
    const first = viewer.rows("Slowest pairs").first();
    await first.waitFor();
    for (let stops = 0; !(await first.evaluate((row) => row.matches(":focus"))); stops++) {
      assert.ok(stops < 60, "Tab does not reach the list");
      await page.keyboard.press("Tab");
    }
    await page.keyboard.press("ArrowDown");
    await page.keyboard.press("Enter");
    assert.match((await viewer.read("Causes"))[0].cause, /by log-cruncher/);
    const width = () => windowOf(viewer).reduce((begin, end) => end - begin);
    const before = await eventually(width);
    await page.keyboard.press("w");
    await eventually(() => assert.ok(width() < before));
    await page.keyboard.press("0");
    await eventually(() => assert.equal(viewer.state().begin, undefined));
  }));

test("a layer adds to the picture, and leaves no mark when it goes", () =>
  bench.visit(DEMO, async (viewer, page) => {
    await pickRequest(viewer, 13);
    const picture = () =>
      page
        .locator('.rows[aria-busy="false"] .plot canvas')
        .first()
        .evaluate((canvas) => canvas.toDataURL());
    for (const layer of ["path", "wakeups", "packets"]) {
      const button = page.locator(`[data-layer="${layer}"]`);
      const before = await eventually(async () => {
        const seen = await picture();
        await page.waitForTimeout(150);
        assert.ok(seen === (await picture()), "the picture never comes to rest");
        return seen;
      });
      await button.click();
      await eventually(async () => assert.ok(before !== (await picture()), `${layer} changes nothing`));
      await button.click();
      await eventually(async () => assert.ok(before === (await picture()), `${layer} leaves a mark`));
    }
  }));

test("the address brings the whole view back", () =>
  bench.visit(DEMO, async (viewer, page) => {
    await pickRequest(viewer, 13);
    await page.locator('[data-layer="packets"]').click();
    await viewer.open("Events");
    await viewer.type("Filter", SWITCHES);
    await eventually(() => assert.equal(viewer.state().filter, SWITCHES));
    await viewer.settled();
    const look = async () => [
      viewer.state(),
      await pinnedNames(page),
      await viewer.read("Events"),
      await page.locator('.layer[aria-pressed="true"]').allTextContents(),
    ];
    const before = await look();
    await page.reload();
    await eventually(async () => assert.deepEqual(await look(), before));
  }));

test("the event table filters, scrolls and ends as print does", () =>
  bench.visit(DEMO, async (viewer, page) => {
    const expected = printed(`--filter '${SWITCHES}'`);
    const shown = async () => brief(await viewer.read("Events"));
    await viewer.open("Events");
    await viewer.type("Filter", SWITCHES);
    await eventually(async () => assert.deepEqual((await shown()).slice(0, 5), expected.slice(0, 5)));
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
    // The browser itself logs each refusal.
    viewer.errors = viewer.errors.filter((text) => !/status of 4\d\d/.test(text));
  }));

test("search steps both ways, and the table and the timeline follow each other", () =>
  bench.visit(DEMO, async (viewer, page) => {
    const hits = printed(`--filter '$name == "app:query_begin"'`);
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
    await eventually(() => assert.equal(`${timeOfDay(viewer.state().cursor)} app:query_begin`, hits[1]));

    const before = viewer.state().cursor;
    await page.getByLabel("Time axis").click({ position: { x: 700, y: 10 } });
    await eventually(() => assert.notEqual(viewer.state().cursor, before));
    await assertCurrent(printed(`--begin ${viewer.state().cursor}ns --limit 1`)[0]);
  }));

test("latency has the command line's figures, for the pair that is chosen", () =>
  bench.visit(DEMO, async (viewer, page) => {
    await viewer.open("Latency");
    await viewer.type("From", "app:query_begin");
    await viewer.type("To", "app:query_end");
    const { worst, summary } = bench.tables(
      `sextant latency --from app:query_begin --to app:query_end ${DEMO}`,
    );
    await eventually(async () => {
      const rows = (await viewer.read("Slowest")).slice(0, worst.length);
      assert.deepEqual(
        rows.map(({ id, start }) => [Number(id), start]),
        worst.map(({ id, start }) => [id, timeOfDay(start)]),
      );
    });
    assertDuration(await page.locator('dt:text-is("p50") + dd').textContent(), summary[0].p50);
    assert.deepEqual(bench.tables(await viewer.command()).summary, summary);
    await viewer.rows("Slowest").first().click();
    await eventually(() => assert.equal(viewer.state().select, `${worst[0].start},${worst[0].end}`));

    // On the scatter, the slowest is the highest point.
    await page.keyboard.press("Escape");
    await eventually(() => assert.equal(viewer.state().select, undefined));
    await page
      .locator(".u-over")
      .first()
      .evaluate((area) => {
        const { left, top, width } = area.getBoundingClientRect();
        for (let y = 0; y < area.clientHeight; y += 2) {
          for (let x = 0; x < width; x += 4) {
            const at = { clientX: left + x, clientY: top + y };
            area.dispatchEvent(new globalThis.MouseEvent("mousemove", at));
            if (area.title) return area.dispatchEvent(new globalThis.MouseEvent("click", at));
          }
        }
        return false;
      });
    await eventually(() => assert.equal(viewer.state().select, `${worst[0].start},${worst[0].end}`));

    for (const [name, command] of [
      ["System calls", "syscalls"],
      ["Scheduling", "sched"],
      ["Disk I/O", "io"],
    ]) {
      await viewer.button(name).click();
      const [longest] = bench.tables(`sextant ${command} ${DEMO}`).worst;
      await eventually(async () =>
        assert.equal((await viewer.read("Longest"))[0].start, timeOfDay(longest.start)),
      );
    }
    // With only one of the two events chosen, the server may refuse.
    viewer.errors = viewer.errors.filter((text) => !/status of 4\d\d/.test(text));
  }));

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
    const { hosts } = bench.tables(`sextant sync ${DEMO}`);
    (await viewer.read("Clocks")).forEach((row, i) => assertDuration(row.error, hosts[i].error));
    await eventually(async () =>
      assert.ok(await page.locator(".p-picture").evaluate((image) => image.naturalWidth)),
    );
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
    await viewer.button("Flame graph").click();
    await eventually(async () =>
      assert.deepEqual(await flames.locator("span").allTextContents(), ["all", "0xa", "0xb"]),
    );
    await flames.press("ArrowDown");
    await flames.press("ArrowDown");
    assert.equal(await flames.locator("p").textContent(), "0xb: 6.00 µs");
  }));

test("a thread whose name is markup is shown as that text", () =>
  bench.visit(bench.write("markup"), async (viewer, page) => {
    const name = "<img src=x onerror=alert(1)>";
    page.on("dialog", (dialog) => viewer.errors.push(`a dialog said ${dialog.message()}`));
    await page.goto(`${page.url().split("#")[0]}#pair.from=job_begin&pair.to=job_end&pair.key=id`);
    await viewer.rows("Slowest pairs").filter({ hasText: name }).first().click();
    await page.locator(".labels").getByText(name).first().waitFor();
    const buttons = { Latency: "System calls", Statistics: "Threads" };
    for (const panel of ["Why", "Path", "Events", "State", "Statistics", "Latency"]) {
      await viewer.open(panel);
      if (buttons[panel]) await viewer.button(buttons[panel]).click();
      await page.locator(".p-frame").getByText(name).first().waitFor();
      assert.equal(await page.locator("img[onerror]").count(), 0);
    }
  }));

test("a query gives the rows that print counts, and cannot reach a file", () =>
  bench.visit(DEMO, async (viewer, page) => {
    await viewer.open("SQL");
    await viewer.type("Query", "select count(*), null from events where name = 'app:request_begin'");
    const printed = bench.shell(`sextant print ${DEMO} | grep -c app:request_begin`).trim();
    await eventually(async () =>
      assert.deepEqual(await page.locator(".p-frame tbody td").allTextContents(), [printed, ""]),
    );
    await viewer.type("Query", "attach 'other.db' as other");
    await page.locator(".p-frame").getByText("not authorized").waitFor();
    viewer.errors = viewer.errors.filter((text) => !/status of 4\d\d/.test(text));
  }));

test("a panel that is chosen during indexing stays open", () =>
  bench.visit(DEMO, async (viewer, page) => {
    let ready = false;
    await page.route(/api\/status/, async (route) => {
      const status = await (await route.fetch()).json();
      await route.fulfill({ json: { ...status, ready: ready && status.ready } });
    });
    await page.reload();
    await page.getByRole("tab", { name: "Calls" }).click();
    ready = true;
    await viewer.settled();
    assert.equal(await page.locator(".p-frame").getAttribute("aria-label"), "Calls");
  }));
