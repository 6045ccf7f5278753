// A uPlot chart that fills its box and follows the theme.
import { useEffect } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { dark } from "../../store";
import { onKeys } from "./keys";
import { useSize } from "./useSize";

export const themed = (variable: string): string =>
  getComputedStyle(document.documentElement).getPropertyValue(variable);

export const axis = (options: uPlot.Axis): uPlot.Axis => ({
  stroke: themed("--muted"),
  font: `11px ${themed("--font")}`,
  grid: { stroke: themed("--grid"), width: 1 },
  ticks: { show: false },
  gap: 4,
  ...options,
});

export interface Chart {
  data: uPlot.AlignedData;
  options: Omit<uPlot.Options, "width" | "height">;
  /** The index of the datum at a place in the plot's area, or -1. */
  find: (plot: uPlot, x: number, y: number) => number;
  /** The index of the datum that an arrow key picks. */
  beside: (step: 1 | -1) => number;
  describe: (index: number) => string;
  onPick: (index: number) => void;
}

/** `build` is called again when `inputs`, the size or the theme change. */
export function Plot({ label, build, inputs }: { label: string; build: () => Chart; inputs: unknown[] }) {
  const [box, { width, height }] = useSize();
  useEffect(() => {
    if (!box.current || !width || !height) return undefined;
    const { data, options, find, describe, onPick } = build();
    const plain = { width, height, legend: { show: false }, cursor: { show: false }, ...options };
    const plot = new uPlot(plain, data, box.current);
    const under = (event: MouseEvent) => find(plot, event.offsetX, event.offsetY);
    plot.over.onmousemove = (event) => {
      const index = under(event);
      plot.over.style.cursor = index < 0 ? "" : "pointer";
      plot.over.title = index < 0 ? "" : describe(index);
    };
    plot.over.onclick = (event) => under(event) >= 0 && onPick(under(event));
    return () => plot.destroy();
  }, [width, height, dark.value, ...inputs]);
  const pick = (step: 1 | -1) => () => {
    const chart = build();
    chart.onPick(chart.beside(step));
  };
  return (
    <div
      ref={box}
      class="p-plot"
      role="application"
      aria-label={label}
      tabIndex={0}
      onKeyDown={onKeys({ ArrowLeft: pick(-1), ArrowRight: pick(1) })}
    />
  );
}
