// The whole trace in one strip: how dense its events are, and where the window lies.
import { computed, signal, useSignalEffect } from "@preact/signals";
import { getDensity } from "../api";
import { formatDuration } from "../format";
import { report } from "../loading";
import * as store from "../store";
import { hatch, themed, useCanvas, type Context } from "./canvas";
import { fillLosses, losses } from "./losses";
import { hits } from "./matches";
import { drag } from "./pointer";
import { plotWidth } from "./rows";
import { between, Scale } from "./scale";

const BAR = 3;
const GRIP = 5;

const density = signal<number[]>([]);
const whole = computed(() => new Scale(store.bounds.value, plotWidth.value));
const bucketCount = computed(() => Math.round(plotWidth.value / BAR));

function draw(context: Context, width: number, height: number): void {
  const { begin, end } = store.timeWindow.value;
  const left = Math.min(whole.value.x(begin), width - 2);
  const right = Math.max(left + 2, whole.value.x(end));
  const peak = Math.max(...density.value);
  const step = width / density.value.length;
  context.fillStyle = themed("accent-soft");
  if (store.zoom.value) context.fillRect(left, 0, right - left, height);
  density.value.forEach((value, i) => {
    // The square root keeps quiet stretches in sight beside a burst.
    const bar = value > 0 ? Math.max(1, Math.sqrt(value / peak) * (height - 8)) : 0;
    const inside = (i + 1) * step > left && i * step < right;
    context.fillStyle = themed(inside ? "accent" : "state-unknown");
    context.globalAlpha = inside ? 0.6 : 0.45;
    context.fillRect(Math.round(i * step), height - bar, BAR - 1, bar);
  });
  context.globalAlpha = 1;
  context.fillStyle = hatch(context, "danger");
  fillLosses(context, whole.value, losses.value, 0, 6);
  context.fillStyle = themed("text");
  for (const hit of hits.value)
    context.fillRect(Math.round(whole.value.x(hit.begin)), 7, whole.value.length(hit.end - hit.begin) + 1, 5);
  context.fillStyle = themed("warning");
  for (const { time } of store.markers.value) context.fillRect(whole.value.x(time), 0, 1, height);
  if (!store.zoom.value) return;
  context.fillStyle = themed("accent");
  for (const x of [left, right]) {
    context.fillRect(Math.round(x) - 0.5, 0, 1, height);
    context.beginPath();
    context.roundRect(Math.round(x) - 2, height / 2 - 7, 4, 14, 2);
    context.fill();
  }
}

function partAt(x: number): "begin" | "end" | "inside" | "outside" {
  if (!store.zoom.value) return "outside";
  const [left, right] = [whole.value.x(store.zoom.value.begin), whole.value.x(store.zoom.value.end)];
  if (x < left - GRIP || x > right + GRIP) return "outside";
  if (right - left < 3 * GRIP) return "inside";
  return x < left + GRIP ? "begin" : x > right - GRIP ? "end" : "inside";
}

/** Dragging moves the window or one of its edges, or draws a new one; a click centres it. */
function press(event: PointerEvent): void {
  const { begin, end } = store.timeWindow.value;
  const [part, start] = [partAt(event.offsetX), whole.value.time(event.offsetX)];
  let moved = false;
  const move = ({ offsetX }: PointerEvent) => {
    moved ||= Math.abs(offsetX - event.offsetX) > 2;
    const time = whole.value.time(Math.max(0, Math.min(plotWidth.value, offsetX)));
    if (!moved) return;
    if (part === "inside") store.setWindow({ begin: begin + time - start, end: end + time - start });
    else store.setWindow(between({ begin: end, end: begin, outside: start }[part], time));
  };
  drag(event, move, () => moved || store.centreOn(start));
}

export function Overview() {
  const canvas = useCanvas(draw);
  useSignalEffect(() => {
    const { begin, end } = store.bounds.value;
    void store.sync.value;
    if (end - begin <= 1n || !bucketCount.value) return undefined;
    const controller = new AbortController();
    getDensity({ begin, end }, bucketCount.value, controller.signal).then(
      (values) => (density.value = values),
      report,
    );
    return () => controller.abort();
  });
  const length = ({ begin, end }: { begin: bigint; end: bigint }) => formatDuration(end - begin);
  const hover = (event: PointerEvent) => canvas.current?.setAttribute("data-part", partAt(event.offsetX));
  return (
    <div class="overview">
      <div class="gutter">
        {store.bounds.value.end > 1n && (
          <span>
            <strong>{length(store.timeWindow.value)}</strong>
            <span class="muted"> {store.zoom.value ? `of ${length(store.bounds.value)}` : "in all"}</span>
          </span>
        )}
        <span class="spacer" />
        {store.zoom.value && (
          <button class="quiet" title="Show the whole trace (0)" onClick={() => (store.zoom.value = null)}>
            Show all
          </button>
        )}
      </div>
      <canvas
        ref={canvas}
        role="img"
        aria-label="Density of events over the whole trace"
        style={{ width: `${plotWidth.value}px` }}
        onPointerDown={press}
        onPointerMove={hover}
      />
    </div>
  );
}
