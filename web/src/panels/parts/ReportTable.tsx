// An analysis's table, shown by the types of its columns.
import { useMemo } from "preact/hooks";
import { nanoseconds, records, type Cell, type ColumnType, type Span, type Table as Source } from "../../api";
import { formatCell, formatCount } from "../../format";
import { status, timeText } from "../../store";
import { Bar, StateMark, stateColour } from "./marks";
import { Table, type Column } from "./Table";

export type Entry = Record<string, Cell | undefined>;

export const textOf = (cell: Cell | undefined): string => formatCell(cell, "any");
export const spanOf = (entry: Entry): Span => ({
  begin: nanoseconds(entry.start),
  end: nanoseconds(entry.end),
});
export const useEntries = (table: Source | undefined): Entry[] => useMemo(() => records(table), [table]);

const NUMERIC: ColumnType[] = ["id", "count", "bytes", "real", "duration"];

function column({ name, type }: Source["columns"][number], long: string | undefined): Column<Entry> {
  const numeric = NUMERIC.includes(type);
  const text = (entry: Entry) => formatCell(entry[name], type, timeText);
  const state = (entry: Entry) => [<StateMark state={text(entry)} />, text(entry)];
  const order = ({ [name]: cell }: Entry) => {
    if (type === "time") return nanoseconds(cell);
    return numeric || typeof cell === "number" ? Number(cell ?? -Infinity) : textOf(cell);
  };
  const kind = name === long ? "long" : numeric ? "number" : undefined;
  return { title: name.replaceAll("_", " "), cell: name === "state" ? state : text, kind, order };
}

function barColumn(name: string, entries: Entry[]): Column<Entry> {
  const most = entries.reduce((most, entry) => Math.max(most, Number(entry[name])), 1);
  const colour = ({ state }: Entry) => (state ? stateColour(textOf(state)) : undefined);
  return {
    title: "",
    cell: (entry) => <Bar parts={[{ share: Number(entry[name]) / most, colour: colour(entry) }]} />,
  };
}

interface Props {
  table: Source | undefined;
  /** Columns to leave out, beside those that have nothing in them. */
  hide?: string[];
  /** Every column is shown, since the user named them. */
  whole?: boolean;
  /** The column that gets a bar, and the one that takes the width that is left. */
  bar?: string;
  long?: string;
  /** Some of the table's entries, in place of all. */
  entries?: Entry[];
  onPick?: (entry: Entry) => void;
  isCurrent?: (entry: Entry) => boolean;
}

export function ReportTable({ table, hide = [], whole, bar, long, entries, ...actions }: Props) {
  const all = useEntries(table);
  if (!table) return null;
  const says = (name: string) => all.some((entry) => entry[name] !== null && entry[name] !== false);
  const oneHost = status.value?.hosts.length === 1;
  const idle = (name: string) => !says(name) || (oneHost && /^(from_|to_)?host$/.test(name));
  const columns = table.columns
    .filter(({ name }) => whole || !(idle(name) || hide.includes(name)))
    .flatMap((source) => [column(source, long), ...(source.name === bar ? [barColumn(bar, all)] : [])]);
  return (
    <>
      <Table label={table.title} columns={columns} rows={entries ?? all} {...actions} />
      {table.truncated && (
        <p class="p-aside">These are the first {formatCount(all.length)} rows. The command gives all.</p>
      )}
    </>
  );
}
