// Moves through time and among rows, for the pointer and the keyboard alike.
import { batch } from "@preact/signals";
import { getSlices, type Row, type Slice } from "../api";
import { clamp } from "../format";
import { report } from "../loading";
import * as store from "../store";
import { groupKey, hostKey } from "./layout";
import { bodyLines, pinnedLines, rowsById, scale, scrollToLine } from "./rows";
import { between } from "./scale";
import { arrowLayers, arrows, sliceAt, tilesOf } from "./tracks";

const middle = () => scale.value.time(scale.value.width / 2);
const onScreen = (time: bigint | null) =>
  time !== null && scale.value.shows({ begin: time, end: time }) ? time : null;
const allLines = () => [...pinnedLines.value, ...bodyLines.value];
export const currentLine = () => allLines().find(({ key }) => key === store.selectedRow.value);
/** The instant that a key acts on. */
export const focusTime = (): bigint => store.hoverTime.value ?? onScreen(store.cursor.value) ?? middle();

/** A factor under 1 zooms in. */
export function zoomBy(factor: number, around = focusTime()): void {
  const { begin, end } = store.timeWindow.value;
  // Rounding away from the present length lets the narrowest window still change.
  const scaled = (length: bigint) => BigInt((factor > 1 ? Math.ceil : Math.floor)(Number(length) * factor));
  const [before, after] = [scaled(around - begin), scaled(end - around)];
  if (factor > 1 || before + after >= store.NARROWEST)
    store.setWindow({ begin: around - before, end: around + after });
}

export function panBy(pixels: number): void {
  const { begin, end } = store.timeWindow.value;
  const shift = scale.value.duration(pixels) || BigInt(Math.sign(pixels));
  store.setWindow({ begin: begin + shift, end: end + shift });
}

/** Centres the selection, or fits it if it is centred already. */
export function frameSelection(): void {
  const span = store.selection.value;
  const before = store.timeWindow.value.begin;
  const centre = span ? (span.begin + span.end) / 2n : store.cursor.value;
  if (centre !== null) store.centreOn(centre);
  if (span && store.timeWindow.value.begin === before) store.zoomTo(span);
  scrollToLine(store.selectedRow.value ?? "");
}

export function selectSlice(row: Row, slice: Slice | undefined): void {
  batch(() => {
    store.selectedRow.value = row.id;
    store.selection.value = slice ? { begin: slice.begin, end: slice.end } : null;
    store.selectedSlice.value = slice ? { row, slice } : null;
  });
}

/** Lists a thread's or a CPU's events, from an instant on. */
export function showEvents(row: Row, from: bigint): void {
  const host =
    store.status.value?.hosts.length === 1 ? "" : ` && $host == ${JSON.stringify(store.hostName(row.host))}`;
  const tests: Partial<Record<Row["kind"], string>> = {
    thread: `$tid == ${row.tid}`,
    cpu: `$cpu == ${row.id.split("/")[2]}`,
    event: `$name == ${JSON.stringify(row.label)}`,
  };
  batch(() => {
    store.filter.value = `${tests[row.kind]}${host}`;
    store.goTo(from);
    store.showPanel("events");
  });
}

export function clearSelection(): void {
  batch(() => {
    store.selectRange(null);
    store.selectedRow.value = store.cursor.value = store.problem.value = null;
  });
}

/** Selects the next or the previous slice of the selected row, looking one window further if need be. */
export async function stepSlice(direction: 1 | -1): Promise<void> {
  const row = currentLine()?.row;
  if (!row) return;
  const here = store.selectedSlice.value ? undefined : sliceAt(row.id, focusTime());
  if (here) return selectSlice(row, here);
  const { span, width } = scale.value;
  const from = store.selectedSlice.value?.slice ?? between(focusTime(), focusTime());
  const pick = (slices: Slice[] = []) =>
    direction > 0
      ? slices.find(({ begin, end }) => begin >= from.end && end > from.end)
      : slices.findLast(({ begin, end }) => end <= from.begin && begin < from.begin);
  let slice = pick(tilesOf(row.id)?.latest.slices);
  const edge = direction > 0 ? from.end : from.begin;
  const { begin: first, end: last } = store.bounds.value;
  const beyond = between(edge, clamp(edge + BigInt(direction) * (span.end - span.begin), first, last));
  if (!slice && store.view.value !== "path" && row.kind !== "query" && beyond.begin < beyond.end) {
    slice = pick((await getSlices(beyond, Math.round(width), [row.id]).catch(report))?.get(row.id)?.slices);
  }
  if (!slice) return;
  selectSlice(row, slice);
  store.goTo(slice.begin);
}

export function stepRow(by: number): void {
  const lines = allLines();
  const index = lines.findIndex(({ key }) => key === store.selectedRow.value);
  const line = lines[index < 0 ? 0 : Math.max(0, Math.min(lines.length - 1, index + by))];
  if (!line) return;
  if (store.selectedSlice.value) store.select(null);
  store.selectedRow.value = line.key;
  scrollToLine(line.key);
}

/** Moves the selected row among the pinned ones. Moving any other up pins it. */
export function moveRow(by: 1 | -1): void {
  const id = currentLine()?.row?.id;
  const place = store.pinned.value.indexOf(id ?? "");
  if (id && (place >= 0 || by < 0)) store.pinAt(id, place < 0 ? Infinity : place + by);
}

export function stepCursor(pixels: number, extend: boolean): void {
  const from = onScreen(store.cursor.value) ?? middle();
  const to = clamp(
    from + (scale.value.duration(pixels) || BigInt(Math.sign(pixels))),
    store.bounds.value.begin,
    store.bounds.value.end,
  );
  const span = store.selection.value;
  const anchor = span?.begin === from ? span.end : span?.end === from ? span.begin : from;
  if (extend) store.selectRange(between(anchor, to));
  store.goTo(to);
}

export function toggleCollapsed(key: string): void {
  store.collapsed.value = store.toggled(store.collapsed.value, key);
}

/** Opens or closes the selected heading, or selects the slice at the cursor. */
export function activateLine(): void {
  const line = currentLine();
  if (line?.row) selectSlice(line.row, sliceAt(line.key, store.cursor.value ?? middle()));
  else if (line) toggleCollapsed(line.key);
}

/** Brings a row into sight, whatever hides it. */
export function revealRow(row: Row): void {
  batch(() => {
    store.selectedRow.value = row.id;
    if (allLines().some(({ key }) => key === row.id)) return;
    store.rowSearch.value = "";
    store.collapsed.value = store.collapsed.value.filter(
      (key) => key !== hostKey(row) && key !== groupKey(row),
    );
    if (!row.activity) store.hideEmpty.value = false;
  });
  scrollToLine(row.id);
}

/** Follows the next arrow that leaves the selected row, or the last that reached it. */
export function followArrow(direction: 1 | -1): void {
  const [id, now] = [store.selectedRow.value, store.cursor.value ?? middle()];
  const all = arrowLayers.value.flatMap((layer) => arrows.value[layer]?.arrows ?? []);
  const [arrow] =
    direction > 0
      ? all
          .filter(({ from_row, start }) => from_row === id && start >= now)
          .sort((a, b) => Number(a.start - b.start))
      : all.filter(({ to_row, end }) => to_row === id && end <= now).sort((a, b) => Number(b.end - a.end));
  const row = arrow && rowsById.value.get(direction > 0 ? arrow.to_row : arrow.from_row);
  if (!arrow || !row) return;
  const time = direction > 0 ? arrow.end : arrow.start;
  selectSlice(row, sliceAt(row.id, time));
  revealRow(row);
  store.goTo(time);
}

/** Draws the selected thread's critical path over the selection, or else over the window. */
export function showPathOfSelection(): void {
  const row = currentLine()?.row;
  if (row?.kind !== "thread") return;
  const { begin, end } = store.selection.value ?? store.timeWindow.value;
  store.showPath({ begin, end, host: store.hostName(row.host), thread: String(row.tid) });
}
