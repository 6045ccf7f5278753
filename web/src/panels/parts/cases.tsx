// The table `causes` of `why`, as requests with their causes.
import { nanoseconds, records, type Cell, type Span, type Table } from "../../api";
import { formatDuration } from "../../format";
import { threadOf, type Thread } from "./actions";
import { spanOf, textOf } from "./ReportTable";

/** Causes with less than this part of a request's time are not worth showing. */
const LEAST_PART = 0.01;

/** In `tail`, these tell of one request among the many. */
export const EXAMPLE_COLUMNS = [
  "waiter_tid",
  "waiter_comm",
  "culprit_host",
  "culprit_tid",
  "function",
  "behind",
];

export interface Cause {
  thread: Thread | null;
  state: string;
  /** As in the column `cause`. */
  cause: string;
  words: string;
  /** These three are empty where there is none. */
  waiter: string;
  culprit: string;
  advice: string;
  time: number;
  typical: number | null;
}

export interface Case extends Span {
  /** Its place in the list, from 1, as the table `paths` has it. */
  number: number;
  name: string;
  /** Unless it is a pair of events. */
  service: string | undefined;
  latency: number;
  typical: number | null;
  slow: boolean;
  /** It never ended, and `latency` is its age. */
  open: boolean;
  incident: number | null;
  thread: Thread | null;
  /** By rank. */
  causes: [Cause, ...Cause[]];
}

/** The key's columns come before `latency`. */
export function keysOf(table: Table | undefined): string[] {
  const names = table?.columns.map(({ name }) => name) ?? [];
  return names.slice(0, names.indexOf("latency"));
}

const numberOrNull = (cell: Cell | undefined) => (cell === null || cell === undefined ? null : Number(cell));

export const threadName = (comm: Cell | undefined, tid: Cell | undefined): string =>
  comm && tid ? `${textOf(comm)} (${textOf(tid)})` : tid ? `thread ${textOf(tid)}` : textOf(comm);

/** The table has a row for each cause. */
export function casesOf(table: Table | undefined): Case[] {
  const keys = keysOf(table);
  const described = keys.slice(0, 3).join() === "service,label,client_port";
  const cases: Case[] = [];
  for (const entry of records(table)) {
    const cause = {
      thread: threadOf(entry.host, entry.tid),
      state: textOf(entry.state),
      cause: textOf(entry.cause),
      words: textOf(entry.words ?? entry.detail),
      waiter: threadName(entry.waiter_comm, entry.waiter_tid),
      culprit: threadName(entry.culprit_comm, entry.culprit_tid),
      advice: textOf(entry.advice),
      time: Number(nanoseconds(entry.time)),
      typical: numberOrNull(entry.typical),
    };
    if (entry.rank !== 1) {
      cases.at(-1)?.causes.push(cause);
      continue;
    }
    const name = described
      ? textOf(entry.label ?? entry.service)
      : keys.map((key) => textOf(entry[key])).join(", ");
    cases.push({
      ...spanOf(entry),
      number: cases.length + 1,
      name: name || `#${cases.length + 1}`,
      service: (described && textOf(entry.service)) || undefined,
      latency: Number(entry.latency),
      typical: numberOrNull(entry.typical_latency),
      slow: entry.slow === true,
      open: entry.open === true,
      incident: numberOrNull(entry.incident),
      thread: threadOf(entry.to_host, entry.to_tid),
      causes: [cause],
    });
  }
  return cases;
}

export const notable = ({ causes, latency }: Case): Cause[] =>
  causes.filter(({ time }, rank) => !rank || time >= latency * LEAST_PART);

export const took = ({ latency, open }: Case): string => `${open ? "over " : ""}${formatDuration(latency)}`;

const COLOURS = new Map([
  ["cpu", "state-running"],
  ["span", "series-2"],
  ["queue", "warning"],
  ["lock", "messages"],
  ["inversion", "messages"],
  ["preempted", "state-runnable"],
  ["throttled", "series-5"],
  ["stopped", "wakeups"],
  ["interrupt", "state-interrupted"],
  ["disk", "state-disk"],
  ["page_fault", "series-6"],
  ["network", "state-network"],
  ["retransmission", "packets"],
  ["external", "packets"],
  ["timer", "state-syscall"],
  ["timeout", "series-0"],
]);

export const causeColour = (cause: string): string => `var(--${COLOURS.get(cause) ?? "state-unknown"})`;
export const causeName = (cause: string): string => cause.replaceAll("_", " ");

export const CauseMark = ({ cause }: { cause: string }) => (
  <span class="p-cause">
    <i class="p-swatch" style={{ background: causeColour(cause) }} />
    {causeName(cause)}
  </span>
);

/** The cause in words, and who was held up by whom. */
export const Account = ({ cause: { words, waiter, culprit } }: { cause: Cause }) => (
  <>
    {words}
    {(culprit || (waiter && !words.startsWith(waiter))) && (
      <div class="muted">
        {[waiter && `Waiter: ${waiter}`, culprit && `Culprit: ${culprit}`].filter(Boolean).join(" · ")}
      </div>
    )}
  </>
);
