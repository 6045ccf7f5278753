// Nested boxes, for the flame chart and the flame graph. Arrows move between them, and Enter acts like a click.
import { useState } from "preact/hooks";
import { formatCount, formatDuration } from "../../format";
import type { Box } from "./flameGraph";
import { onKeys } from "./keys";

const ROW_HEIGHT = 20;
const NARROWEST = 1 / 2000;
/** The lighter of the theme's series, on which dark text can be read. */
const SERIES = [0, 1, 2, 3, 5, 7];

function colour(name: string): string {
  const hash = [...name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 65521, 0);
  return `var(--series-${SERIES[hash % SERIES.length]})`;
}

const describe = ({ name, length, merged }: Box, counted = false): string =>
  `${merged ? "Calls too short to tell apart" : name}: ${counted ? formatCount(length) : formatDuration(length)}`;

interface Props<T extends Box> {
  label: string;
  boxes: T[];
  /** The stretch that fills the width. */
  shown: { start: number; length: number };
  onPick: (box: T) => void;
  /** Lengths are counts of an event, such as cycles, and not times. */
  counted?: boolean;
}

export function Flames<T extends Box>({ label, boxes, shown, onPick, counted }: Props<T>) {
  const [focused, setFocused] = useState<T>();
  const place = (at: number) => Math.max(0, Math.min(1, (at - shown.start) / shown.length));
  const width = (box: Box) => place(box.start + box.length) - place(box.start);
  const visible = boxes.filter((box) => width(box) >= NARROWEST);
  const current = visible.find((box) => box === focused) ?? visible[0];
  const move = (down: number, right: number) => () => {
    if (!current) return;
    const level = visible.filter(({ depth }) => depth === current.depth + down);
    const overlaps = ({ start, length }: Box) =>
      start < current.start + current.length && start + length > current.start;
    setFocused((right ? level[level.indexOf(current) + right] : level.find(overlaps)) ?? current);
  };
  const keys = {
    ArrowUp: move(-1, 0),
    ArrowDown: move(1, 0),
    ArrowLeft: move(0, -1),
    ArrowRight: move(0, 1),
  };
  const depth = visible.reduce((most, box) => Math.max(most, box.depth), 0);
  return (
    <div
      class="p-flames"
      role="application"
      aria-label={label}
      tabIndex={0}
      onKeyDown={onKeys({ ...keys, Enter: () => current && onPick(current) })}
    >
      <p aria-live="polite">{current ? describe(current, counted) : "No calls in this stretch of time."}</p>
      <div style={{ height: `${(depth + 1) * ROW_HEIGHT}px` }}>
        {visible.map((box, index) => (
          <span
            key={index}
            class={`${box === current ? "current" : ""} ${box.merged ? "merged" : ""}`}
            style={{
              top: `${box.depth * ROW_HEIGHT}px`,
              left: `${place(box.start) * 100}%`,
              width: `${width(box) * 100}%`,
              backgroundColor: colour(box.name),
            }}
            onMouseEnter={() => setFocused(box)}
            onClick={() => onPick(box)}
          >
            {width(box) > 0.025 && !box.merged && box.name}
          </span>
        ))}
      </div>
    </div>
  );
}
