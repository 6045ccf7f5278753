// The rows, what lies over them, and the address that holds it all.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ACTORS, ask, bench, DEMO, labelOf, pickRequest, pinnedNames, rowNames, SWITCHES } from "./common.js";
import { eventually } from "./harness.js";

test("a layer adds to the picture, and leaves no mark when it goes", () =>
  bench.visit(DEMO, async (viewer, page) => {
    await pickRequest(viewer, 13);
    for (const layer of ["path", "wakeups", "packets"]) {
      const button = page.locator(`[data-layer="${layer}"]`);
      const before = await viewer.picture();
      await button.click();
      await eventually(async () =>
        assert.ok(before !== (await viewer.picture()), `${layer} changes nothing`),
      );
      await button.click();
      await eventually(async () => assert.ok(before === (await viewer.picture()), `${layer} leaves a mark`));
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

test("a filter dims the rows, and then hides those that it misses", () =>
  bench.visit(DEMO, async (viewer, page) => {
    const filter = '$name == "app:query_*"';
    await viewer.open("Events");
    const plain = await viewer.picture();
    await viewer.type("Filter", filter);
    await eventually(async () => assert.ok(plain !== (await viewer.picture()), "nothing is dimmed"));
    await page.getByLabel("Hide the rows that the filter misses").click();
    const { events } = bench.tables(`sextant stats --by '$comm' --filter '${filter}' ${DEMO}`);
    await eventually(async () =>
      assert.deepEqual((await rowNames(page)).sort(), [...new Set(events.map(({ comm }) => comm))].sort()),
    );
    await page.getByLabel("Remove the filter").click();
    await eventually(async () => assert.ok(plain === (await viewer.picture()), "the filter leaves a mark"));
  }));

test("rows are put in order by pointer and by key, markers get names, and both are in the address", () =>
  bench.visit(DEMO, async (viewer, page) => {
    const assertPinned = (...names) =>
      eventually(async () => assert.deepEqual(await pinnedNames(page), names));
    await labelOf(page, "beacon-rx").first().click();
    await page.keyboard.press("p");
    await assertPinned("beacon-rx");
    await labelOf(page, "beacon-tx").first().dragTo(page.locator(".pins .line"));
    await assertPinned("beacon-tx", "beacon-rx");
    await page.locator(".rows").press("Alt+ArrowUp");
    await assertPinned("beacon-rx", "beacon-tx");

    await ask(page, "g", "+2s");
    await ask(page, "Shift+M", "stall, again");
    await ask(page, "Control+k", "Times: from the start");
    await ask(page, "g", "+3s");
    await eventually(() =>
      assert.equal(BigInt(viewer.state().cursor) - BigInt(viewer.state().marks.split(" ")[0]), 10n ** 9n),
    );
    await page.reload();
    await assertPinned("beacon-rx", "beacon-tx");
    await page.locator(".rows").press("g");
    assert.deepEqual(await page.locator("dialog[open] li").allTextContents(), [
      "stall, again, at +2.000000000",
    ]);
  }));

test("a selected slice leads to its waker with no layer on, and to its events", () =>
  bench.visit(bench.write("waking"), async (viewer, page) => {
    await labelOf(page, "sleeper").click();
    await viewer.picture();
    await ask(page, "g", "+350ns");
    await page.locator(".rows").press("Enter");
    await page.locator(".details").getByText("Waiting for a CPU").waitFor();
    await viewer.picture();
    await page.keyboard.press("[");
    await eventually(() => assert.deepEqual([viewer.state().row, viewer.state().cursor], ["t/0/8", "300"]));
    await page.locator(".details").getByRole("button", { name: "Events" }).click();
    await eventually(async () =>
      assert.deepEqual([...new Set((await viewer.read("Events")).map(({ thread }) => thread))], ["waker 8"]),
    );
  }));

test("a program traced without the kernel has a row for each thread", () =>
  bench.visit(ACTORS, async (viewer, page) => {
    const { events } = bench.tables(`sextant stats --by '$tid' ${ACTORS}`);
    await eventually(async () =>
      assert.deepEqual(
        (await page.locator(".line.row .note").allTextContents()).sort(),
        [...new Set(events.map(({ tid }) => String(tid)))].sort(),
      ),
    );
    await page.locator(".legend").getByText("record the kernel's").waitFor();
  }));
