import { expect, test } from "vitest";
import type { TraceEvent } from "../../api";
import { EventList, type EventSource } from "./eventList";

const eventAt = (time: bigint, index: number): TraceEvent => ({
  time,
  name: String(index),
  host: 0,
  cpu: null,
  tid: null,
  comm: null,
  fields: "",
  gap: null,
});

const sourceOf =
  (events: TraceEvent[]): EventSource =>
  async ({ at, skip = 0, count, backward }) => {
    const side = events.filter(({ time }) => (backward ? time < at : time >= at)).slice(skip);
    const rows = backward ? side.slice(-count) : side.slice(0, count);
    return {
      rows,
      more: rows.length < side.length,
      estimated_total: events.length,
      exact: true,
      command: "",
      scanned_to: null,
    };
  };

test.each([1, 7, 400, 3000])(
  "scrolling meets each event once, either way, with %i at each instant",
  async (tied) => {
    const events = Array.from({ length: 3000 }, (_, index) =>
      eventAt(BigInt(Math.floor(index / tied)), index),
    );
    const list = new EventList(sourceOf(events));
    list.height = 10;
    const onTop = () => Number(list.stretch.value.rows[list.stretch.value.top]?.name);
    await list.seek(0n);
    for (let row = 10; row <= 2990; row += 10) {
      await list.scrollBy(10);
      expect(onTop()).toBe(row);
    }
    expect(list.stretch.value.rows.length).toBeLessThan(1500);
    for (let row = 2980; row >= 0; row -= 10) {
      await list.scrollBy(-10);
      expect(onTop()).toBe(row);
    }
  },
);

test("seeking past the end shows the last screen", async () => {
  const list = new EventList(
    sourceOf(Array.from({ length: 1000 }, (_, index) => eventAt(BigInt(index >> 9), index))),
  );
  list.height = 10;
  await list.seek(5n);
  expect(list.stretch.value.rows[list.stretch.value.top]?.name).toBe("990");
});
