import { expect, test } from "vitest";
import type { Row } from "../api";
import { groupedLines, linesBetween, type Arrangement } from "./layout";
import { Scale } from "./scale";

const thread = (host: number, group: string, tid: number, activity: number): Row => {
  return { id: `t/${host}/${tid}`, host, group, label: `${group}-${tid}`, kind: "thread", tid, activity };
};
const ROWS = [
  thread(0, "app", 1, 5),
  thread(0, "app", 2, 9),
  thread(0, "cron", 3, 20),
  thread(1, "sql", 4, 0),
];
const PLAIN: Arrangement = {
  hosts: ["web", "db"],
  collapsed: [],
  search: "",
  sortByActivity: false,
  hideEmpty: false,
};
const labels = (change: Partial<Arrangement>) =>
  groupedLines(ROWS, { ...PLAIN, ...change })
    .map(({ label }) => label)
    .join(" ");

test("rows are grouped, folded, sorted, hidden and found", () => {
  expect(labels({})).toBe("web app app-1 app-2 cron-3 db sql-4");
  expect(labels({ collapsed: ["g/0/app", "h/1"] })).toBe("web app cron-3 db");
  expect(labels({ sortByActivity: true, hideEmpty: true })).toBe("web cron-3 app app-2 app-1");
  expect(labels({ search: "DB 4", hideEmpty: true })).toBe("db sql-4");
});

test("the lines between two heights are those that a scan finds", () => {
  const lines = groupedLines(ROWS, PLAIN);
  for (let top = -30; top < 150; top++) {
    const scanned = lines.filter((line) => line.top + line.height > top && line.top <= top + 40);
    expect(linesBetween(lines, top, top + 40)).toEqual(scanned);
  }
});

test("single nanoseconds are told apart far beyond 2^53", () => {
  const begin = 1_700_000_000_000_000_001n;
  const scale = new Scale({ begin, end: begin + 20n }, 1000);
  expect(scale.x(begin + 1n)).toBe(50);
  expect(scale.time(350)).toBe(begin + 7n);
  expect(scale.ticks(200).times.map((time) => time - begin)).toEqual([-1n, 4n, 9n, 14n, 19n]);
});
