// Small pictures that go in a table's cells.
import { lookOf } from "../../timeline/states";

/** The timeline's colour for a state of a critical path. */
export const stateColour = (state: string): string => `var(--${lookOf(state).colour})`;

export const StateMark = ({ state }: { state: string }) => (
  <i class="p-swatch" style={{ background: stateColour(state) }} />
);

export interface Part {
  /** Of the bar's whole width, from 0 to 1. */
  share: number;
  colour?: string;
}

export const Bar = ({ parts }: { parts: Part[] }) => (
  <span class="p-bar" aria-hidden="true">
    {parts.map(({ share, colour }, index) => (
      <i key={index} style={{ width: `${share * 100}%`, background: colour }} />
    ))}
  </span>
);
