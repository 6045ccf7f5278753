import { expect, test } from "vitest";
import { formatDuration, formatTime, parseDuration, parseTime } from "./format";

const TIME = 1_700_000_000_123_456_789n; // 2023-11-14 22:13:20 UTC

test("times keep their last nanosecond, printed and typed", () => {
  expect(formatTime(TIME)).toBe("22:13:20.123456789");
  expect(formatTime(TIME, false)).toBe("1700000000.123456789");
  expect(formatTime(-5n, false)).toBe("-0.000000005");
  expect(parseTime("22:13:20.123456789", TIME - 5n)).toBe(TIME);
  expect(parseTime("1700000000.123456789", 0n)).toBe(TIME);
  expect(parseTime("+1.5 us", TIME)).toBe(TIME + 1500n);
});

test("a time of day after midnight falls on the next day", () => {
  expect(parseTime("00:00:01", TIME)).toBe(1_700_006_401_000_000_000n);
});

test("what is no time is refused", () => {
  for (const text of ["", "soon", "1.2.3", "5 m", "1+"]) expect(parseTime(text, TIME)).toBeNull();
  expect(parseDuration("-1s")).toBeNull();
});

test("durations have three digits, and round into the next unit", () => {
  const texts = [0n, 999n, 1000n, 41_249_999n, 999_999_999n, -2_500_000n].map(formatDuration);
  expect(texts).toEqual(["0 ns", "999 ns", "1.00 µs", "41.2 ms", "1.00 s", "-2.50 ms"]);
});

test("a time of day is read in the zone that is shown", () => {
  const ahead = 3n * 3600n * 1_000_000_000n;
  expect(formatTime(TIME + ahead)).toBe("01:13:20.123456789");
  expect(parseTime("01:13:20.123456789", TIME - 5n, ahead)).toBe(TIME);
});
