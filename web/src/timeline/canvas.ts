// What the timeline's canvases share: a paint loop outside Preact, the theme's colours, hatching and labels.
import { computed, effect } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import { dark } from "../store";

export type Context = CanvasRenderingContext2D;

/** Paints at most once a frame, whenever the canvas is resized or a signal that `draw` read changes. */
export function useCanvas(draw: (context: Context, width: number, height: number) => void) {
  const ref = useRef<HTMLCanvasElement>(null);
  useEffect(() => {
    const canvas = ref.current;
    const context = canvas?.getContext("2d");
    if (!canvas || !context) return undefined;
    let frame = 0;
    let unwatch = () => {};
    const paint = () => {
      cancelAnimationFrame(frame);
      unwatch();
      let painted = false;
      unwatch = effect(() => {
        if (painted) {
          frame = requestAnimationFrame(paint);
          return;
        }
        painted = true;
        const { clientWidth: width, clientHeight: height } = canvas;
        if (!width || !height) return;
        // Setting the size also clears the canvas.
        canvas.width = Math.round(width * devicePixelRatio);
        canvas.height = Math.round(height * devicePixelRatio);
        context.scale(devicePixelRatio, devicePixelRatio);
        context.font = `500 11px ${themed("font")}`;
        context.textBaseline = "middle";
        draw(context, width, height);
      });
    };
    const observer = new ResizeObserver(paint);
    observer.observe(canvas);
    return () => {
      observer.disconnect();
      cancelAnimationFrame(frame);
      unwatch();
    };
  }, [draw]);
  return ref;
}

const cache = computed(() => ({
  dark: dark.value,
  values: new Map<string, string>(),
  hatches: new Map<string, CanvasPattern | null>(),
}));

/** The value of one of the theme's variables. */
export function themed(name: string): string {
  const { values } = cache.value;
  const value =
    values.get(name) ?? getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
  values.set(name, value);
  return value;
}

/** Black or white, whichever reads better on a colour given as #rrggbb. */
export function inkOn(colour: string): string {
  const rgb = parseInt(colour.slice(1), 16);
  return 0.3 * (rgb >> 16) + 0.59 * ((rgb >> 8) & 255) + 0.11 * (rgb & 255) > 135 ? "#141a24" : "#ffffff";
}

export function hatch(context: Context, name: string): CanvasPattern | string {
  const { hatches } = cache.value;
  if (!hatches.has(name)) {
    const size = 6;
    const tile = Object.assign(document.createElement("canvas"), { width: size, height: size });
    const pen = tile.getContext("2d");
    if (pen) {
      pen.fillStyle = themed(name);
      for (let i = 0; i < size; i++) pen.fillRect(i, size - 1 - i, 1, 1);
    }
    hatches.set(name, context.createPattern(tile, "repeat"));
  }
  return hatches.get(name) ?? themed(name);
}

/** Writes as much of a text as fits between two points. */
export function writeWithin(context: Context, text: string, left: number, right: number, y: number): void {
  const room = right - left - 8;
  if (room < 18) return;
  const width = context.measureText(text).width;
  const kept = Math.floor((text.length * (room - 10)) / width);
  if (width <= room) context.fillText(text, left + 4, y);
  else if (kept >= 3) context.fillText(`${text.slice(0, kept)}…`, left + 4, y, room);
}

/** A text on a rounded plate, centred on `x` as far as the canvas's width allows. */
export function drawChip(
  context: Context,
  text: string,
  x: number,
  y: number,
  limit: number,
  colour: string,
): void {
  const width = context.measureText(text).width + 12;
  const left = Math.max(0, Math.min(limit - width, x - width / 2));
  context.fillStyle = colour;
  context.beginPath();
  context.roundRect(left, y - 8, width, 16, 4);
  context.fill();
  context.fillStyle = inkOn(colour);
  context.fillText(text, left + 6, y + 0.5);
}
