// `sextant report`, opened from a file.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { ACTORS, assertDuration, bench, DEMO, REFERENCES, SHOP } from "./common.js";
import { eventually } from "./harness.js";

const MARKUP = "<img src=x onerror=alert(1)>";

test("a report names the planted causes, and each of its commands runs", () =>
  bench.report(DEMO, async (viewer, page) => {
    assert.equal(await page.locator("h1").textContent(), "4 of 30 requests were slow");
    assert.deepEqual(
      (await viewer.read("Incidents")).map((row) => [row["slowest request"], row.cause]),
      [
        ["id 26", "disk"],
        ["id 19", "preempted"],
        ["id 13", "lock"],
        ["id 7", "timer"],
      ],
    );
    const { services, calls } = bench.tables(`sextant requests ${DEMO}`);
    const shown = await viewer.read("Services");
    assert.deepEqual(
      shown.map(({ service }) => service),
      services.map(({ service }) => service),
    );
    assertDuration(shown[0].p50, services[0].p50);
    assert.equal(await page.locator(".p-calls .call").count(), calls.length);
    assert.equal(
      await page.locator(".p-service").first().locator("figcaption").textContent(),
      "app:request on client",
    );
    assert.equal(await page.locator(".p-service .mark").count(), 4);
    await page.getByText("The tracers reported no lost events.").waitFor();

    const commands = await page.locator(".p-command code").allTextContents();
    const answering = commands.filter((command) => !command.startsWith("sextant view"));
    assert.equal(answering.length, 5);
    for (const command of answering) assert.ok(bench.shell(command).length > 100, command);
  }));

test("a path is drawn to scale with its cause marked, and zooms", () =>
  bench.report(DEMO, async (viewer, page) => {
    const { time, latency } = bench
      .tables(`sextant why ${DEMO}`)
      .causes.find(({ id, rank }) => id === 13 && rank === 1);
    await viewer.rows("Incidents").nth(2).click();
    const story = page.locator("#incident-3");
    const lanes = story.getByLabel("The request's path");
    const marked = async () => {
      const widths = await lanes
        .locator(".marked")
        .evaluateAll((all) => all.map(({ style }) => parseFloat(style.width)));
      return widths.reduce((sum, width) => sum + width / 100, 0);
    };
    assert.ok(Math.abs((await marked()) - time / latency) < 0.001);
    assert.match(await story.locator(".names").textContent(), /db-worker-1 \(230\) on db/);

    const { width } = await lanes.boundingBox();
    const at = (share) => ({ x: width * share, y: 30 });
    await lanes.hover({ position: at(0.5) });
    await story.getByText(/^At \+.*waited for a lock that db-compactor/).waitFor();
    await lanes.dragTo(lanes, { sourcePosition: at(0.4), targetPosition: at(0.6) });
    await eventually(async () => assert.ok((await marked()) > 0.999));
    await lanes.press("0");
    await eventually(async () => assert.ok((await marked()) < 0.9));
  }));

test("on paper, a report has no buttons and nothing is wider than the page", () =>
  bench.report(DEMO, async (_, page) => {
    await page.emulateMedia({ media: "print" });
    await page.setViewportSize({ width: 688, height: 1000 }); // A4, less the margins.
    assert.equal(await page.locator(":is(.p-command, .p-waterfall) button:visible").count(), 0);
    assert.equal(await page.locator(".p-waterfall:visible").count(), 4);
    assert.equal(await page.locator("html").evaluate((root) => root.scrollWidth), 688);
  }));

test("names in a report stay text", () =>
  bench.report(`--from job_begin --to job_end ${bench.write("markup")}`, async (viewer, page) => {
    assert.ok((await viewer.read("Incidents"))[0]["what happened"].includes(MARKUP));
    assert.equal(await page.locator("img").count(), 0);
  }));

test("a report says what never ended, what was lost, and what it cannot know", async () => {
  await bench.report(ACTORS, async (_, page) => {
    assert.match(await page.locator("h1").textContent(), /; 2 never ended$/);
    await page.getByText(/What the threads waited for is unknown/).waitFor();
  });
  await bench.report(bench.write("waking"), async (viewer) => {
    assert.equal((await viewer.read("Losses")).length, 1);
  });
  await bench.report(bench.write("untimed"), (_, page) =>
    page.getByRole("heading", { name: "No requests were found" }).waitFor(),
  );
});

test(
  "a request that queued in an incident has a path of its own",
  { skip: !existsSync(SHOP) && `no reference trace at ${SHOP}` },
  () =>
    bench.report(SHOP, async (_, page) => {
      const story = page.locator("#incident-1"); // A slow report held up a worker.
      await story.locator(".lanes b", { hasText: /^timer/ }).waitFor();
      await story
        .locator('[aria-label="Requests of the incident"] tbody tr', { hasText: "queue" })
        .first()
        .click();
      await story.locator("figcaption").getByText("queue").waitFor();
    }),
);

const PAIR = `${REFERENCES}/servers/regression`;

test(
  "with --before, a report starts with the repeated query",
  { skip: !existsSync(PAIR) && `no reference trace at ${PAIR}` },
  () =>
    bench.report(`--before ${PAIR}/before ${PAIR}/after`, async (viewer, page) => {
      const changes = page.getByLabel("What changed");
      const { summary } = bench.tables(await changes.locator("code").textContent());
      assert.equal(await changes.locator("p").first().textContent(), summary[0].headline);
      assert.equal(
        await page.locator("h1").textContent(),
        `${summary[0].regressions} regressions since the earlier recording`,
      );
      const [first] = await viewer.read("Changes");
      assert.deepEqual([first.kind, first.measure], ["call", "count per request"]);
      assert.match(first.name, /postgres/);
    }),
);
