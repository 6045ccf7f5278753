import { expect, test } from "vitest";
import { pairingsIn } from "./pairs";

test("each line that names two events is a pairing", () => {
  const note =
    "chose --from a:begin --to a:end --key id\nothers:\n  sextant why --from b --to c --key x --to-key y t/";
  expect(pairingsIn([note, null, "give --from EVENT --to EVENT"])).toEqual([
    { from: "a:begin", to: "a:end", key: "id" },
    { from: "b", to: "c", key: "x", "to-key": "y" },
  ]);
});

test("a shell's quoting is undone", () => {
  expect(pairingsIn(["--from 'it'\\''s on' --to off --key '$tid,n'"])).toEqual([
    { from: "it's on", to: "off", key: "$tid,n" },
  ]);
});
