// Between nanoseconds and pixels. A time is made relative to the window before it becomes a float.
import type { Span } from "../api";

export class Scale {
  private readonly perNs: number;

  constructor(
    readonly span: Span,
    readonly width: number,
  ) {
    this.perNs = Math.max(1, width) / Number(span.end - span.begin);
  }

  x(time: bigint): number {
    return this.length(time - this.span.begin);
  }

  /** Kept near the screen, as a canvas is imprecise far from it. */
  near(time: bigint): number {
    return Math.max(-8, Math.min(this.width + 8, this.x(time)));
  }

  length(duration: bigint): number {
    return Number(duration) * this.perNs;
  }

  duration(pixels: number): bigint {
    return BigInt(Math.round(pixels / this.perNs));
  }

  time(x: number): bigint {
    return this.span.begin + this.duration(x);
  }

  shows({ begin, end }: Span): boolean {
    return end >= this.span.begin && begin <= this.span.end;
  }

  /** Round times at least `gap` pixels apart. They are round once `shift` is added. */
  ticks(gap: number, shift = 0n): { times: bigint[]; step: bigint } {
    const least = Math.max(1, gap / this.perNs);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = BigInt(([1, 2, 5].find((factor) => factor * power >= least) ?? 10) * power);
    const times = [];
    for (let time = ((this.span.begin + shift) / step) * step - shift; time <= this.span.end; time += step)
      times.push(time);
    return { times, step };
  }
}

export const between = (a: bigint, b: bigint): Span => (a < b ? { begin: a, end: b } : { begin: b, end: a });
