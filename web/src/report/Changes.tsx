// What `diff` found.
import { records } from "../api";
import { formatBytes, formatCell, formatDuration } from "../format";
import { Command } from "../panels/parts/Frame";
import { textOf, type Entry } from "../panels/parts/ReportTable";
import { Table, type Column } from "../panels/parts/Table";
import type { Answer } from "./content";

const MOST_CHANGES = 15;

/** One column has times, counts and bytes. */
function amount({ measure }: Entry, value: number): string {
  if (measure === "count") return formatCell(value, "real");
  return measure === "bytes" ? formatBytes(value) : formatDuration(value);
}

const measureOf = ({ measure, per }: Entry): string =>
  measure === "p50" || measure === "p99" || !per ? textOf(measure) : `${textOf(measure)} per ${textOf(per)}`;

const COLUMNS: Column<Entry>[] = [
  { title: "kind", cell: ({ kind }) => textOf(kind) },
  { title: "name", kind: "words", cell: ({ name }) => textOf(name) },
  { title: "measure", cell: measureOf },
  { title: "before", kind: "number", cell: (entry) => amount(entry, Number(entry.before)) },
  { title: "after", kind: "number", cell: (entry) => amount(entry, Number(entry.after)) },
  {
    title: "change",
    kind: "number",
    cell: (entry) => (Number(entry.excess) > 0 ? "+" : "") + amount(entry, Number(entry.excess)),
  },
];

export function Changes({ tables, command }: Answer) {
  const significant = records(tables.changes).filter(({ significant }) => significant === true);
  return (
    <section aria-label="What changed">
      <h2>What changed</h2>
      <p class="p-strong">{textOf(records(tables.summary)[0]?.headline)}</p>
      {significant.length > 0 && (
        <Table label="Changes" columns={COLUMNS} rows={significant.slice(0, MOST_CHANGES)} />
      )}
      {significant.length > MOST_CHANGES && <p class="muted">The command gives more.</p>}
      <Command command={command} />
    </section>
  );
}
