// Typed calls to the server's routes (docs/http.md). Times travel as decimal strings and are bigint from here on.
import { signal } from "@preact/signals";

/** Whether hosts are put on one clock. Every call follows it. */
export const sync = signal(true);

/** The traces' files are no longer those that the server opened. */
export const changed = signal(false);

/** A stretch of time, in nanoseconds. */
export interface Span {
  begin: bigint;
  end: bigint;
}

type Scalar = string | number | bigint | boolean;
/** An array repeats its parameter; null and undefined leave it out. */
export type Params = Record<string, Scalar | readonly Scalar[] | null | undefined>;

export class ApiError extends Error {
  constructor(
    message: string,
    readonly hint: string | null = null,
    readonly status = 0,
  ) {
    super(message);
  }
}

export const isAbort = (error: unknown): boolean =>
  error instanceof DOMException && error.name === "AbortError";
export const asApiError = (error: unknown): ApiError =>
  error instanceof ApiError ? error : new ApiError(error instanceof Error ? error.message : String(error));

const BUSY_RETRY_MS = 250;
const GATE_MS = 30;
const NEED_NO_INDEX = ["status", "cancel", "density", "events"];

/** The values of `sync` whose index the status has reported ready. */
const indexed = new Set<boolean>();

const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

function address(route: string, params: Params): string {
  const pairs = Object.entries({ ...params, sync: sync.peek() ? null : 0 }).flatMap(([name, value]) =>
    [value ?? []]
      .flat()
      .map((item) => `${name}=${encodeURIComponent(String(typeof item === "boolean" ? +item : item))}`),
  );
  return `api/${route}?${pairs.join("&")}`;
}

/** Asks again for as long as the server is busy indexing. */
async function request(
  route: string,
  params: Params,
  abort?: AbortSignal,
  method = "GET",
): Promise<Response> {
  // Waiting here spares the server, and the console, requests that can only be turned away.
  while (!NEED_NO_INDEX.includes(route) && !indexed.has(sync.peek())) {
    await pause(GATE_MS);
    abort?.throwIfAborted();
  }
  const url = address(route, params);
  const headers = { "X-Sextant-Token": new URLSearchParams(location.search).get("token") ?? "" };
  for (;;) {
    const response = await fetch(url, { method, headers, signal: abort ?? null }).catch((error: unknown) => {
      throw isAbort(error)
        ? error
        : new ApiError("The server does not answer.", "Is `sextant view` still running?");
    });
    if (response.ok) return response;
    const body = (await response.json().catch(() => ({}))) as {
      error?: string;
      hint?: string;
      busy?: boolean;
      changed?: boolean;
    };
    if (body.changed) changed.value = true;
    abort?.throwIfAborted();
    if (!body.busy) throw new ApiError(body.error ?? response.statusText, body.hint ?? null, response.status);
    await pause(BUSY_RETRY_MS);
  }
}

/** A type as it travels. */
type Wire<T> = T extends bigint ? string : T extends object ? { [K in keyof T]: Wire<T[K]> } : T;

export async function get<T>(route: string, params: Params, abort?: AbortSignal): Promise<T> {
  const body = (await (await request(route, params, abort)).json()) as T;
  abort?.throwIfAborted();
  return body;
}

const optional = (text: string | null | undefined): bigint | null => (text ? BigInt(text) : null);

export interface Status extends Span {
  ready: boolean;
  phase: string;
  done: number;
  total: number;
  /** Its events have times. */
  timed: boolean;
  unix_epoch: boolean;
  /** The TRACE arguments, quoted for a shell. */
  traces: string;
  synchronized: boolean;
  hosts: { name: string; kernel: boolean; error: bigint | null }[];
  analyses: { name: string; available: boolean; missing: string | null }[];
  warnings: string[];
  losses: (Span & { host: number; cpu: number | null })[];
  changed: boolean;
  /** The server was told to correct no clock. */
  no_sync: boolean;
}

export async function getStatus(abort?: AbortSignal): Promise<Status> {
  const corrected = sync.peek();
  const reply = await get<Wire<Status>>("status", {}, abort);
  if (reply.changed) changed.value = true;
  if (reply.ready) indexed.add(corrected);
  const span = (wire: Wire<Span>) => ({ begin: optional(wire.begin) ?? 0n, end: optional(wire.end) ?? 0n });
  return {
    ...reply,
    ...span(reply),
    hosts: reply.hosts.map((host) => ({ ...host, error: optional(host.error) })),
    losses: reply.losses.map((loss) => ({ ...loss, ...span(loss) })),
  };
}

export const cancelIndexing = (): Promise<unknown> => request("cancel", {}, undefined, "POST");

export type ColumnType = "text" | "id" | "count" | "bytes" | "real" | "bool" | "time" | "duration" | "any";
/** Times and durations are strings: see `nanoseconds`. */
export type Cell = string | number | boolean | null | Cell[] | { [name: string]: Cell };

export interface Table {
  title: string;
  columns: { name: string; type: ColumnType }[];
  rows: Cell[][];
  truncated: boolean;
}

export interface Report {
  tables: Record<string, Table | undefined>;
  prose: string[];
  /** What makes the answer doubtful. */
  warnings: string[];
  command: string;
}

/** Runs an analysis. A bigint option is a time or a duration. */
export function run(analysis: string, options: Params, abort?: AbortSignal): Promise<Report> {
  const entries = Object.entries(options).map(([name, value]) => [
    name,
    typeof value === "bigint" ? `${value}ns` : value,
  ]);
  return get(`run/${analysis}`, Object.fromEntries(entries) as Params, abort);
}

/** A table's rows, with cells by column name. */
export function records(table: Table | undefined): Record<string, Cell | undefined>[] {
  return (
    table?.rows.map((row) => Object.fromEntries(table.columns.map(({ name }, i) => [name, row[i]]))) ?? []
  );
}

export const nanoseconds = (cell: Cell | undefined): bigint =>
  typeof cell === "string" || typeof cell === "number" ? BigInt(cell) : 0n;

export async function getDensity(span: Span, buckets: number, abort?: AbortSignal): Promise<number[]> {
  return (await get<{ values: number[] }>("density", { begin: span.begin, end: span.end, buckets }, abort))
    .values;
}

export interface TraceEvent {
  /** 0 in a trace without a clock. */
  time: bigint;
  /** An index in the status's hosts. */
  host: number;
  cpu: number | null;
  name: string;
  tid: number | null;
  comm: string | null;
  fields: string;
  gap: bigint | null;
}

export interface EventPage {
  rows: TraceEvent[];
  more: boolean;
  estimated_total: number;
  /** The total is a count, and no estimate. */
  exact: boolean;
  /** The `print` that lists all the matches. */
  command: string;
  scanned_to: bigint | null;
}

export async function getEvents(
  query: { at: bigint; skip?: number; count: number; filter?: string; backward?: boolean },
  abort?: AbortSignal,
): Promise<EventPage> {
  const params = { ...query, filter: query.filter || null, backward: query.backward || null };
  const reply = await get<Wire<EventPage>>("events", params, abort);
  const rows = reply.rows.map((row) => ({ ...row, time: optional(row.time) ?? 0n, gap: optional(row.gap) }));
  return { ...reply, rows, scanned_to: optional(reply.scanned_to) };
}

export interface Matches {
  count: number;
  /** Runs of matches that are less than a pixel apart, each from its first to its last. */
  runs: Span[];
  rows: Map<string, Span[]>;
  /** Every row that has a match, asked for or not. */
  matched: Set<string>;
}

export async function getMatches(
  query: Span & { filter: string; pixels: number; rows?: string },
  abort?: AbortSignal,
): Promise<Matches> {
  type Runs = [string, string][];
  type Reply = { count: number; runs: Runs; rows: Record<string, Runs>; matched: string[] };
  const reply = await get<Reply>("matches", { ...query }, abort);
  const spans = (runs: Runs) => runs.map(([begin, end]) => ({ begin: BigInt(begin), end: BigInt(end) }));
  return {
    count: reply.count,
    runs: spans(reply.runs),
    rows: new Map(Object.entries(reply.rows).map(([id, runs]) => [id, spans(runs)])),
    matched: new Set(reply.matched),
  };
}

/** The options that pair events: from, to, key and to-key. */
export type Pairing = Readonly<Record<string, string>>;

/** The ways to complete a pairing, of which `latency` and `why` take the first. */
export const getPairs = async (partial: Pairing, abort?: AbortSignal): Promise<Pairing[]> =>
  (await get<{ pairs: Pairing[] }>("pairs", partial, abort)).pairs;

export type RowSet = "threads" | "resources" | "state";

export interface Row {
  id: string;
  /** An index in the status's hosts. */
  host: number;
  group: string;
  label: string;
  kind: "thread" | "cpu" | "irq" | "disk" | "network" | "attribute" | "curve" | "event" | "query";
  tid: number | null;
  /** It shows events, since the trace has no states for it. */
  instants?: boolean;
  activity: number;
}

export interface RowList {
  rows: Row[];
  /** Threads that have no row in it. */
  omitted?: number;
}

export const getRows = (view: RowSet, params: Params = {}, abort?: AbortSignal): Promise<RowList> =>
  get<RowList>("rows", { view, ...params }, abort);

export interface Slice extends Span {
  state: string;
  label: string | null;
  /** It stands for several that are too short to tell apart. */
  merged: boolean;
  /** Merged, and the row was idle or empty for most of it. */
  sparse?: boolean;
}

export interface Track {
  slices: Slice[];
  /** The least and the greatest value in each pixel. */
  curve: ([number, number] | null)[];
}

export async function getSlices(
  span: Span,
  pixels: number,
  rows: string[],
  params: Params = {},
  abort?: AbortSignal,
) {
  type Reply = Record<
    string,
    { slices?: [string, string, string, string | null, boolean, boolean][]; curve?: Track["curve"] }
  >;
  const query = { begin: span.begin, end: span.end, pixels, rows: rows.join(","), ...params };
  const reply = await get<{ rows: Reply }>("slices", query, abort);
  const tracks = new Map<string, Track>();
  for (const [id, row] of Object.entries(reply.rows)) {
    const slices = (row.slices ?? []).map(([begin, end, state, label, merged, sparse]) => {
      return { begin: BigInt(begin), end: BigInt(end), state, label, merged, sparse };
    });
    tracks.set(id, { slices, curve: row.curve ?? [] });
  }
  return tracks;
}

export type ArrowLayer = "wakeups" | "packets" | "messages";

export interface Arrow {
  start: bigint;
  end: bigint;
  from_row: string;
  to_row: string;
  from_host: number;
  to_host: number;
  label: string | null;
  /** How far the two hosts' clocks may be apart. */
  error: bigint | null;
}

export async function getArrows(
  layer: ArrowLayer,
  span: Span,
  pixels: number,
  params: Params,
  abort?: AbortSignal,
) {
  const query = { layer, begin: span.begin, end: span.end, pixels, ...params };
  const reply = await get<{ arrows: Wire<Arrow>[]; truncated: boolean }>("arrows", query, abort);
  const arrows = reply.arrows.map((arrow): Arrow => ({
    ...arrow,
    start: BigInt(arrow.start),
    end: BigInt(arrow.end),
    error: optional(arrow.error),
  }));
  return { arrows, truncated: reply.truncated };
}

export interface Frame extends Span {
  depth: number;
  name: string;
  merged: boolean;
}

export async function getFlames(
  query: Span & { host?: number; tid?: number; pixels: number },
  abort?: AbortSignal,
) {
  type Reply = {
    threads: { host: number; tid: number }[];
    frames: [number, string, string, string, boolean][];
  };
  const reply = await get<Reply>("flames", { ...query }, abort);
  const frames = reply.frames.map(([depth, begin, end, name, merged]): Frame => ({
    depth,
    begin: BigInt(begin),
    end: BigInt(end),
    name,
    merged,
  }));
  return { threads: reply.threads, frames };
}

export const getClockPlots = async (abort?: AbortSignal): Promise<string[]> =>
  (await get<{ plots: string[] }>("clocks", {}, abort)).plots;

/** An SVG image. */
export const getClockPlot = async (plot: string, abort?: AbortSignal): Promise<Blob> =>
  (await request("clocks", { plot }, abort)).blob();
