// The pointer on the timeline: hover, click, drag to select, Shift+drag to pan, and the wheel.
import { batch, computed, effect, signal } from "@preact/signals";
import * as store from "../store";
import { panBy, selectSlice, toggleCollapsed, zoomBy } from "./navigate";
import { placed, scale } from "./rows";
import { between } from "./scale";
import { sliceAt } from "./tracks";

const DRAG_PIXELS = 4;
const SLACK_PIXELS = 2;

/** From the corner of the rows' canvas; `y` is negative over the axis. */
export const pointer = signal<{ x: number; y: number } | null>(null);
export const dragging = signal(false);
export const wheelZooms = computed(() => store.settings.value.wheel === "zoom");

effect(() => {
  store.hoverTime.value = pointer.value && scale.value.time(pointer.value.x);
});

export const hovered = computed(() => {
  const at = pointer.value;
  const line =
    at && at.y >= 0 ? placed.value.find(({ y, height }) => y <= at.y && at.y < y + height) : undefined;
  if (!at || !line) return null;
  return { line, slice: sliceAt(line.key, scale.value.time(at.x), scale.value.duration(SLACK_PIXELS)) };
});

/** Calls `move` until the button that `event` pressed is released. */
export function drag(event: PointerEvent, move: (event: PointerEvent) => void, done?: () => void): void {
  const target = event.currentTarget as HTMLElement;
  const controller = new AbortController();
  const finish = () => {
    controller.abort();
    done?.();
  };
  target.setPointerCapture(event.pointerId);
  target.addEventListener("pointermove", move, { signal: controller.signal });
  target.addEventListener("pointerup", finish, { signal: controller.signal });
  target.addEventListener("pointercancel", finish, { signal: controller.signal });
}

function click(time: bigint): void {
  const hit = hovered.value;
  if (hit && !hit.line.row) return toggleCollapsed(hit.line.key);
  batch(() => {
    // The table of events follows the cursor, and so comes to show the one that was clicked.
    store.cursor.value = hit?.slice?.state === "event" && !hit.slice.merged ? hit.slice.begin : time;
    if (hit?.line.row) selectSlice(hit.line.row, hit.slice);
    else store.selectRange(null);
  });
}

function press(event: PointerEvent): void {
  if (event.button > 1) return;
  const timeAt = ({ offsetX }: PointerEvent) =>
    scale.value.time(Math.max(0, Math.min(scale.value.width, offsetX)));
  const [anchor, row] = [timeAt(event), hovered.value?.line.row];
  const pans = event.shiftKey || event.button === 1 || event.pointerType === "touch";
  let lastX = event.clientX;
  const move = (moved: PointerEvent) => {
    if (!dragging.value && Math.abs(moved.clientX - event.clientX) < DRAG_PIXELS) return;
    dragging.value = true;
    if (pans) panBy(lastX - moved.clientX);
    else store.selectRange(between(anchor, timeAt(moved)));
    if (!pans && row) store.selectedRow.value = row.id;
    lastX = moved.clientX;
  };
  drag(event, move, () => {
    if (!dragging.value) click(anchor);
    dragging.value = false;
  });
}

function wheel(event: WheelEvent, onAxis: boolean): void {
  const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
  if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
    panBy((event.deltaX || event.deltaY) * unit);
  else if (event.ctrlKey || event.metaKey || onAxis || wheelZooms.value)
    zoomBy(2 ** ((event.deltaY * unit) / 240), scale.value.time(event.offsetX));
  else return;
  event.preventDefault();
}

export const pointerHandlers = (onAxis: boolean) => ({
  onPointerDown: press,
  onPointerMove: (event: PointerEvent) =>
    (pointer.value = { x: event.offsetX, y: onAxis ? -1 : event.offsetY }),
  onPointerLeave: () => (pointer.value = null),
  onWheel: (event: WheelEvent) => wheel(event, onAxis),
  onDblClick: () => store.selection.value && store.zoomTo(store.selection.value),
});
