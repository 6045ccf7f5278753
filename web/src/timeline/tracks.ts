// The slices and arrows at hand. They are drawn at once in any window, and refined when the server answers.
import { computed, effect, signal } from "@preact/signals";
import {
  getArrows,
  getSlices,
  isAbort,
  type Arrow,
  type ArrowLayer,
  type Slice,
  type Span,
  type Track,
} from "../api";
import { report } from "../loading";
import * as store from "../store";
import { bodyLines, pinnedLines, placed, plotHeight, plotWidth, rowsById } from "./rows";
import { linesBetween } from "./layout";
import { QUERY_ROW, querySlices } from "./queryRow";

const THROTTLE_MS = 90;
/** Once the window has rested this long, summaries are fetched again, to the pixel. */
const REST_MS = 150;
const MOST_ROWS_ASKED = 200;
const MOST_ROWS_KEPT = 400;
/** Rows this far off screen are fetched too, so that scrolling finds them ready. */
const OVERSCAN = 220;

export interface Tile extends Track {
  span: Span;
  pixels: number;
  fine?: boolean;
}

/** A row's latest tile, and the widest that it has had, which fills in around it. */
const tiles = new Map<string, { latest: Tile; widest: Tile }>();
const revision = signal(0);
export const refining = signal(false);
export const arrows = signal<Partial<Record<ArrowLayer, { arrows: Arrow[]; truncated: boolean }>>>({});

const sliceSelected = computed(() => store.selectedSlice.value?.row.kind === "thread");
/** The layers that are on, and those that a thread's selected slice shows of its own. */
export const arrowLayers = computed(() =>
  store.LAYERS.filter(
    (layer): layer is ArrowLayer =>
      layer !== "path" &&
      (store.layers.value.includes(layer) || (sliceSelected.value && layer !== "messages")),
  ),
);

const pathTiles = computed(() => {
  const byRow = new Map<string, Tile>();
  for (const { row, begin, end, state, detail } of store.path.value?.steps ?? []) {
    const tile = byRow.get(row) ?? { span: store.bounds.value, pixels: 0, slices: [], curve: [] };
    tile.slices.push({ begin, end, state, label: detail || null, merged: false });
    byRow.set(row, tile);
  }
  return byRow;
});

const queryTile = computed(() => ({
  span: store.bounds.value,
  pixels: 0,
  slices: querySlices.value.slices,
  curve: [],
}));

export function tilesOf(row: string): { latest: Tile; widest: Tile } | undefined {
  void revision.value;
  if (row === QUERY_ROW.id) return { latest: queryTile.value, widest: queryTile.value };
  if (store.view.value !== "path") return tiles.get(row);
  const tile = pathTiles.value.get(row);
  return tile && { latest: tile, widest: tile };
}

/** The slice at an instant, or else the nearest within `slack`. */
export function sliceAt(row: string, time: bigint, slack = 0n): Slice | undefined {
  const slices = tilesOf(row)?.latest.slices ?? [];
  const near = slices.filter(({ begin, end }) => begin - slack <= time && time < end + slack);
  // A sliver cannot be pointed at exactly, so it wins over the long slice beside it.
  return (
    near.find(({ begin, end }) => end - begin < slack) ??
    near.find(({ begin, end }) => begin <= time && time < end) ??
    near[0]
  );
}

function keep(row: string, latest: Tile): void {
  const old = tiles.get(row)?.widest;
  const covers = old && old.span.begin <= latest.span.end && old.span.end >= latest.span.begin;
  const wider = covers && old.span.end - old.span.begin > latest.span.end - latest.span.begin;
  tiles.delete(row);
  tiles.set(row, { latest, widest: wider ? old : latest });
  for (const oldest of tiles.keys()) {
    if (tiles.size > MOST_ROWS_KEPT) tiles.delete(oldest);
  }
}

async function fetchSlices(span: Span, pixels: number, rows: string[], abort: AbortSignal): Promise<void> {
  const stale = rows.filter((row) => {
    const tile = tiles.get(row)?.latest;
    return tile?.span.begin !== span.begin || tile.span.end !== span.end || tile.pixels !== pixels;
  });
  await fetchTiles({ span, pixels }, stale, abort);
}

async function fetchTiles(shape: Omit<Tile, keyof Track>, rows: string[], abort: AbortSignal): Promise<void> {
  if (!rows.length) return;
  const tracks = await getSlices(shape.span, shape.pixels, rows, { fine: shape.fine }, abort);
  for (const row of rows) keep(row, { slices: [], curve: [], ...tracks.get(row), ...shape });
  revision.value++;
  recogniseSelection();
}

async function sharpen(span: Span, pixels: number, abort: AbortSignal): Promise<void> {
  const coarse = placed.peek().flatMap(({ key }) => {
    const tile = tiles.get(key)?.latest;
    return tile && !tile.fine && tile.slices.some(({ merged }) => merged) ? key : [];
  });
  if (!coarse.length) return;
  await new Promise((resolve) => setTimeout(resolve, REST_MS));
  abort.throwIfAborted();
  await fetchTiles({ span, pixels, fine: true }, coarse.slice(0, MOST_ROWS_ASKED), abort);
}

/** The address holds only the selection's row and span; this finds the slice that they stand for. */
function recogniseSelection(): void {
  const [span, row] = [store.selection.peek(), rowsById.peek().get(store.selectedRow.peek() ?? "")];
  if (!span || !row || store.selectedSlice.peek()) return;
  const slice = tiles
    .get(row.id)
    ?.latest.slices.find(({ begin, end }) => begin === span.begin && end === span.end);
  if (slice) store.selectedSlice.value = { row, slice };
}

async function fetchArrows(layer: ArrowLayer, span: Span, pixels: number, abort: AbortSignal): Promise<void> {
  const rows = placed
    .peek()
    .flatMap(({ row }) => (row && ["thread", "cpu", "network"].includes(row.kind) ? row.id : []));
  const params = {
    rows: rows.slice(0, MOST_ROWS_ASKED).join(","),
    ...(layer === "messages" ? store.pairing.peek() : {}),
  };
  try {
    const reply = rows.length
      ? await getArrows(layer, span, pixels, params, abort)
      : { arrows: [], truncated: false };
    arrows.value = { ...arrows.peek(), [layer]: reply };
  } catch (error) {
    // Otherwise the same complaint would come back with every move.
    if (!isAbort(error) && store.layers.peek().includes(layer))
      store.layers.value = store.layers.peek().filter((other) => other !== layer);
    throw error;
  }
}

function refine(abort: AbortSignal): Promise<unknown> {
  const span = store.timeWindow.peek();
  const pixels = Math.round(plotWidth.peek());
  const nearby = linesBetween(
    bodyLines.peek(),
    store.scrollTop.peek() - OVERSCAN,
    store.scrollTop.peek() + plotHeight.peek() + OVERSCAN,
  );
  const rows = [
    ...new Set([...placed.peek(), ...nearby, ...pinnedLines.peek()].flatMap(({ row }) => row?.id ?? [])),
  ].filter((row) => row !== QUERY_ROW.id);
  return Promise.all([
    store.view.peek() !== "path" &&
      fetchSlices(span, pixels, rows.slice(0, MOST_ROWS_ASKED), abort).then(() =>
        sharpen(span, pixels, abort),
      ),
    ...arrowLayers.peek().map((layer) => fetchArrows(layer, span, pixels, abort)),
  ]);
}

export function followWindow(): void {
  let controller = new AbortController();
  let timer = 0;
  let last = 0;
  const start = () => {
    timer = 0;
    last = performance.now();
    controller.abort();
    const mine = (controller = new AbortController());
    refine(mine.signal)
      .catch(report)
      .finally(() => {
        if (mine === controller && !timer) refining.value = false;
      });
  };
  store.sync.subscribe(() => {
    controller.abort();
    tiles.clear();
    arrows.value = {};
  });
  effect(() => {
    void [store.timeWindow.value, placed.value, arrowLayers.value, store.pairing.value, store.sync.value];
    if (plotWidth.value < 1) return;
    refining.value = true;
    timer ||= window.setTimeout(start, last + THROTTLE_MS - performance.now());
  });
}
