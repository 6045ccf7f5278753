// What the page fetches on its own: the server's status, and the critical path that was asked for.
import { batch, effect, signal } from "@preact/signals";
import { asApiError, changed, getStatus, isAbort, nanoseconds, records, run, type Report } from "./api";
import * as store from "./store";

const POLL_MS = 200;
const WATCH_MS = 2000;
const MOST_STEPS = 20_000;
const MOST_PINS = 8;

export const pathLoading = signal(false);

export function report(error: unknown): void {
  if (!isAbort(error) && !changed.peek()) store.problem.value = asApiError(error);
}

/** Polls until the trace is indexed, and again when the clocks change. `onBounds` runs once its span is known. */
export function followStatus(onBounds: () => void): void {
  let known = false;
  async function poll(abort: AbortSignal) {
    for (;;) {
      const status = await getStatus(abort);
      store.status.value = status;
      // Other clocks give the trace other bounds.
      if (known) store.setWindow(store.timeWindow.peek());
      if (!known && status.ready) {
        known = true;
        onBounds();
      }
      if (status.ready) return;
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
  }
  effect(() => {
    void store.sync.value;
    const controller = new AbortController();
    poll(controller.signal).catch(report);
    return () => controller.abort();
  });
}

/** Finds out that the files have changed even if nothing is asked. It gives up when the server has gone. */
export async function watchFiles(): Promise<void> {
  try {
    while (!changed.peek()) {
      await new Promise((resolve) => setTimeout(resolve, WATCH_MS));
      if (!document.hidden) await getStatus();
    }
  } catch {
    // The next thing that is asked will say so.
  }
}

/** Runs what gives the path. Either way its segments are in the table `path`. */
export async function getPath(
  { begin, end, host, thread, service }: store.PathQuery,
  rows: number | null,
  abort: AbortSignal,
): Promise<Report> {
  if (!service) return run("path", { begin, end, host, thread, rows }, abort);
  const reply = await run("why", { service, begin, end: begin, table: "paths", rows }, abort);
  const all = reply.tables.paths;
  // Several requests can start at one time.
  const segments = records(all);
  const { request } = segments.findLast((segment) => nanoseconds(segment.end) === end) ?? segments[0] ?? {};
  const path = all && { ...all, rows: all.rows.filter((_, i) => segments[i]?.request === request) };
  return { ...reply, tables: { path } };
}

function toPath({ tables, command }: Report): store.Path {
  const steps = records(tables.path).map((record): store.PathStep => {
    const host = String(record.host ?? "");
    const tid = typeof record.tid === "number" ? record.tid : null;
    return {
      begin: nanoseconds(record.start),
      end: nanoseconds(record.end),
      row: tid === null ? `n/${store.hostIndex(host)}` : store.threadRow(host, tid),
      host,
      tid,
      comm: String(record.comm ?? ""),
      state: String(record.state),
      detail: String(record.detail ?? ""),
    };
  });
  return { steps, command, truncated: tables.path?.truncated ?? false };
}

/** The rows of the thread asked for and of those that took longest, in the order that they come in. */
function mainRows({ steps }: store.Path, thread: string): string[] {
  const times = new Map<string, number>();
  for (const { row, tid, comm, begin, end } of steps) {
    const asked = String(tid) === thread || comm === thread;
    if (tid !== null) times.set(row, asked ? Infinity : (times.get(row) ?? 0) + Number(end - begin));
  }
  const longest = [...times].sort((a, b) => b[1] - a[1] || 0).slice(0, MOST_PINS);
  return [...times.keys()].filter((row) => longest.some(([id]) => id === row));
}

export function followPath(): void {
  let pinnedForPath: string[] = [];
  function show(path: store.Path | null, query: store.PathQuery | null) {
    const rows = path && query ? mainRows(path, query.thread) : [];
    const others = store.pinned.peek().filter((row) => !pinnedForPath.includes(row));
    batch(() => {
      store.path.value = path;
      pathLoading.value = false;
      if (!query?.keepPins) store.pinned.value = [...new Set([...rows, ...others])];
    });
    pinnedForPath = query?.keepPins ? rows : rows.filter((row) => !others.includes(row));
  }
  effect(() => {
    const query = store.pathQuery.value;
    void store.sync.value;
    if (!query) return show(null, null);
    const controller = new AbortController();
    pathLoading.value = true;
    getPath(query, MOST_STEPS, controller.signal)
      .then((reply) => show(toPath(reply), query))
      .catch((error: unknown) => {
        if (!isAbort(error)) show(null, query);
        report(error);
      });
    return () => controller.abort();
  });
}
