// A service's latency over time: in each stretch, a dot at the median and a line up to the slowest.
import { formatCount, formatDuration } from "../../format";
import "./requests.css";
import { offsetText, percent, ticksOf } from "./ticks";

const [TOP, BOTTOM, HEIGHT] = [8, 98, 118];

/** Its number among the stretches, how many requests started in it, their median, and the greatest. */
export type Bin = [number, number, number, number];

interface Props {
  label: string;
  bins: Bin[];
  /** How many stretches there are, and how long they are together. */
  count: number;
  length: number;
  /** Requests to point out, by their time from the start. */
  marks?: { at: number; latency: number; title: string; href: string }[];
}

export function ServiceChart({ label, bins, count, length, marks = [] }: Props) {
  const log = (latency: number) => Math.log10(Math.max(1, latency));
  const all = [
    ...bins.flatMap(([, , median, most]) => [median, most]),
    ...marks.map(({ latency }) => latency),
  ].map(log);
  const low = Math.floor(Math.min(...all));
  const high = Math.max(low + 1, ...all) + 0.1;
  const y = (latency: number) => BOTTOM - ((log(latency) - low) / (high - low)) * (BOTTOM - TOP);
  const stride = Math.ceil((high - low) / 5);
  const levels = Array.from(
    { length: Math.floor((high - low) / stride) + 1 },
    (_, i) => 10 ** (low + i * stride),
  );
  const ticks = ticksOf(0, length);
  return (
    <figure class="p-service">
      <figcaption>{label}</figcaption>
      <svg height={HEIGHT} role="group" aria-label={`Latency of ${label}`}>
        {levels.map((level) => (
          <g key={level}>
            <line class="grid" x2="100%" y1={y(level)} y2={y(level)} />
            <text x={-6} y={y(level) + 4} text-anchor="end">
              {offsetText(level, level)}
            </text>
          </g>
        ))}
        {ticks.times.map((time) => (
          <text key={time} x={percent(time / length)} y={HEIGHT - 4} text-anchor="middle">
            {offsetText(time, ticks.step)}
          </text>
        ))}
        {bins.map(([bin, requests, median, most]) => {
          const x = percent((bin + 0.5) / count);
          return (
            <g key={bin} class="bin">
              <title>{`${formatCount(requests)} here: median ${formatDuration(median)}, slowest ${formatDuration(most)}`}</title>
              <line x1={x} x2={x} y1={y(median)} y2={y(most)} />
              <circle cx={x} cy={y(median)} r={2.2} />
            </g>
          );
        })}
        {marks.map(({ at, latency, title, href }) => (
          <a key={href} href={href}>
            <title>{title}</title>
            <circle class="mark" cx={percent(Math.max(0, Math.min(1, at / length)))} cy={y(latency)} r={4} />
          </a>
        ))}
      </svg>
    </figure>
  );
}
