// A request's path: a lane for each thread that worked or waited for it, with its main cause marked.
// Places are shares of the width, so it fits any page, and paper, with no measuring.
import { useMemo, useState } from "preact/hooks";
import { records, type Table } from "../../api";
import { formatCount, formatDuration } from "../../format";
import { causeColour, CauseMark, causeName, threadName } from "./cases";
import { onKeys } from "./keys";
import { textOf, type Entry } from "./ReportTable";
import "./requests.css";
import { offsetText, percent, ticksOf } from "./ticks";

const MOST_LANES = 12;
const NARROWEST = 100;
/** A drag of less than this share of the width is a click. */
const LEAST_DRAG = 0.005;

export interface Piece {
  length: number;
  /** More than one if it stands for several short ones, of which `entry` is the longest. */
  segments: number;
  /** A row of the table `paths`. */
  entry: Entry;
}

export const piecesOf = (paths: Table | undefined): Piece[] =>
  records(paths).map((entry) => ({ length: Number(entry.duration), segments: 1, entry }));

/** Nanoseconds from the request's start. */
type Stretch = [number, number];

interface Placed extends Piece {
  start: number;
  lane: string;
  cause: string;
  marked: boolean;
}

function place(pieces: Piece[]): Placed[] {
  const manyHosts = new Set(pieces.flatMap(({ entry }) => entry.waiter_host ?? [])).size > 1;
  const laneOf = ({ cause, waiter_comm, waiter_tid, waiter_host }: Entry) => {
    if (cause === "network") return "network";
    const name = threadName(waiter_comm, waiter_tid) || "no known thread";
    return manyHosts && waiter_host ? `${name} on ${textOf(waiter_host)}` : name;
  };
  const times = new Map<string, number>();
  let end = 0;
  const placed = pieces.map((piece) => {
    const { entry, length } = piece;
    const lane = laneOf(entry);
    times.set(lane, (times.get(lane) ?? 0) + length);
    end += length;
    return { ...piece, start: end - length, lane, cause: textOf(entry.cause), marked: entry.rank === 1 };
  });
  if (times.size <= MOST_LANES) return placed;
  const kept = new Map([...times].sort((a, b) => b[1] - a[1]).slice(0, MOST_LANES - 1));
  return placed.map((piece) => (kept.has(piece.lane) ? piece : { ...piece, lane: "other threads" }));
}

function describe({ start, length, segments, entry }: Placed): string {
  const merged = segments > 1 ? `${formatCount(segments)} short segments. In the longest, ` : "";
  return `At +${formatDuration(start)}, for ${formatDuration(length)}: ${merged}${textOf(entry.words)}.`;
}

export function Waterfall({ pieces }: { pieces: Piece[] }) {
  const placed = useMemo(() => place(pieces), [pieces]);
  const total = Math.max(
    1,
    placed.reduce((sum, { length }) => sum + length, 0),
  );
  const [zoom, setZoom] = useState<Stretch | null>(null);
  const [drag, setDrag] = useState<Stretch | null>(null);
  const [current, setCurrent] = useState(-1);
  const [from, to] = zoom ?? [0, total];
  const share = (time: number) => Math.max(0, Math.min(1, (time - from) / (to - from)));
  const extent = (a: number, b: number) => ({ left: percent(share(a)), width: percent(share(b) - share(a)) });

  function show(start: number, wanted: number): void {
    const length = Math.max(wanted, NARROWEST);
    const begin = Math.max(0, Math.min(start, total - length));
    setZoom(length < total ? [begin, begin + length] : null);
  }
  const scale = (factor: number, around = (from + to) / 2) =>
    show(around - (around - from) * factor, (to - from) * factor);
  const pan = (part: number) => show(from + (to - from) * part, to - from);
  const timeAt = ({ clientX, currentTarget }: MouseEvent) => {
    const { left, width } = (currentTarget as Element).getBoundingClientRect();
    return from + Math.max(0, Math.min(1, (clientX - left) / width)) * (to - from);
  };
  function step(by: number): void {
    const piece = placed[current + by];
    if (!piece) return;
    setCurrent(current + by);
    if (piece.start >= to || piece.start + piece.length <= from)
      show(piece.start - (to - from) / 2, to - from);
  }
  function onPointerMove(event: PointerEvent): void {
    const time = timeAt(event);
    if (drag) setDrag([drag[0], time]);
    setCurrent(placed.findLastIndex(({ start }) => start <= time));
  }
  function onPointerDown(event: PointerEvent): void {
    (event.currentTarget as Element).setPointerCapture(event.pointerId);
    setDrag([timeAt(event), timeAt(event)]);
  }
  function onPointerUp(): void {
    const length = drag ? Math.abs(drag[1] - drag[0]) : 0;
    if (drag && length > (to - from) * LEAST_DRAG) show(Math.min(...drag), length);
    setDrag(null);
  }
  function onWheel(event: WheelEvent): void {
    if (!event.ctrlKey) return;
    event.preventDefault();
    scale(event.deltaY > 0 ? 1.25 : 0.8, timeAt(event));
  }
  const keys = onKeys({
    w: () => scale(0.5),
    s: () => scale(2),
    a: () => pan(-0.25),
    d: () => pan(0.25),
    0: () => setZoom(null),
    ArrowLeft: () => step(-1),
    ArrowRight: () => step(1),
  });

  const lanes = [...new Set(placed.map(({ lane }) => lane))];
  const shown = placed.filter(({ start, length }) => start < to && start + length > from);
  const pointed = placed[current];
  const ticks = ticksOf(from, to);
  const bar = (piece: Placed) => (
    <span
      key={piece.start}
      class={`${piece.marked ? "marked" : ""} ${piece.segments > 1 ? "merged" : ""} ${piece === pointed ? "current" : ""}`}
      style={{
        ...extent(piece.start, piece.start + piece.length),
        backgroundColor: causeColour(piece.cause),
      }}
    >
      {share(piece.start + piece.length) - share(piece.start) > 0.14 && piece.segments === 1 && (
        <b>
          {causeName(piece.cause)}, {formatDuration(piece.length)}
        </b>
      )}
    </span>
  );
  return (
    <figure class="p-waterfall">
      <div class="names">
        {lanes.map((lane) => (
          <div key={lane} title={lane}>
            {lane}
          </div>
        ))}
      </div>
      <div
        class="lanes"
        role="application"
        aria-label="The request's path"
        tabIndex={0}
        onKeyDown={keys}
        onPointerCancel={() => setDrag(null)}
        {...{ onPointerDown, onPointerMove, onPointerUp, onWheel }}
      >
        {ticks.times.map((time) => (
          <time key={time} style={{ left: percent(share(time)) }}>
            {offsetText(time, ticks.step)}
          </time>
        ))}
        {lanes.map((lane) => (
          <div key={lane}>{shown.filter((piece) => piece.lane === lane).map(bar)}</div>
        ))}
        {drag && <i style={extent(Math.min(...drag), Math.max(...drag))} />}
      </div>
      <figcaption>
        {[...new Set(placed.map(({ cause }) => cause))].map((cause) => (
          <CauseMark key={cause} cause={cause} />
        ))}
        {placed.some(({ marked }) => marked) && (
          <span>
            <i class="p-swatch marked" />
            main cause
          </span>
        )}
        {placed.some(({ segments }) => segments > 1) && (
          <span>
            <i class="p-swatch merged" />
            several, merged
          </span>
        )}
        <span class="spacer" />
        <button onClick={() => scale(0.5)}>Zoom in</button>
        <button disabled={!zoom} onClick={() => setZoom(null)}>
          Show all
        </button>
      </figcaption>
      <p aria-live="polite">
        {pointed ? describe(pointed) : "Point at a segment to read it, and drag to zoom."}
      </p>
    </figure>
  );
}
