// Where the events lie that pass the filter, and those that the search finds.
import { effect, signal } from "@preact/signals";
import { getMatches, type Matches, type Span } from "../api";
import * as store from "../store";
import { themed, type Context } from "./canvas";
import { holdsEvents, matchedRows, placed, plotWidth } from "./rows";
import type { Scale } from "./scale";

const SETTLE_MS = 80;
/** How much of a row stays bright on each side of a match, in pixels. */
const MARGIN = 1;

/** The filter's, for the rows on screen. Null while there is no filter that the server accepts. */
export const filtered = signal<Matches | null>(null);
export const filtering = signal(false);
/** The search's, over the whole trace. */
export const hits = signal<Span[]>([]);

/** Keeps `filtered` and `matchedRows` up to date. A wrong filter is explained where it is typed. */
export function followFilter(): void {
  effect(() => {
    void [store.filter.value, store.sync.value];
    filtered.value = null;
  });
  effect(() => {
    const filter = store.filter.value;
    filtering.value = filter !== "" && plotWidth.value >= 1;
    if (!filtering.peek()) return undefined;
    void store.sync.value;
    const rows = placed.value.flatMap(({ row }) => (row && holdsEvents(row) ? row.id : [])).join();
    const query = { ...store.timeWindow.value, filter, rows, pixels: Math.round(plotWidth.value) };
    const controller = new AbortController();
    const keep = (matches: Matches | null) => {
      if (controller.signal.aborted) return;
      filtered.value = matches;
      filtering.value = false;
    };
    const ask = () => getMatches(query, controller.signal).then(keep, () => keep(null));
    const timer = setTimeout(ask, SETTLE_MS);
    return () => {
      clearTimeout(timer);
      controller.abort();
    };
  });
  effect(() => {
    const filter = store.filter.value;
    matchedRows.value = null;
    if (!filter || !store.hideUnmatched.value) return undefined;
    const controller = new AbortController();
    getMatches({ ...store.bounds.value, filter, pixels: 1 }, controller.signal).then(
      ({ matched }) => (matchedRows.value = matched),
      () => {},
    );
    return () => controller.abort();
  });
}

/** Veils a row in the colour of its ground but for its matches, and underlines those. */
export function dimAround(
  context: Context,
  scale: Scale,
  runs: readonly Span[],
  { y, height }: { y: number; height: number },
  ground: string,
): void {
  const [veil, marks] = [new Path2D(), new Path2D()];
  let from = 0;
  for (const run of runs.filter((run) => scale.shows(run))) {
    const left = Math.round(scale.near(run.begin)) - MARGIN;
    const right = Math.round(scale.near(run.end)) + 1 + MARGIN;
    veil.rect(from, y, Math.max(0, left - from), height);
    marks.rect(left, y + height / 2 + 8, right - left, 2);
    from = right;
  }
  veil.rect(from, y, Math.max(0, scale.width - from), height);
  context.fillStyle = ground;
  context.globalAlpha = 0.72;
  context.fill(veil);
  context.globalAlpha = 1;
  context.fillStyle = themed("text");
  context.fill(marks);
}
