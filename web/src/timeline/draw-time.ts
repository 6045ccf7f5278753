// Paints the time axis, and what marks instants across the rows: selection, cursor, pointer and markers.
import { formatDuration } from "../format";
import * as store from "../store";
import { drawChip, hatch, themed, type Context } from "./canvas";
import { fillLosses, losses } from "./losses";
import { placed, scale } from "./rows";

export const TICK_GAP = 130;

function drawTicks(context: Context, height: number): void {
  const { times, step } = scale.value.ticks(TICK_GAP, store.timeShift.value);
  const zeros = Math.min(9, String(step).length - 1);
  // The pointer's time is written over the axis, and the labels make way for it.
  const at = store.hoverTime.value;
  const hover =
    at === null
      ? null
      : { x: scale.value.x(at), reach: context.measureText(store.timeText(at)).width / 2 + 8 };
  for (const time of times) {
    const x = Math.round(scale.value.x(time));
    const text = store.timeText(time);
    context.fillStyle = themed("border");
    context.fillRect(x, height - 20, 1, 20);
    for (let i = 1; i < 5; i++)
      context.fillRect(Math.round(x + (scale.value.length(step) * i) / 5), height - 4, 1, 4);
    context.fillStyle = themed("muted");
    const label = text.slice(0, text.length - zeros).replace(/\.$/, "");
    const [left, right] = [x + 5, x + 5 + context.measureText(label).width];
    const covered = hover !== null && left < hover.x + hover.reach && right > hover.x - hover.reach;
    if (x >= 0 && right < scale.value.width && !covered) context.fillText(label, left, height - 13);
  }
}

function drawMeasure(
  context: Context,
  begin: bigint,
  end: bigint,
  y: number,
  colour: string,
  prefix = "",
): void {
  if (!scale.value.shows({ begin, end })) return;
  const [left, right] = [scale.value.near(begin), scale.value.near(end)];
  context.fillStyle = colour;
  context.fillRect(left, y - 0.5, right - left, 1);
  context.fillRect(left, y - 4, 1, 8);
  context.fillRect(right - 1, y - 4, 1, 8);
  drawChip(context, prefix + formatDuration(end - begin), (left + right) / 2, y, scale.value.width, colour);
}

export function drawAxis(context: Context, width: number, height: number): void {
  if (!store.status.value?.timed) return;
  const y = 11;
  drawTicks(context, height);
  context.fillStyle = hatch(context, "danger");
  fillLosses(context, scale.value, losses.value, height - 6, 6);
  const [query, selection, markers] = [store.pathQuery.value, store.selection.value, store.markers.value];
  const pathShown = query && store.path.value && store.layers.value.includes("path");
  if (pathShown && (!selection || store.selectsPath.value))
    drawMeasure(context, query.begin, query.end, y, themed("path"), "Critical path, ");
  else if (selection) drawMeasure(context, selection.begin, selection.end, y, themed("accent"));
  markers.forEach((marker, i) => {
    const [time, before] = [marker.time, markers[i - 1]?.time];
    const text =
      store.markerName(marker, i) +
      (before === undefined ? "" : `  ${time < before ? "" : "+"}${formatDuration(time - before)}`);
    if (scale.value.shows({ begin: time, end: time }))
      drawChip(context, text, scale.value.x(time), y, width, themed("warning"));
  });
  const hover = store.hoverTime.value;
  if (hover !== null)
    drawChip(context, store.timeText(hover), scale.value.x(hover), height - 13, width, themed("text"));
}

function drawSelection(context: Context, height: number): void {
  const selection = store.selection.value;
  if (!selection) return;
  const [left, right] = [
    Math.round(scale.value.near(selection.begin)),
    Math.round(scale.value.near(selection.end)),
  ];
  const chosen = store.selectedSlice.value;
  if (chosen) {
    const line = placed.value.find(({ key }) => key === chosen.row.id);
    context.strokeStyle = themed("text");
    context.lineWidth = 2;
    if (line) context.strokeRect(left - 1, line.y + line.height / 2 - 9, Math.max(1, right - left) + 2, 18);
    return;
  }
  context.fillStyle = themed("accent");
  context.globalAlpha = store.selectsPath.value ? 0 : 0.08;
  context.fillRect(left, 0, right - left, height);
  context.globalAlpha = 0.6;
  context.fillRect(left, 0, 1, height);
  context.fillRect(right - 1, 0, 1, height);
  context.globalAlpha = 1;
}

export function drawInstants(context: Context, _width: number, height: number): void {
  const line = (time: bigint | null, colour: string) => {
    context.fillStyle = themed(colour);
    if (time !== null) context.fillRect(Math.round(scale.value.near(time)), 0, 1, height);
  };
  drawSelection(context, height);
  store.markers.value.forEach(({ time }) => line(time, "warning"));
  line(store.cursor.value, "accent");
  line(store.hoverTime.value, "state-unknown");
}
