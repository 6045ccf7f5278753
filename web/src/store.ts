// What the page shows, as signals, and the actions that change it. address.ts keeps it in the fragment.
import { batch, computed, signal } from "@preact/signals";
import { sync, type ApiError, type Pairing, type Row, type Slice, type Span, type Status } from "./api";
import { clamp, formatSeconds, formatTime, max, min, zoneOffset, type TimeStyle } from "./format";

export { sync };
export const VIEWS = ["threads", "resources", "state", "path"] as const;
export const LAYERS = ["wakeups", "packets", "messages", "path"] as const;
export const THEMES = ["auto", "light", "dark"] as const;
export type View = (typeof VIEWS)[number];
export type Layer = (typeof LAYERS)[number];
export type Theme = (typeof THEMES)[number];

/** Whose critical path to draw. `host` is a name, and `thread` a tid or a name, as on the command line. */
export interface PathQuery extends Span {
  host: string | null;
  thread: string;
  /** The path is that of this service's request over the span, and the thread is only the one that ended it. */
  service?: string;
  /** Leave the pinned rows as they are. */
  keepPins?: boolean;
}

export interface PathStep extends Span {
  row: string;
  host: string;
  tid: number | null;
  comm: string;
  state: string;
  detail: string;
}

export interface Path {
  steps: PathStep[];
  truncated: boolean;
  command: string;
}

export interface Marker {
  time: bigint;
  /** Empty until it is given one. */
  name: string;
}

export const status = signal<Status | null>(null);
export const ready = computed(() => status.value?.ready ?? false);
export const timed = computed(() => status.value?.timed ?? true);
const unixEpoch = computed(() => status.value?.unix_epoch ?? false);
const traceBegin = computed(() => status.value?.begin ?? 0n);
const traceEnd = computed(() => status.value?.end ?? 0n);
/** The whole trace; never empty. */
export const bounds = computed<Span>(() => ({
  begin: traceBegin.value,
  end: max(traceEnd.value, traceBegin.value + 1n),
}));

/** Null shows everything. */
export const zoom = signal<Span | null>(null);
/** The stretch of time on screen. */
export const timeWindow = computed<Span>(() => zoom.value ?? bounds.value);
/** The selected range, or the selected slice's. */
export const selection = signal<Span | null>(null);
/** The last range that was drawn by hand. Lists keep to it, while picking from them moves the selection. */
export const range = signal<Span | null>(null);
export const selectedRow = signal<string | null>(null);
export const selectedSlice = signal<{ row: Row; slice: Slice } | null>(null);
/** The instant last clicked. */
export const cursor = signal<bigint | null>(null);
/** The instant under the pointer. */
export const hoverTime = signal<bigint | null>(null);
export const markers = signal<readonly Marker[]>([]);
export const timeStyle = signal<TimeStyle>("utc");

export const view = signal<View>("threads");
/** How far the rows are scrolled, in pixels. */
export const scrollTop = signal(0);
export const pinned = signal<readonly string[]>([]);
export const collapsed = signal<readonly string[]>([]);
export const rowSearch = signal("");
export const sortByActivity = signal(false);
export const hideEmpty = signal(true);
export const layers = signal<readonly Layer[]>(["path"]);
export const pathQuery = signal<PathQuery | null>(null);
/** Follows `pathQuery`. */
export const path = signal<Path | null>(null);

/** The selection is the stretch whose path is drawn, and needs no marks of its own. */
export const selectsPath = computed(() => {
  const [span, query] = [selection.value, pathQuery.value];
  const drawn = query !== null && layers.value.includes("path");
  return drawn && span?.begin === query.begin && span.end === query.end;
});

/** The expression that events must match. */
export const filter = signal("");
/** Rows in which no event passes the filter are left out, and not only dimmed. */
export const hideUnmatched = signal(false);
/** For Why, Latency and the layer of messages. What it leaves out is worked out from the trace. */
export const pairing = signal<Pairing>({});
export const theme = signal<Theme>("auto");
/** The theme in force, once "auto" is settled. Read it to redraw a canvas when the colours change. */
export const dark = signal(false);
/** A panel's id; null until one is chosen. */
export const activePanel = signal<string | null>(null);
export const drawerOpen = signal(true);
/** The panels' own settings, kept in the address. */
export const settings = signal<Readonly<Record<string, string>>>({});
/** Shown in a banner until dismissed. */
export const problem = signal<ApiError | null>(null);

export const NARROWEST = 20n;

/** Shows exactly this span, or the nearest that lies in the trace. */
export function setWindow({ begin, end }: Span): void {
  const all = bounds.peek();
  const length = min(max(end - begin, NARROWEST), all.end - all.begin);
  const start = clamp(begin, all.begin, all.end - length);
  zoom.value = length === all.end - all.begin ? null : { begin: start, end: start + length };
}

/** Shows a span with some room on each side. */
export function zoomTo({ begin, end }: Span): void {
  const margin = (end - begin) / 12n;
  setWindow({ begin: begin - margin, end: end + margin });
}

export function centreOn(time: bigint): void {
  const { begin, end } = timeWindow.peek();
  const start = time - (end - begin) / 2n;
  setWindow({ begin: start, end: start + end - begin });
}

/** Puts the cursor at an instant, and pans if that is off screen. */
export function goTo(time: bigint): void {
  const { begin, end } = timeWindow.peek();
  cursor.value = time;
  if (time < begin || time > end) centreOn(time);
}

export function select(span: Span | null): void {
  batch(() => {
    selection.value = span;
    selectedSlice.value = null;
  });
}

/** Selects by hand. */
export function selectRange(span: Span | null): void {
  batch(() => {
    select(span);
    range.value = span;
  });
}

export const toggled = <T>(list: readonly T[], item: T): T[] =>
  list.includes(item) ? list.filter((other) => other !== item) : [...list, item];

export function pin(...rows: string[]): void {
  pinned.value = [...new Set([...pinned.peek(), ...rows])];
}

/** Moves a row to a place among the pinned ones, which it joins if it is not one. */
export function pinAt(row: string, place: number): void {
  const others = pinned.peek().filter((other) => other !== row);
  others.splice(Math.max(0, place), 0, row);
  pinned.value = others;
}

/** Those without a name are lettered in the order of their making. */
export const markerName = ({ name }: Marker, index: number): string =>
  name || String.fromCharCode(65 + (index % 26));

/** Sets a marker, or renames the one that is there. */
export function mark(time: bigint, name: string): void {
  const all = markers.peek();
  markers.value = all.some((marker) => marker.time === time)
    ? all.map((marker) => (marker.time === time ? { time, name } : marker))
    : [...all, { time, name }];
}

export const hostIndex = (host: string | number): number =>
  typeof host === "number" ? host : (status.peek()?.hosts.findIndex(({ name }) => name === host) ?? -1);
export const hostName = (host: number): string => status.peek()?.hosts[host]?.name ?? "";
/** The id of a thread's row, from its host's name or index. */
export const threadRow = (host: string | number, tid: number | string): string =>
  `t/${hostIndex(host)}/${tid}`;

/** Draws a thread's critical path over a span. The threads on it are pinned once it arrives. */
export function showPath(query: PathQuery): void {
  batch(() => {
    pathQuery.value = query;
    if (!layers.peek().includes("path")) layers.value = [...layers.peek(), "path"];
  });
}

export function showView(shown: View): void {
  batch(() => {
    if (shown !== view.peek()) scrollTop.value = 0;
    view.value = shown;
  });
}

export function showPanel(id: string): void {
  batch(() => {
    activePanel.value = id;
    drawerOpen.value = true;
  });
}

/** An empty value removes the setting. */
export function setSetting(name: string, value: string): void {
  settings.value = Object.fromEntries(
    Object.entries({ ...settings.peek(), [name]: value }).filter(([, text]) => text),
  );
}

/** How far what is shown is ahead of the trace's clock. A zone's offset is that at the trace's start. */
export const timeShift = computed(() => {
  if (timeStyle.value === "relative") return -traceBegin.value;
  return timeStyle.value === "local" && unixEpoch.value ? zoneOffset(traceBegin.value) : 0n;
});

/** A time in the chosen style, as far as the trace's clock allows. */
export function timeText(time: bigint): string {
  const shown = time + timeShift.value;
  if (timeStyle.value !== "relative") return formatTime(shown, unixEpoch.value);
  return `${shown < 0n ? "" : "+"}${formatSeconds(shown)}`;
}
