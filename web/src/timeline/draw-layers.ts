// Paints what lies over the rows: arrows, and the critical path.
import type { Arrow, ArrowLayer } from "../api";
import { abs, formatDuration } from "../format";
import * as store from "../store";
import { themed, type Context } from "./canvas";
import { middleOf, placed, scale } from "./rows";
import { arrowLayers, arrows, sliceAt } from "./tracks";

/** Beyond this many, arrows fade so that the rows still show. */
const FEW_ARROWS = 60;
const HEAD = 6;
/** From a row's middle to just clear of its slices. */
const BESIDE = 10;

export const LAYER_NAMES: Record<store.Layer, string> = {
  wakeups: "Wake-ups",
  packets: "Packets",
  messages: "Messages",
  path: "Path",
};

export interface Shaft {
  layer: ArrowLayer;
  arrow: Arrow;
  x0: number;
  y0: number;
  x1: number;
  y1: number;
  /** One of its rows is scrolled out of sight, or has no line. */
  cut: boolean;
}

/** The clocks' error is as great as the time that it took. */
export const orderUnknown = ({ start, end, error }: Arrow): boolean =>
  error !== null && abs(end - start) <= error;

function touchesSelection({ from_row, to_row, start, end }: Arrow): boolean {
  const chosen = store.selectedSlice.value;
  const touches = (row: string, time: bigint) =>
    row === chosen?.row.id && chosen.slice.begin <= time && time <= chosen.slice.end;
  return touches(from_row, start) || touches(to_row, end);
}

export function shafts(): Shaft[] {
  return arrowLayers.value.flatMap((layer) => {
    const all = arrows.value[layer]?.arrows ?? [];
    return (store.layers.value.includes(layer) ? all : all.filter(touchesSelection)).flatMap((arrow) => {
      const [from, to] = [middleOf(arrow.from_row), middleOf(arrow.to_row)];
      const anchor = from?.visible ? from : to?.visible ? to : undefined;
      if (!anchor) return [];
      // An end that is out of sight becomes a stub that points its way.
      const yOf = (end: typeof from) =>
        end?.visible ? end.y : anchor.y + (end && end.y < anchor.y ? -14 : 14);
      const [x0, x1] = [scale.value.x(arrow.start), scale.value.x(arrow.end)];
      const lift = arrow.from_row === arrow.to_row ? BESIDE : 0;
      return {
        layer,
        arrow,
        x0,
        x1,
        y0: yOf(from) - lift,
        y1: yOf(to) - lift,
        cut: !from?.visible || !to?.visible,
      };
    });
  });
}

function drawErrorBar(context: Context, error: bigint, x: number, y: number): void {
  const reach = Math.min(scale.value.length(error), 1e5);
  if (reach < 1.5) return;
  context.fillRect(x - reach, y - 0.5, 2 * reach, 1);
  context.fillRect(x - reach, y - 4, 1, 8);
  context.fillRect(x + reach - 1, y - 4, 1, 8);
  if (reach > 20) context.fillText(`±${formatDuration(error)}`, x + reach + 4, y - 7);
}

function drawShaft(context: Context, { layer, arrow, x0, y0, x1, y1, cut }: Shaft): void {
  context.strokeStyle = context.fillStyle = themed(layer);
  context.setLineDash(orderUnknown(arrow) ? [4, 3] : cut ? [1, 2] : []);
  context.beginPath();
  context.moveTo(x0, y0);
  context.lineTo(x1, y1);
  context.stroke();
  const angle = Math.atan2(y1 - y0, x1 - x0);
  context.beginPath();
  context.moveTo(x1, y1);
  for (const side of [-0.45, 0.45])
    context.lineTo(x1 - HEAD * Math.cos(angle + side), y1 - HEAD * Math.sin(angle + side));
  context.fill();
  if (arrow.error) drawErrorBar(context, arrow.error, x1, y1);
}

/** The CPU that ran a step's thread, when the slices at hand tell. */
function cpuRowOf({ host, comm, state, begin, end }: store.PathStep): string | undefined {
  if (state !== "running") return undefined;
  const middle = (begin + end) / 2n;
  const [only, another] = placed.value.filter(
    ({ row }) =>
      row?.kind === "cpu" && row.host === store.hostIndex(host) && sliceAt(row.id, middle)?.label === comm,
  );
  return another ? undefined : only?.key;
}

/** A thick line under each interval of the path, and thin ones from each to the next. */
function drawPath(context: Context, steps: store.PathStep[]): void {
  const [intervals, links] = [new Path2D(), new Path2D()];
  let previous: [number, number] | undefined;
  for (const step of steps) {
    // Only the path's own view has rows for what the kernel does outside any thread.
    const at = step.tid !== null || store.view.value === "path" ? middleOf(step.row) : undefined;
    if (!at) continue;
    const [left, right] = [scale.value.near(step.begin), scale.value.near(step.end)];
    const y = at.y + (at.visible ? BESIDE : 0);
    if (previous && scale.value.shows(step)) {
      links.moveTo(...previous);
      links.lineTo(left, y);
    }
    previous = [right, y];
    if (!scale.value.shows(step)) continue;
    const onCpu = store.view.value === "resources" ? middleOf(cpuRowOf(step) ?? "") : undefined;
    for (const place of [at, onCpu]) {
      if (place?.visible) intervals.rect(left, place.y + BESIDE - 1.5, Math.max(1, right - left), 3);
    }
  }
  context.strokeStyle = context.fillStyle = themed("path");
  context.lineWidth = 1.25;
  context.stroke(links);
  context.fill(intervals);
}

export function drawLayers(context: Context): void {
  const all = shafts();
  context.save();
  context.globalAlpha = Math.max(0.3, Math.min(1, Math.sqrt(FEW_ARROWS / all.length)));
  all.forEach((shaft) => drawShaft(context, shaft));
  context.restore();
  if (store.path.value && store.layers.value.includes("path")) drawPath(context, store.path.value.steps);
}

export function shaftNear(x: number, y: number): Shaft | undefined {
  return shafts().find(({ x0, y0, x1, y1 }) => {
    const [dx, dy] = [x1 - x0, y1 - y0];
    const along = Math.max(0, Math.min(1, ((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy || 1)));
    return Math.hypot(x0 + along * dx - x, y0 + along * dy - y) < 3;
  });
}
