// Why and Latency: from the first screen to a cause.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import {
  assertDuration,
  bench,
  DEMO,
  FULL,
  pickRequest,
  pinnedNames,
  timeOfDay,
  windowOf,
} from "./common.js";
import { eventually, ROOT } from "./harness.js";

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
      assert.equal(first.cause, "lock");
      assert.match(
        first["what happened"],
        /a lock that db-compactor .*Waiter: db-worker.*Culprit: db-compactor/,
      );
      assertDuration(first.time, expected.time);
      assert.ok((await pinnedNames(page)).includes("db-compactor"));
      await eventually(() => assert.equal(viewer.state().path, `${expected.start},${expected.end}`));
      const [begin, end] = windowOf(viewer);
      assert.ok(
        begin <= BigInt(expected.start) && end >= BigInt(expected.end) && end - begin < 2 * expected.latency,
      );

      await viewer.rows("Causes").first().click();
      await eventually(() => assert.equal(viewer.state().row.split("/")[2], String(expected.tid)));
      assert.ok(BigInt(viewer.state().cursor) > BigInt(expected.start));

      await viewer.open("Path");
      const [longest] = await viewer.read("Where the time went");
      assert.deepEqual([longest.comm, longest.state], ["db-compactor", "running"]);
    }),
  );
}

test("a socket's request is drawn along its own path", () =>
  bench.visit(`${ROOT}/demo/servers/shop.tar.xz`, async (viewer, page) => {
    await viewer.rows("Slowest pairs").filter({ hasText: "waited for a lock" }).first().click();
    assert.match((await viewer.read("Causes"))[0]["what happened"], /Waiter: postgres.*Culprit: postgres/);
    await eventually(async () => assert.ok((await pinnedNames(page)).includes("postgres")));
    await eventually(() => assert.equal(viewer.state().service, "nginx"));
    await viewer.open("Path");
    await page.locator(".p-waterfall .marked b", { hasText: /^lock/ }).first().waitFor();
  }));

test("an address that names a service draws the path that why follows", () =>
  bench.visit(DEMO, async (viewer, page) => {
    const { paths } = bench.tables(`sextant why --service web --top 1 --table paths ${DEMO}`);
    const span = `${paths[0].start},${paths.at(-1).end}`;
    await page.goto(
      `${page.url().split("#")[0]}#host=web&thread=${paths.at(-1).tid}&service=web&path=${span}&panel=path`,
    );
    await eventually(async () =>
      assert.deepEqual(
        (await viewer.read("The path of")).map(({ start }) => start),
        paths.slice(0, 200).map(({ start }) => timeOfDay(start)),
      ),
    );
  }));

test("a request that never ended comes first, at its age", () =>
  bench.visit(bench.write("hung"), async (viewer, page) => {
    await viewer.type("From", "job_begin");
    await viewer.type("To", "job_end");
    await eventually(async () => {
      const [first, second] = await viewer.read("Slowest pairs");
      assert.deepEqual([first.id, first.took], ["5", "over 24.0 ms"]);
      assertDuration(second.took, 1000);
    });
    await page.getByText("1 never ended").waitFor();
    await viewer.rows("Slowest pairs").first().click();
    await page.getByText(/Why 5 took over 24/).waitFor();
    await eventually(() => assert.equal(viewer.state().path, "6000000,30000000"));

    await viewer.open("Latency");
    const figure = (name) => page.locator(`dt:text-is("${name}") + dd`).textContent();
    assert.deepEqual([await figure("open"), await figure("oldest open")], ["1", "24.0 ms"]);
    viewer.allowRefusals();
  }));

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
    assert.match((await viewer.read("Causes"))[0]["what happened"], /by log-cruncher/);
    const width = () => windowOf(viewer).reduce((begin, end) => end - begin);
    const before = await eventually(width);
    await page.keyboard.press("w");
    await eventually(() => assert.ok(width() < before));
    await page.keyboard.press("0");
    await eventually(() => assert.equal(viewer.state().begin, undefined));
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
    viewer.allowRefusals();
  }));

test("Why and Latency keep to a range that is drawn, also once a pair is picked", () =>
  bench.visit(DEMO, async (viewer, page) => {
    await viewer.settled();
    const axis = page.getByLabel("Time axis");
    await axis.dragTo(axis, { sourcePosition: { x: 300, y: 10 }, targetPosition: { x: 700, y: 10 } });
    const [begin, end] = await eventually(() => viewer.state().range.split(","));
    const { worst, histogram } = bench.tables(
      `sextant latency --top 99 --begin ${begin}ns --end ${end}ns ${DEMO}`,
    );
    assert.ok(worst.length > 1 && worst.length < 20);
    const assertListed = (table, pairs) =>
      eventually(async () =>
        assert.deepEqual(
          (await viewer.read(table)).map(({ id }) => Number(id)),
          pairs.map(({ id }) => id),
        ),
      );
    await assertListed("Slowest pairs", worst);
    await pickRequest(viewer, worst[0].id);
    await viewer.open("Latency");
    await assertListed("Slowest", worst);

    // The left arrow starts at the slowest bar.
    await page.getByLabel("Histogram of durations").press("ArrowLeft");
    const inLastBar = worst.filter(({ latency }) => latency >= histogram.at(-1).low);
    assert.ok(inLastBar.length < worst.length);
    await assertListed("Slowest", inLastBar);
    await viewer.button("Take the whole trace").click();
    await eventually(async () => assert.equal(await viewer.rows("Slowest").count(), 30));
  }));
