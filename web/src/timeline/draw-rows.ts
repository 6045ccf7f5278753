// Paints the rows: slices, curves, and the stretches in which events were lost.
import type { Row, Slice } from "../api";
import { formatCell } from "../format";
import * as store from "../store";
import { hatch, inkOn, themed, writeWithin, type Context } from "./canvas";
import { TICK_GAP } from "./draw-time";
import { fillLosses, lossesOf } from "./losses";
import { dimAround, filtered } from "./matches";
import { bodyTop, holdsEvents, placed, scale, type Placed } from "./rows";
import type { Scale } from "./scale";
import { colourOf, lookOf } from "./states";
import { tilesOf, type Tile } from "./tracks";

const PADDING = 3;
const SLICE_HEIGHT = 16;
const MERGED_SHARE = 0.6;
const SPARSE_SHARE = 0.35;
const LABEL_ROOM = 28;

const groundOf = (line: Placed): string =>
  themed(line.key === store.selectedRow.value ? "accent-soft" : line.kind === "host" ? "surface" : "bg");

/** A thin or hatched bar is no ground for a text, so it is cut where the text goes. */
function writeInGap(context: Context, text: string, left: number, right: number, line: Placed): void {
  const width = context.measureText(text).width + 8;
  if (width + 24 > right - left) return;
  const [x, y] = [(left + right - width) / 2, line.y + line.height / 2];
  context.fillStyle = groundOf(line);
  context.fillRect(x, y - 6, width, 12);
  context.fillStyle = themed("muted");
  context.fillText(text, x + 4, y + 0.5);
}

/** A thin bar swells where it hides something else, and brief work does not pass for a full load. */
function shareOf({ state, merged, sparse }: Slice): number {
  const { height } = lookOf(state);
  if (merged && state === "event") return MERGED_SHARE;
  if (sparse) return SPARSE_SHARE;
  return merged ? Math.max(MERGED_SHARE, height) : height;
}

/** An event has no width, so its name goes in the room before the next. */
function nameEvents(context: Context, scale: Scale, slices: Slice[], middle: number): void {
  context.fillStyle = themed("muted");
  slices.forEach((slice, i) => {
    if (!slice.label || slice.merged || !scale.shows(slice)) return;
    const [left, next] = [scale.near(slice.end), scale.near(slices[i + 1]?.begin ?? scale.span.end)];
    if (next - left > 2 * LABEL_ROOM)
      writeWithin(context, slice.label.replace(/^\w+:/, ""), left, next, middle);
  });
}

function drawSlices(context: Context, scale: Scale, slices: Slice[], line: Placed): void {
  const middle = line.y + line.height / 2;
  let paintedTo = -Infinity;
  let paintedHeight = 0;
  for (const slice of slices) {
    if (!scale.shows(slice)) continue;
    const look = lookOf(slice.state);
    const height = 2 * Math.round((SLICE_HEIGHT * shareOf(slice)) / 2);
    // A short slice keeps its one pixel against a lower neighbour.
    const left = Math.max(
      Math.round(scale.near(slice.begin)),
      height < paintedHeight ? paintedTo : -Infinity,
    );
    const right = Math.max(
      left + (slice.state === "event" && !slice.merged ? 2 : 1),
      Math.round(scale.near(slice.end)),
    );
    const colour = themed(colourOf(slice));
    context.fillStyle = look.hatched ? hatch(context, look.colour) : colour;
    context.fillRect(left, middle - height / 2, right - left, height);
    [paintedTo, paintedHeight] = [right, height];
    if (slice.merged) {
      context.fillStyle = themed("muted");
      for (let x = Math.ceil(left / 3) * 3; x < right; x += 3)
        context.fillRect(x, middle - height / 2 - 2, 1, 1);
    }
    const text =
      store.view.value === "path" ? [look.name, slice.label].filter(Boolean).join(": ") : slice.label;
    if (!text || slice.merged || slice.state === "event" || right - left < LABEL_ROOM) continue;
    const [from, to] = [Math.max(0, left), Math.min(scale.width, right)];
    context.fillStyle = inkOn(colour);
    if (look.height < 1 || look.hatched) writeInGap(context, text, from, to, line);
    else writeWithin(context, text, from, to, middle + 0.5);
  }
  if (line.row?.instants && line.row.kind === "thread") nameEvents(context, scale, slices, middle + 0.5);
}

function drawCurve(
  context: Context,
  scale: Scale,
  { curve, span }: Tile,
  line: Placed,
  labelled: boolean,
): void {
  const values = curve.flatMap((range) => range ?? []);
  if (!values.length) return;
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const yOf = (value: number) =>
    line.y + line.height - PADDING - ((value - low) / (high - low || 1)) * (line.height - 3 * PADDING);
  const [origin, step] = [scale.x(span.begin), scale.length(span.end - span.begin) / curve.length];
  const [area, spread, edge] = [new Path2D(), new Path2D(), new Path2D()];
  curve.forEach((range, i) => {
    const x = origin + i * step;
    if (!range || x + step < 0 || x > scale.width) return;
    area.rect(x, yOf(range[1]), step, yOf(0) - yOf(range[1]));
    spread.rect(x, yOf(range[1]), step, yOf(range[0]) - yOf(range[1]));
    const [top, before] = [yOf(range[1]), yOf((curve[i - 1] ?? range)[1])];
    edge.rect(x, Math.min(top, before) - 0.5, 1, Math.abs(top - before) + 1);
    edge.rect(x, top - 0.5, step, 1);
  });
  context.fillStyle = themed("accent");
  context.globalAlpha = 0.18;
  context.fill(area);
  context.fill(spread);
  context.globalAlpha = 1;
  context.fill(edge);
  if (!labelled) return;
  const top = formatCell(high, "real");
  context.fillStyle = themed("bg");
  context.fillRect(2, line.y + 2, context.measureText(top).width + 6, 13);
  context.fillStyle = themed("muted");
  context.fillText(top, 5, line.y + 9);
}

/** A wash under the slices, so that what is known there still shows. */
function drawLosses(context: Context, scale: Scale, row: Row, line: Placed): void {
  context.fillStyle = themed("lost");
  fillLosses(context, scale, lossesOf(row), line.y, line.height);
}

function drawRow(context: Context, scale: Scale, row: Row, line: Placed): void {
  drawLosses(context, scale, row, line);
  const tiles = tilesOf(row.id);
  if (!tiles) return;
  const draw = (tile: Tile) =>
    row.kind === "curve"
      ? drawCurve(context, scale, tile, line, tile === tiles.latest)
      : drawSlices(context, scale, tile.slices, line);
  const [left, right] = [scale.near(tiles.latest.span.begin), scale.near(tiles.latest.span.end)];
  if (tiles.widest !== tiles.latest && (left > 0.5 || right < scale.width - 0.5)) {
    context.save();
    context.beginPath();
    context.rect(0, line.y, Math.max(0, left), line.height);
    context.rect(right, line.y, scale.width, line.height);
    context.clip();
    draw(tiles.widest);
    context.restore();
  }
  draw(tiles.latest);
  const runs = holdsEvents(row) && filtered.value?.rows.get(row.id);
  if (runs) dimAround(context, scale, runs, line, groundOf(line));
}

function drawLines(context: Context, lines: Placed[], top: number, bottom: number): void {
  const { width } = scale.value;
  context.fillStyle = themed("bg");
  context.fillRect(0, top, width, bottom - top);
  context.fillStyle = themed("grid");
  for (const time of scale.value.ticks(TICK_GAP, store.timeShift.value).times)
    context.fillRect(Math.round(scale.value.x(time)), top, 1, bottom - top);
  for (const line of lines) {
    if (groundOf(line) !== themed("bg")) {
      context.fillStyle = groundOf(line);
      context.fillRect(0, line.y, width, line.height);
    }
    if (line.row) drawRow(context, scale.value, line.row, line);
  }
}

export function drawRows(context: Context, height: number): void {
  drawLines(
    context,
    placed.value.filter((line) => !line.pinned),
    0,
    height,
  );
  if (bodyTop.value <= 0) return;
  drawLines(
    context,
    placed.value.filter((line) => line.pinned),
    0,
    bodyTop.value,
  );
  context.fillStyle = themed("border");
  context.fillRect(0, bodyTop.value - 2, scale.value.width, 2);
}
