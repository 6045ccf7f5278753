// A few screens of events, anywhere in a trace of any size. No row has a number, since counting the matches
// of a filter would read the whole trace: a place is a time, and how many events of that instant to skip.
import { signal } from "@preact/signals";
import type { EventPage, TraceEvent } from "../../api";

export interface EventQuery {
  at: bigint;
  skip?: number;
  count: number;
  backward?: boolean;
}
export type EventSource = (query: EventQuery, abort: AbortSignal) => Promise<EventPage>;

const PAGE = 150;
const MOST_ROWS = 8 * PAGE;

/** Reads on where the server gave up early, until there is a row or the trace ends. */
export async function readSome(
  source: EventSource,
  query: EventQuery,
  abort: AbortSignal,
): Promise<EventPage> {
  for (let next = query; ;) {
    const page = await source(next, abort);
    if (page.rows.length || !page.more || page.scanned_to === null) return page;
    next = { ...next, at: page.scanned_to, skip: page.scanned_to === next.at ? next.skip : 0 };
  }
}

export interface Stretch {
  rows: TraceEvent[];
  /** How many events at the first row's instant come before it. */
  skipped: number;
  moreBefore: boolean;
  moreAfter: boolean;
  /** Indexes in `rows`: the first on screen, and the current one, or -1. */
  top: number;
  current: number;
}

/** How many events at the instant of `rows[index]` come before it. */
function ordinal({ rows, skipped }: Stretch, index: number): number {
  const first = rows.findIndex(({ time }) => time === rows[index]?.time);
  return index - first + (first === 0 ? skipped : 0);
}

async function withLater(source: EventSource, held: Stretch, abort: AbortSignal): Promise<Stretch> {
  const last = held.rows.length - 1;
  const page = await readSome(
    source,
    { at: held.rows[last]?.time ?? 0n, skip: ordinal(held, last) + 1, count: PAGE },
    abort,
  );
  return { ...held, rows: [...held.rows, ...page.rows], moreAfter: page.more && page.rows.length > 0 };
}

async function countAt(source: EventSource, at: bigint, abort: AbortSignal): Promise<number> {
  for (let skip = 0; ;) {
    const page = await source({ at, skip, count: PAGE }, abort);
    const tied = page.rows.filter(({ time }) => time === at).length;
    skip += tied;
    if (!tied || tied < page.rows.length || !page.more) return skip;
  }
}

/** The rows before the event that `skipped` others precede at the instant `at`. */
async function readEarlier(source: EventSource, at: bigint, skipped: number, abort: AbortSignal) {
  if (skipped) {
    const skip = Math.max(0, skipped - PAGE);
    return {
      rows: (await source({ at, skip, count: skipped - skip }, abort)).rows,
      skipped: skip,
      moreBefore: true,
    };
  }
  const { rows, more } = await readSome(source, { at, count: PAGE, backward: true }, abort);
  const [first] = rows;
  if (!more || !first) return { rows, skipped: 0, moreBefore: false };
  // The page may start in the middle of an instant, so that instant is left for the next one.
  const whole = rows.filter(({ time }) => time !== first.time);
  if (whole.length) return { rows: whole, skipped: 0, moreBefore: true };
  return { rows, skipped: (await countAt(source, first.time, abort)) - rows.length, moreBefore: true };
}

async function withEarlier(
  source: EventSource,
  held: Stretch,
  at: bigint,
  abort: AbortSignal,
): Promise<Stretch> {
  const earlier = await readEarlier(source, held.rows[0]?.time ?? at, held.skipped, abort);
  const added = earlier.rows.length;
  const current = held.current < 0 ? -1 : held.current + added;
  return { ...held, ...earlier, rows: [...earlier.rows, ...held.rows], top: held.top + added, current };
}

/** Lets go of the rows that are far from the screen. */
function trimmed(held: Stretch): Stretch {
  const from = Math.max(0, held.top - MOST_ROWS / 2);
  const rows = held.rows.slice(from, from + MOST_ROWS);
  const current = held.current - from;
  return {
    rows,
    skipped: from ? ordinal(held, from) : held.skipped,
    moreBefore: held.moreBefore || from > 0,
    moreAfter: held.moreAfter || from + rows.length < held.rows.length,
    top: held.top - from,
    current: current >= 0 && current < rows.length ? current : -1,
  };
}

export class EventList {
  readonly stretch = signal<Stretch>({
    rows: [],
    skipped: 0,
    moreBefore: false,
    moreAfter: false,
    top: 0,
    current: -1,
  });
  /** What the last page said of all the matches. */
  readonly summary = signal<Pick<EventPage, "estimated_total" | "exact" | "command"> | null>(null);
  readonly loading = signal(true);
  readonly error = signal<unknown>(null);
  /** How many rows fit on screen. */
  height = 1;
  private controller = new AbortController();

  constructor(private readonly source: EventSource) {}

  cancel(): void {
    this.controller.abort();
  }

  /** Shows the first event at or after `at`. With `choose`, it or one of the next becomes current. */
  seek(at: bigint, choose?: (rows: TraceEvent[]) => number): Promise<void> {
    return this.load(async (abort) => {
      const page = await readSome(this.source, { at, count: PAGE }, abort);
      const current = choose && page.rows.length ? Math.max(0, choose(page.rows)) : -1;
      const top = choose ? current - Math.floor(this.height / 3) : 0;
      const found = { rows: page.rows, skipped: 0, moreBefore: true, moreAfter: page.more, top, current };
      this.summary.value = page;
      return withEarlier(this.source, found, at, abort);
    });
  }

  scrollBy(rows: number): Promise<void> {
    const held = this.stretch.peek();
    this.show({ ...held, top: held.top + rows });
    return this.refill();
  }

  /** The current row stays on screen if it was. */
  resize(height: number): Promise<void> {
    const { top, current } = this.stretch.peek();
    const wasShown = current >= top && current < top + this.height;
    this.height = height;
    return wasShown ? this.choose(current) : this.scrollBy(0);
  }

  /** Makes a row current, and brings it on screen. */
  choose(index: number): Promise<void> {
    const held = this.stretch.peek();
    const current = Math.max(0, Math.min(index, held.rows.length - 1));
    this.show({ ...held, current, top: Math.max(current - this.height + 1, Math.min(held.top, current)) });
    return this.refill();
  }

  private show(held: Stretch): void {
    this.stretch.value = { ...held, top: Math.max(0, Math.min(held.top, held.rows.length - this.height)) };
  }

  /** Reads ahead of the screen. Scrolling goes on meanwhile, so its moves are added to what comes back. */
  private async refill(): Promise<void> {
    const held = this.stretch.peek();
    const later = held.moreAfter && held.rows.length - held.top - this.height < PAGE / 2;
    if (this.loading.peek() || this.error.peek() || !(later || (held.moreBefore && held.top < PAGE / 2)))
      return;
    await this.load(async (abort) => {
      const longer = await (later
        ? withLater(this.source, held, abort)
        : withEarlier(this.source, held, 0n, abort));
      const { top, current } = this.stretch.peek();
      const added = longer.top - held.top;
      return trimmed({ ...longer, top: top + added, current: current < 0 ? -1 : current + added });
    });
  }

  private async load(read: (abort: AbortSignal) => Promise<Stretch>): Promise<void> {
    this.cancel();
    const { signal: abort } = (this.controller = new AbortController());
    this.loading.value = true;
    try {
      const held = await read(abort);
      if (abort.aborted) return;
      this.show(held);
      this.error.value = null;
    } catch (error) {
      if (abort.aborted) return;
      this.error.value = error;
    }
    this.loading.value = false;
    await this.refill();
  }
}
