// What a click in a panel does to the timeline.
import { batch } from "@preact/signals";
import type { Cell, Span } from "../../api";
import { cursor, path, pin, select, selectedRow, selection, showPath, threadRow, zoomTo } from "../../store";
import { lacking } from "./Frame";

export interface Thread {
  host: string;
  tid: number;
}

/** Null for an unknown thread, and for the idle one, which has no row. */
export const threadOf = (host: Cell | undefined, tid: Cell | undefined): Thread | null =>
  typeof host === "string" && tid ? { host, tid: Number(tid) } : null;

/** Shows a span, and the thread's row. With `withPath` it draws the thread's path, which pins the threads on it. */
export function visit(span: Span, thread: Thread | null, withPath = false, service?: string): void {
  const { begin, end } = span;
  batch(() => {
    zoomTo(span);
    select({ begin, end });
    cursor.value = begin;
    if (!thread) return;
    selectedRow.value = threadRow(thread.host, thread.tid);
    if (withPath && lacking("path") === null)
      showPath({ begin, end, host: thread.host, thread: String(thread.tid), service });
    else pin(selectedRow.value);
  });
}

/** A request of a `service` has a path of its own, as the thread that answered it worked for others too. */
export const explain = (span: Span, thread: Thread | null, service?: string): void =>
  visit(span, thread, true, service);

/** Goes to where the drawn path has a thread longest in a state. The selection stays. */
export function showLongestStep(thread: Thread | null, state: string): void {
  const [step] = (path.value?.steps ?? [])
    .filter(
      (step) =>
        step.state === state && (thread ? step.host === thread.host && step.tid === thread.tid : !step.tid),
    )
    .sort((a, b) => Number(b.end - b.begin - (a.end - a.begin)));
  if (!step) return;
  batch(() => {
    zoomTo(step);
    cursor.value = step.begin;
    selectedRow.value = step.row;
  });
}

export const isSelected = ({ begin, end }: Span): boolean =>
  selection.value?.begin === begin && selection.value.end === end;
