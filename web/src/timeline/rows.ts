// Which rows there are, and where on the screen each one is.
import { computed, effect, signal } from "@preact/signals";
import { ApiError, asApiError, getRows, isAbort, type Params, type Row, type RowSet } from "../api";
import * as store from "../store";
import { scrollTop } from "../store";
import { flatLines, groupedLines, heightOf, linesBetween, type Line } from "./layout";
import { QUERY_ROW } from "./queryRow";
import { Scale } from "./scale";

/** Pinned rows stay put while they take no more than this share of the height. */
const MOST_FIXED = 0.7;
const PINNED_GAP = 6;
const SETTLE_MS = 250;
const MOST_ASKED = 200;

/** The size of the area that slices are drawn in. */
export const plotWidth = signal(0);
export const plotHeight = signal(0);
export const scale = computed(() => new Scale(store.timeWindow.value, plotWidth.value));
export const hostNames = computed(() => store.status.value?.hosts.map(({ name }) => name) ?? []);

/** With "hide the rest", the rows in which some event passes the filter. */
export const matchedRows = signal<ReadonlySet<string> | null>(null);
/** An event belongs to its thread and to its CPU, and says nothing of other rows. */
export const holdsEvents = ({ kind }: Row): boolean => ["thread", "cpu", "event"].includes(kind);

const rowSets = signal<Partial<Record<RowSet, Row[] | ApiError>>>({});
/** How many threads have no row now. Null unless the trace has too many to list at once. */
export const omittedThreads = signal<number | null>(null);
const crowded = computed(() => omittedThreads.value !== null);
const listed = (rows: Row[] | ApiError | undefined) => (Array.isArray(rows) ? rows : []);

export const rowsById = computed(
  () =>
    new Map(
      Object.values(rowSets.value)
        .flatMap(listed)
        .concat(QUERY_ROW)
        .map((row) => [row.id, row]),
    ),
);

const pathRows = computed(() => {
  const rows = new Map<string, Row>();
  for (const { row: id, host, tid, comm } of store.path.value?.steps ?? []) {
    const kind = tid === null ? "network" : "thread";
    rows.set(id, {
      id,
      host: store.hostIndex(host),
      group: "",
      label: tid === null ? "Kernel" : comm,
      kind,
      tid,
      activity: 1,
    });
  }
  return [...rows.values()];
});

/** Undefined while they are on their way. */
export const viewRows = computed(() =>
  store.view.value === "path" ? pathRows.value : rowSets.value[store.view.value],
);

export const pinnedLines = computed(() =>
  store.view.value === "path"
    ? []
    : flatLines(store.pinned.value.flatMap((id) => rowsById.value.get(id) ?? [])),
);

export const bodyLines = computed(() => {
  if (store.view.value === "path") return flatLines(pathRows.value);
  const rows = listed(viewRows.value).filter(
    (row) =>
      !store.pinned.value.includes(row.id) && !(holdsEvents(row) && matchedRows.value?.has(row.id) === false),
  );
  return groupedLines(rows, {
    hosts: hostNames.value,
    collapsed: store.collapsed.value,
    search: store.rowSearch.value,
    sortByActivity: store.sortByActivity.value,
    hideEmpty: store.hideEmpty.value,
  });
});

export const pinnedHeight = computed(() =>
  pinnedLines.value.length ? heightOf(pinnedLines.value) + PINNED_GAP : 0,
);
export const contentHeight = computed(() => pinnedHeight.value + heightOf(bodyLines.value));
const pinnedScroll = computed(() =>
  pinnedHeight.value > plotHeight.value * MOST_FIXED ? scrollTop.value : 0,
);
/** Where the rows that are not pinned start to show. */
export const bodyTop = computed(() => pinnedHeight.value - pinnedScroll.value);

export interface Placed extends Line {
  /** From the top of the canvas. */
  y: number;
  pinned: boolean;
}

const place = (lines: Line[], offset: number, pinned: boolean) =>
  lines.map((line): Placed => ({ ...line, y: line.top + offset, pinned }));

/** The lines on screen, pinned ones first. */
export const placed = computed(() => {
  const offset = pinnedHeight.value - scrollTop.value;
  const pinned = linesBetween(pinnedLines.value, pinnedScroll.value, pinnedScroll.value + plotHeight.value);
  const body = linesBetween(bodyLines.value, Math.max(0, bodyTop.value) - offset, plotHeight.value - offset);
  return [...place(pinned, -pinnedScroll.value, true), ...place(body, offset, false)];
});

const bodyByKey = computed(() => new Map(bodyLines.value.map((line) => [line.key, line])));

/** The height of a row's middle, or of the edge that it is scrolled past. Undefined if it has no line. */
export function middleOf(id: string): { y: number; visible: boolean } | undefined {
  const pinned = pinnedLines.value.find(({ key }) => key === id);
  const line = pinned ?? bodyByKey.value.get(id);
  if (!line) return undefined;
  const middle =
    line.top + line.height / 2 + (pinned ? -pinnedScroll.value : pinnedHeight.value - scrollTop.value);
  const y = Math.max(pinned ? 0 : Math.max(0, bodyTop.value), Math.min(plotHeight.value, middle));
  return { y, visible: y === middle };
}

export function scrollToLine(key: string): void {
  const line = bodyByKey.value.get(key);
  if (!line) return;
  const lowest = line.top + line.height + pinnedHeight.value - plotHeight.value;
  scrollTop.value = Math.max(0, lowest, Math.min(scrollTop.value, line.top));
}

function setOfRow(id: string): RowSet[] {
  if (id === QUERY_ROW.id) return [];
  return /^[te]\//.test(id) ? ["threads"] : /^[cn]\//.test(id) ? ["resources"] : ["resources", "state"];
}

function fetchRows(set: RowSet, params?: Params, abort?: AbortSignal): void {
  const keep = (rows: Row[] | ApiError) => (rowSets.value = { ...rowSets.peek(), [set]: rows });
  getRows(set, params, abort).then(
    ({ rows, omitted }) => {
      keep(rows);
      if (set === "threads" && (omitted || crowded.peek())) omittedThreads.value = omitted ?? 0;
    },
    (error: unknown) => isAbort(error) || keep(asApiError(error)),
  );
}

/** Out of a crowd, the rows are the busiest that fit the window and the search, and those in use. */
function followCrowd(): void {
  effect(() => {
    if (!crowded.value) return undefined;
    void store.sync.value;
    const inUse = [store.selectedRow.peek() ?? "", ...store.pinned.value].filter((id) => id.startsWith("t/"));
    const search = store.rowSearch.value.trim();
    const params = {
      ...(search ? { search } : store.timeWindow.value),
      rows: inUse.slice(0, MOST_ASKED).join(),
    };
    const controller = new AbortController();
    const timer = setTimeout(() => fetchRows("threads", params, controller.signal), SETTLE_MS);
    return () => {
      clearTimeout(timer);
      controller.abort();
    };
  });
}

/** Fetches each set of rows when a view or a pin first needs it. */
export function followRows(): void {
  const asked = new Set<RowSet>();
  effect(() => {
    const view = store.view.value;
    for (const set of [
      view === "path" ? "threads" : view,
      ...store.pinned.value.flatMap(setOfRow),
    ] as const) {
      if (asked.has(set)) continue;
      asked.add(set);
      fetchRows(set);
    }
  });
  followCrowd();
}

export const rowsError = computed(() => (viewRows.value instanceof ApiError ? viewRows.value : null));
