// From rows to lines: headings for hosts and groups, in the order and with the omissions that the user chose.
import type { Row } from "../api";

export const LINE_HEIGHT = 22;
/** For pinned rows and those of the critical path, while they are few. */
const TALL_HEIGHT = 30;
const FEW_ROWS = 6;
const CURVE_HEIGHT = 48;

export interface Line {
  /** A row's id, or a heading's name in the list of collapsed ones. */
  key: string;
  kind: "host" | "group" | "row";
  label: string;
  depth: number;
  top: number;
  height: number;
  row?: Row;
  /** The rows under a heading. */
  count?: number;
}

export interface Arrangement {
  hosts: readonly string[];
  collapsed: readonly string[];
  search: string;
  sortByActivity: boolean;
  hideEmpty: boolean;
}

export const hostKey = (row: Row): string => `h/${row.host}`;
export const groupKey = (row: Row): string => `g/${row.host}/${row.group}`;
export const heightOf = (lines: readonly Line[]): number =>
  (lines.at(-1)?.top ?? 0) + (lines.at(-1)?.height ?? 0);
export const searchText = (row: Row, hosts: readonly string[]): string =>
  `${row.label} ${row.tid ?? ""} ${row.group} ${hosts[row.host] ?? ""}`.toLowerCase();

function groupBy(rows: readonly Row[], keyOf: (row: Row) => string): Map<string, [Row, ...Row[]]> {
  const groups = new Map<string, [Row, ...Row[]]>();
  for (const row of rows) {
    if (!groups.get(keyOf(row))?.push(row)) groups.set(keyOf(row), [row]);
  }
  return groups;
}

function addRow(lines: Line[], row: Row, depth: number, plainHeight = LINE_HEIGHT): void {
  const height = row.kind === "curve" ? CURVE_HEIGHT : plainHeight;
  lines.push({ key: row.id, kind: "row", label: row.label, depth, top: heightOf(lines), height, row });
}

export function flatLines(rows: readonly Row[]): Line[] {
  const lines: Line[] = [];
  rows.forEach((row) => addRow(lines, row, 0, rows.length > FEW_ROWS ? LINE_HEIGHT : TALL_HEIGHT));
  return lines;
}

export function groupedLines(
  rows: readonly Row[],
  { hosts, collapsed, search, sortByActivity, hideEmpty }: Arrangement,
): Line[] {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const kept = rows.filter((row) =>
    words.length
      ? words.every((word) => searchText(row, hosts).includes(word))
      : !hideEmpty || row.activity > 0,
  );
  if (sortByActivity) kept.sort((a, b) => a.host - b.host || b.activity - a.activity);

  const lines: Line[] = [];
  const opens = (kind: Line["kind"], key: string, label: string, count: number) => {
    lines.push({
      key,
      kind,
      label,
      count,
      depth: kind === "host" ? 0 : 1,
      top: heightOf(lines),
      height: LINE_HEIGHT,
    });
    return !collapsed.includes(key);
  };
  for (const [host, ofHost] of groupBy(kept, hostKey)) {
    if (!opens("host", host, hosts[ofHost[0].host] ?? "", ofHost.length)) continue;
    for (const [group, members] of groupBy(ofHost, groupKey)) {
      const [first] = members;
      const headed = first.group !== "" && (members.length > 1 || first.kind !== "thread");
      if (!headed || opens("group", group, first.group, members.length))
        members.forEach((row) => addRow(lines, row, headed ? 2 : 1));
    }
  }
  return lines;
}

/** The lines that lie between two heights. */
export function linesBetween(lines: readonly Line[], top: number, bottom: number): Line[] {
  const firstBelow = (y: number) => {
    let [low, high] = [0, lines.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((lines[middle]?.top ?? 0) <= y) low = middle + 1;
      else high = middle;
    }
    return low;
  };
  return lines.slice(Math.max(0, firstBelow(top) - 1), firstBelow(bottom));
}
