// Axes for pictures whose places are shares of their width.

export const percent = (share: number): string => `${(share * 100).toFixed(4)}%`;

/** Four to ten round times. None is so near the end that its label would be cut off. */
export function ticksOf(from: number, to: number): { times: number[]; step: number } {
  const least = Math.max(1, (to - from) / 8);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = ([1, 2, 5].find((factor) => factor * power >= least) ?? 10) * power;
  const first = Math.ceil(from / step);
  const times = Array.from({ length: 10 }, (_, i) => (first + i) * step);
  return { times: times.filter((time) => time < to - (to - from) * 0.07), step };
}

/** With as many digits as tell it from the next tick. */
export function offsetText(time: number, step: number): string {
  const power = Math.max(0, Math.min(3, Math.floor(Math.log10(Math.max(time, step)) / 3)));
  const decimals = Math.max(0, 3 * power - Math.floor(Math.log10(step)));
  return time ? `${(time / 1000 ** power).toFixed(decimals)} ${["ns", "µs", "ms", "s"][power]}` : "0";
}
