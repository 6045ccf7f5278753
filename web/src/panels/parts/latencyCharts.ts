// Durations over time, and their distribution.
import uPlot from "uplot";
import type { Span } from "../../api";
import { formatCount, formatDuration } from "../../format";
import { axis, themed, type Chart } from "./Plot";

export interface Bucket {
  low: number;
  high: number;
  count: number;
}

/** How near to a point a click must be, in pixels. */
const REACH = 12;

const round = (duration: number): string => formatDuration(duration).replace(/\.0+ /, " ");

/** Ticks at 1, 2 and 5 times each power of ten, or at the powers alone where those would crowd. */
function logSplits(low: number, high: number): number[] {
  const steps = high / low > 300 ? [1] : [1, 2, 5];
  const all = Array.from({ length: 19 }, (_, power) => steps.map((step) => step * 10 ** power)).flat();
  return all.filter((value) => value >= low && value <= high);
}

export function scatter<T extends Span>(
  items: T[],
  shown: Span,
  origin: bigint,
  current: T | undefined,
  onPick: (item: T) => void,
): Chart {
  const points = items.map((item) => ({
    item,
    x: Number(item.begin - origin),
    y: Math.max(1, Number(item.end - item.begin)),
  }));
  points.sort((a, b) => a.x - b.x);
  const dots = (size: number, fill: string): uPlot.Series => ({
    paths: () => null,
    points: { show: true, size, width: 0, fill },
  });
  return {
    data: [
      points.map(({ x }) => x),
      points.map(({ y }) => y),
      points.map(({ item, y }) => (item === current ? y : null)),
    ],
    options: {
      padding: [10, 20, 0, 0],
      scales: {
        x: { time: false, range: [Number(shown.begin - origin), Number(shown.end - origin)] },
        y: { distr: 3, range: (_, low, high) => [low / 1.5, high * 1.5] },
      },
      series: [
        {},
        dots(points.length > 500 ? 3.5 : 5, `${themed("--accent")}b0`),
        dots(10, themed("--path")),
      ],
      axes: [
        axis({ size: 24, space: 70, values: (_, splits) => splits.map((x) => (x ? `+${round(x)}` : "0")) }),
        axis({
          size: 58,
          splits: (_, __, low, high) => logSplits(low, high),
          filter: (_, all) => all,
          values: (_, all) => all.map(round),
        }),
      ],
    },
    find(plot, left, top) {
      const distances = points.map(({ x, y }) =>
        Math.hypot(plot.valToPos(x, "x") - left, plot.valToPos(y, "y") - top),
      );
      return distances.indexOf(Math.min(REACH, ...distances));
    },
    beside: (step) => {
      const at = points.findIndex(({ item }) => item === current);
      return at < 0 ? 0 : at + step;
    },
    describe: (index) => formatDuration(points[index]?.y ?? 0),
    onPick: (index) => points[index] && onPick(points[index].item),
  };
}

export const describeBucket = ({ low, high }: Bucket): string =>
  `${formatDuration(low)} to ${formatDuration(high)}`;

export function histogram(
  buckets: Bucket[],
  current: Bucket | undefined,
  onPick: (bucket: Bucket) => void,
): Chart {
  const bars = (fill: string): uPlot.Series => ({
    fill,
    width: 0,
    points: { show: false },
    paths: uPlot.paths.bars?.({ size: [0.9, 200] }),
  });
  const edge = (index: number) => buckets[index]?.low ?? buckets[index - 1]?.high;
  const counts = (keep: (bucket: Bucket) => boolean) =>
    buckets.map((bucket) => (bucket.count && keep(bucket) ? bucket.count : null));
  return {
    data: [
      buckets.map((_, index) => index + 0.5),
      counts(() => true),
      counts((bucket) => bucket === current),
    ],
    options: {
      padding: [10, 28, 0, 0],
      // On a linear scale the outliers, which matter most, would be too low to see.
      scales: {
        x: { time: false, range: [0, buckets.length] },
        y: { distr: 3, range: (_, __, high) => [0.5, high * 1.5] },
      },
      series: [{}, bars(themed("--series-0")), bars(themed("--accent"))],
      axes: [
        axis({
          size: 24,
          space: 56,
          incrs: [1, 2, 4, 8, 16, 32, 64],
          grid: { show: false },
          values: (_, all) => all.map((x) => formatDuration(edge(x) ?? 0)),
        }),
        axis({
          size: 58,
          splits: (_, __, ___, high) => logSplits(1, high),
          filter: (_, all) => all,
          values: (_, all) => all.map(formatCount),
        }),
      ],
    },
    find(plot, left) {
      const index = Math.floor(plot.posToVal(left, "x"));
      return buckets[index]?.count ? index : -1;
    },
    beside(step) {
      const filled = buckets.filter(({ count }) => count);
      const next = current ? filled[filled.indexOf(current) + step] : filled.at(step > 0 ? 0 : -1);
      return next ? buckets.indexOf(next) : buckets.findIndex((bucket) => bucket === current);
    },
    describe: (index) =>
      buckets[index] ? `${describeBucket(buckets[index])}: ${formatCount(buckets[index].count)}` : "",
    onPick: (index) => buckets[index] && onPick(buckets[index]),
  };
}
