import { expect, test } from "vitest";
import { flameGraph } from "./flameGraph";

test("a function is as wide as itself and its callees, which lie under it, longest first", () => {
  const boxes = flameGraph([
    ["main", 1],
    ["main;a", 2],
    ["main;b", 3],
    ["main;a;b", 4],
    ["other", 5],
  ]);
  expect(boxes.map(({ depth, name, start, length }) => [depth, name, start, length])).toEqual([
    [0, "all", 0, 15],
    [1, "main", 0, 10],
    [1, "other", 10, 5],
    [2, "a", 0, 6],
    [2, "b", 6, 3],
    [3, "b", 0, 4],
  ]);
});
