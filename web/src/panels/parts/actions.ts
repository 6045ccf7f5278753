// What a click in a panel does to the timeline.
import { batch } from "@preact/signals";
import type { Cell, Span } from "../../api";
import { cursor, pin, select, selectedRow, selection, showPath, threadRow, zoomTo } from "../../store";
import { lacking } from "./Frame";

export interface Thread {
  host: string;
  tid: number;
}

/** Null for an unknown thread, and for the idle one, which has no row. */
export const threadOf = (host: Cell | undefined, tid: Cell | undefined): Thread | null =>
  typeof host === "string" && tid ? { host, tid: Number(tid) } : null;

export function visit(span: Span, thread: Thread | null): void {
  batch(() => {
    zoomTo(span);
    select(span);
    cursor.value = span.begin;
    if (!thread) return;
    selectedRow.value = threadRow(thread.host, thread.tid);
    pin(selectedRow.value);
  });
}

/** Visits a span and draws the thread's critical path over it, which pins the threads that it passes through. */
export function explain(span: Span, thread: Thread | null): void {
  batch(() => {
    visit(span, thread);
    if (thread && lacking("path") === null) showPath({ ...span, host: thread.host, thread: String(thread.tid) });
  });
}

export const isSelected = ({ begin, end }: Span): boolean => selection.value?.begin === begin && selection.value.end === end;
