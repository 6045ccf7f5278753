// How each state looks, on the timeline and in its legend.
import type { Slice } from "../api";

export interface Look {
  name: string;
  /** One of the theme's variables. */
  colour: string;
  /** The share of the row's height that it fills. */
  height: number;
  hatched?: boolean;
}

const UNKNOWN: Look = { name: "Unknown", colour: "state-unknown", height: 0.5, hatched: true };
/** Without those that would pass for an interrupt or a wait for a CPU. */
const SERIES = [0, 2, 4, 5, 6, 7];

const LOOKS: Record<string, Look | undefined> = {
  running: { name: "Running", colour: "state-running", height: 1 },
  syscall: { name: "System call", colour: "state-syscall", height: 1 },
  interrupted: { name: "Interrupted", colour: "state-interrupted", height: 1 },
  runnable: { name: "Waiting for a CPU", colour: "state-runnable", height: 0.6 },
  blocked: { name: "Blocked", colour: "state-blocked", height: 0.25 },
  idle: { name: "Idle", colour: "state-blocked", height: 0.12 },
  busy: { name: "Thread", colour: "series-0", height: 1 },
  irq: { name: "Interrupt", colour: "state-interrupted", height: 1 },
  disk: { name: "Disk", colour: "state-disk", height: 1 },
  packet: { name: "Packet", colour: "state-network", height: 0.6 },
  unmatched: { name: "Unmatched packet", colour: "danger", height: 1 },
  value: { name: "Value", colour: "series-0", height: 1 },
  event: { name: "Event", colour: "series-4", height: 1 },
  preempted: { name: "Waiting for a CPU", colour: "state-runnable", height: 1 },
  timer: { name: "Timer", colour: "state-syscall", height: 1 },
  network: { name: "Network", colour: "state-network", height: 1 },
  input: { name: "Input", colour: "state-blocked", height: 1 },
};

export const lookOf = (state: string): Look => LOOKS[state] ?? UNKNOWN;

/** Threads on a CPU, a model's values and the names of events each keep a colour of their own. */
export function colourOf({ state, label }: Slice): string {
  if (!["busy", "value", "event"].includes(state) || !label) return lookOf(state).colour;
  let hash = 0;
  for (let i = 0; i < label.length; i++) hash = (hash * 31 + label.charCodeAt(i)) % 65_521;
  return `series-${SERIES[hash % SERIES.length]}`;
}
