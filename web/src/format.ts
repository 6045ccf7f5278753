// Numbers and times as people read and type them. Times never pass through a float.
import type { Cell, ColumnType } from "./api";

export const SECOND = 1_000_000_000n;
const UNITS = [
  ["s", SECOND],
  ["ms", 1_000_000n],
  ["µs", 1_000n],
  ["ns", 1n],
] as const;

export const abs = (value: bigint): bigint => (value < 0n ? -value : value);
export const min = (a: bigint, b: bigint): bigint => (a < b ? a : b);
export const max = (a: bigint, b: bigint): bigint => (a > b ? a : b);
export const clamp = (value: bigint, low: bigint, high: bigint): bigint => max(low, min(value, high));

/** Three significant digits: "41.2 ms". */
export function formatDuration(duration: bigint | number): string {
  const ns = Number(duration);
  const [unit, size] = UNITS.find(([, size]) => Math.abs(ns) >= Number(size) * 0.9995) ?? ["ns", 1n];
  const value = ns / Number(size);
  const decimals = size === 1n || Math.abs(value) >= 99.95 ? 0 : Math.abs(value) >= 9.995 ? 1 : 2;
  return `${value.toFixed(decimals)} ${unit}`;
}

/** Seconds with nine decimals, as the command line takes them. */
export function formatSeconds(time: bigint): string {
  return `${time < 0n ? "-" : ""}${abs(time) / SECOND}.${String(abs(time) % SECOND).padStart(9, "0")}`;
}

/** The time of day in UTC if the clock counts from the Unix epoch, else seconds. Exact either way. */
export function formatTime(time: bigint, unixEpoch = true): string {
  if (!unixEpoch || time < 0n) return formatSeconds(time);
  return new Date(Number(time / SECOND) * 1000).toISOString().slice(11, 19) + formatSeconds(time).slice(-10);
}

export const TIME_STYLES = ["utc", "local", "relative"] as const;
export type TimeStyle = (typeof TIME_STYLES)[number];

/** What to add to a time for the browser's zone. */
export const zoneOffset = (time: bigint): bigint =>
  BigInt(Math.round(-60 * new Date(Number(time / SECOND) * 1000).getTimezoneOffset())) * SECOND;

export const formatCount = (count: number | bigint): string => count.toLocaleString("en-US");
export const formatPercent = (share: number): string => `${(share * 100).toFixed(share < 0.0995 ? 1 : 0)}%`;

export function formatBytes(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, Math.abs(bytes))) / 10));
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export function formatCell(cell: Cell | undefined, type: ColumnType, timeText = formatSeconds): string {
  if (cell === null || cell === undefined) return "";
  if (typeof cell === "object") return JSON.stringify(cell);
  if (typeof cell === "boolean") return cell ? "yes" : "no";
  if (type === "time") return timeText(BigInt(cell));
  if (type === "duration") return formatDuration(Number(cell));
  if (type === "count") return formatCount(typeof cell === "string" ? BigInt(cell) : cell);
  if (type === "bytes") return formatBytes(Number(cell));
  if (type === "real") return Number(cell).toLocaleString("en-US", { maximumFractionDigits: 3 });
  return String(cell);
}

/** Reads "1.5ms" or "20 us"; a bare number is seconds. */
export function parseDuration(text: string): bigint | null {
  const match = /^(\d+)(?:\.(\d*))?\s*(s|ms|[uµ]s|ns)?$/.exec(text.trim());
  if (!match) return null;
  const [, whole = "", fraction = "", unit = "s"] = match;
  const size = UNITS.find(([name]) => name === unit.replace("u", "µ"))?.[1] ?? SECOND;
  return (BigInt(whole + fraction) * size) / 10n ** BigInt(fraction.length);
}

/** Reads a time of day `offset` ahead of UTC, a time on the trace's clock, or one after `origin` ("+1.5s"). */
export function parseTime(text: string, origin: bigint, offset = 0n): bigint | null {
  const ofDay = /^(\d\d?):(\d\d):(\d\d(?:\.\d*)?)$/.exec(text.trim());
  if (ofDay) {
    const [, hours = "", minutes = "", seconds = ""] = ofDay;
    const day = 86_400n * SECOND;
    const time =
      origin -
      ((origin + offset) % day) +
      (BigInt(hours) * 60n + BigInt(minutes)) * 60n * SECOND +
      (parseDuration(seconds) ?? 0n);
    return time < origin - day / 2n ? time + day : time;
  }
  const value = parseDuration(text.replace(/^\s*\+/, ""));
  return value !== null && text.includes("+") ? origin + value : value;
}
