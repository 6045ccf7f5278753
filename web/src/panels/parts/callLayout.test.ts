import { expect, test } from "vitest";
import { layOut } from "./callLayout";

const columns = (...calls: string[]) =>
  Object.fromEntries(
    [...layOut(calls.map(([from = "", to = ""]) => ({ from, to })))].map(([name, { column }]) => [
      name,
      column,
    ]),
  );

test("each callee is right of all its callers, and a mere client is next to its server", () => {
  expect(columns("ab", "ac", "bc", "cd", "xd")).toEqual({ a: 0, b: 1, c: 2, d: 3, x: 2 });
});

test("circles end", () => {
  expect(columns("ab", "ba", "bb", "zz")).toEqual({ a: 0, b: 1, z: 0 });
});
