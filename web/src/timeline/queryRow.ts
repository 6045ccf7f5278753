// A row of the timeline that is made of a query's result.
import { computed, effect, signal } from "@preact/signals";
import {
  get,
  nanoseconds,
  records,
  type Cell,
  type Report,
  type Row,
  type Slice,
  type Span,
  type Table,
} from "../api";
import { formatCell } from "../format";
import { report } from "../loading";
import * as store from "../store";

const MOST_SLICES = 10_000;

export const QUERY_ROW: Row = {
  id: "q",
  host: -1,
  group: "",
  label: "Query",
  kind: "query",
  tid: null,
  activity: 1,
};
export const querySlices = signal<{ slices: Slice[]; truncated: boolean }>({ slices: [], truncated: false });

const isTime = (cell: Cell | undefined) => /^-?\d+$/.test(String(cell));

/** Where a row of a result lies: from its `start` to its `end`, or at its `time`. */
export function placeOf({ start, end, time }: Record<string, Cell | undefined>): Span | null {
  if (isTime(start) && isTime(end)) return { begin: nanoseconds(start), end: nanoseconds(end) };
  return isTime(time) ? { begin: nanoseconds(time), end: nanoseconds(time) + 1n } : null;
}

/** The first other column gives the labels. */
function slicesOf(table: Table | undefined): Slice[] {
  const label = table?.columns.find(({ name }) => !["start", "end", "time"].includes(name));
  return records(table)
    .flatMap((entry) => {
      const span = placeOf(entry);
      if (!span) return [];
      const state = span.end - span.begin > 1n ? "value" : "event";
      return {
        ...span,
        state,
        label: label ? formatCell(entry[label.name], label.type) : null,
        merged: false,
      };
    })
    .sort((a, b) => Number(a.begin - b.begin));
}

export function drawQuery(query: string): void {
  store.setSetting("drawn", query);
  store.pinAt(QUERY_ROW.id, 0);
}

export function followQuery(): void {
  const query = computed(() => store.pinned.value.includes(QUERY_ROW.id) && store.settings.value.drawn);
  effect(() => {
    void store.sync.value;
    querySlices.value = { slices: [], truncated: false };
    if (!query.value) return undefined;
    const controller = new AbortController();
    get<Pick<Report, "tables">>("sql", { query: query.value, rows: MOST_SLICES }, controller.signal).then(
      ({ tables: { result } }) =>
        (querySlices.value = { slices: slicesOf(result), truncated: result?.truncated ?? false }),
      report,
    );
    return () => controller.abort();
  });
}
