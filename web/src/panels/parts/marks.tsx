// Small pictures that go in a table's cells.

/** The timeline's colour for each state of a critical path. */
const STATE_COLOURS: Record<string, string | undefined> = {
  running: "--state-running",
  preempted: "--state-runnable",
  interrupted: "--state-interrupted",
  timer: "--state-syscall",
  disk: "--state-disk",
  network: "--state-network",
  input: "--state-blocked",
};

export const stateColour = (state: string): string => `var(${STATE_COLOURS[state] ?? "--state-unknown"})`;

export const StateMark = ({ state }: { state: string }) => <i class="p-swatch" style={{ background: stateColour(state) }} />;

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
