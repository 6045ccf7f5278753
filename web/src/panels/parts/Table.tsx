// The table of every panel. It is one stop for Tab; arrows move in it, and Enter acts like a click.
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { formatCount } from "../../format";
import { listKeys, onKeys } from "./keys";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** `long` takes the width that is left, and is cut short; `words` wraps instead; `spare` goes where room is short. */
  kind?: "number" | "long" | "words" | "spare";
  /** What a click on the title sorts by. */
  order?: (row: Row) => number | bigint | string;
}

interface Props<Row> {
  label: string;
  columns: Column<Row>[];
  rows: readonly Row[];
  onPick?: (row: Row) => void;
  isCurrent?: (row: Row) => boolean;
}

/** Rows join the page so many at a time. */
const BATCH = 200;

function sorted<Row>(rows: readonly Row[], order: Column<Row>["order"], descending: boolean): readonly Row[] {
  if (!order) return rows;
  const keyed = rows.map((row) => ({ row, key: order(row) }));
  keyed.sort((a, b) => (a.key < b.key ? -1 : a.key > b.key ? 1 : 0) * (descending ? -1 : 1));
  return keyed.map(({ row }) => row);
}

/** A cell that was cut short shows the whole of its text under the pointer. */
export function revealCut({ target }: MouseEvent): void {
  const cell = (target as Element).closest("td");
  if (cell) cell.title = cell.scrollWidth > cell.clientWidth ? cell.textContent : "";
}

export function Table<Row>({ label, columns, rows, onPick, isCurrent }: Props<Row>) {
  const [sort, setSort] = useState<{ title: string; descending: boolean } | null>(null);
  const [limit, setLimit] = useState(BATCH);
  const [focused, setFocused] = useState(0);
  const ordered = useMemo(
    () => sorted(rows, columns.find(({ title }) => title === sort?.title)?.order, sort?.descending ?? false),
    [rows, sort],
  );
  const shown = ordered.slice(0, limit);
  const within = (index: number) => Math.max(0, Math.min(index, shown.length - 1));

  const heading = ({ title, kind, order }: Column<Row>) => {
    const active = sort?.title === title;
    const resort = () => setSort({ title, descending: active ? !sort.descending : kind === "number" });
    return (
      <th
        key={title}
        class={kind}
        aria-sort={active ? (sort.descending ? "descending" : "ascending") : undefined}
      >
        {order ? <button onClick={resort}>{title}</button> : title}
      </th>
    );
  };

  const line = (row: Row, index: number) => {
    const onKeyDown = (event: KeyboardEvent) => {
      const siblings = (event.currentTarget as HTMLElement).parentElement?.children;
      const moveBy = (step: number) => (siblings?.[within(index + step)] as HTMLElement).focus();
      onKeys({ ...listKeys(moveBy, 10), Enter: () => onPick?.(row) })(event);
    };
    return (
      <tr
        key={index}
        tabIndex={index === within(focused) ? 0 : -1}
        aria-current={isCurrent?.(row) || undefined}
        onFocus={() => setFocused(index)}
        onClick={() => onPick?.(row)}
        onKeyDown={onKeyDown}
      >
        {columns.map(({ title, kind, cell }) => (
          <td key={title} class={kind}>
            {cell(row)}
          </td>
        ))}
      </tr>
    );
  };

  return (
    <>
      <table class={onPick ? "p-table picks" : "p-table"} aria-label={label} onMouseOver={revealCut}>
        <thead>
          <tr>{columns.map(heading)}</tr>
        </thead>
        <tbody>{shown.map(line)}</tbody>
      </table>
      {!rows.length && <p class="p-aside">None.</p>}
      {rows.length > limit && (
        <p class="p-aside">
          {formatCount(limit)} of {formatCount(rows.length)}{" "}
          <button onClick={() => setLimit(limit * 3)}>Show more</button>
        </p>
      )}
    </>
  );
}
