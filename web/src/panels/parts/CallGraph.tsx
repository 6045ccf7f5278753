// Who calls whom, from the table `calls` of `requests`. A thicker arrow has more calls.
import { records, type Table } from "../../api";
import { formatCount } from "../../format";
import { layOut } from "./callLayout";
import { textOf } from "./ReportTable";
import "./requests.css";

const MOST_CALLS = 30;
const [WIDTH, HEIGHT, COLUMN, ROW] = [132, 28, 212, 42];
/** Of an arrow that passes a column, over the top of the boxes in its row. */
const RISE = 8;
const LONGEST_NAME = 18;

export function CallGraph({ table }: { table: Table | undefined }) {
  const all = records(table)
    .map(({ from, to, requests }) => ({
      from: textOf(from) || "(unknown)",
      to: textOf(to) || "(unknown)",
      requests: Number(requests),
    }))
    .sort((a, b) => b.requests - a.requests);
  const calls = all.slice(0, MOST_CALLS);
  const places = [...layOut(calls)].map(([name, { column, row }]) => ({
    name,
    x: column * COLUMN + 2,
    y: row * ROW + 2 + RISE,
  }));
  const width = Math.max(0, ...places.map(({ x }) => x)) + WIDTH + 2;
  const height = Math.max(0, ...places.map(({ y }) => y)) + HEIGHT + 2;
  const arrow = ({ from, to, requests }: (typeof calls)[number], index: number) => {
    const [a, b] = [from, to].map((name) => places.find((place) => place.name === name));
    if (!a || !b || a === b) return null;
    const side = b.x > a.x ? 1 : -1;
    const [x1, x2] = side > 0 ? [a.x + WIDTH, b.x] : [a.x, b.x + WIDTH];
    const [y1, y2] = [a.y + HEIGHT / 2 + (side > 0 ? 0 : 9), b.y + HEIGHT / 2 + (side > 0 ? 0 : 9)];
    const neck = x2 - 7 * side;
    const bend = (xa: number, ya: number, xb: number, yb: number) =>
      `C${(xa + xb) / 2},${ya} ${(xa + xb) / 2},${yb} ${xb},${yb}`;
    const [out, back, over] = [
      x1 + (COLUMN - WIDTH) * side,
      x2 - (COLUMN - WIDTH) * side,
      Math.max(a.y, b.y) - RISE + 1,
    ];
    const way =
      Math.abs(b.x - a.x) > COLUMN
        ? `${bend(x1, y1, out, over)} H${back} ${bend(back, over, neck, y2)}`
        : bend(x1, y1, neck, y2);
    return (
      <g key={index} class="call">
        <title>{`${from} called ${to}: ${formatCount(requests)}`}</title>
        <path d={`M${x1},${y1} ${way}`} stroke-width={1 + (2 * requests) / (calls[0]?.requests ?? 1)} />
        <polygon points={`${x2},${y2} ${neck},${y2 - 4} ${neck},${y2 + 4}`} />
      </g>
    );
  };
  return (
    <figure class="p-calls">
      <svg viewBox={`0 0 ${width} ${height}`} width={width} role="img" aria-label="Who calls whom">
        {calls.map(arrow)}
        {places.map(({ name, x, y }) => (
          <g key={name}>
            <title>{name}</title>
            <rect x={x} y={y} width={WIDTH} height={HEIGHT} rx={6} />
            <text x={x + WIDTH / 2} y={y + 18} text-anchor="middle">
              {name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME - 1)}…` : name}
            </text>
          </g>
        ))}
      </svg>
      {all.length > calls.length && (
        <figcaption class="muted">The {MOST_CALLS} busiest are drawn.</figcaption>
      )}
    </figure>
  );
}
