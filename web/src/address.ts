// Keeps the whole view in the address's fragment, so that it can be reloaded, sent on, and gone back to.
import { batch, effect, type Signal } from "@preact/signals";
import type { Span } from "./api";
import { parseDuration, TIME_STYLES } from "./format";
import * as store from "./store";

const SETTLE_MS = 250;
const SETTING = "p.";
const PAIRING = "pair.";

/** A signal's place in the fragment. A value that is missing or makes no sense reads as the default. */
interface Field {
  read(params: URLSearchParams): void;
  write(params: URLSearchParams): void;
}

function field<T>(
  name: string,
  target: Signal<T>,
  parse: (text: string) => T | undefined,
  print: (value: T) => string = String,
): Field {
  const initial = target.peek();
  return {
    read(params) {
      const text = params.get(name);
      const value = text === null ? initial : (parse(text) ?? initial);
      if (print(value) !== print(target.peek())) target.value = value;
    },
    write(params) {
      if (print(target.value) !== print(initial)) params.set(name, print(target.value));
    },
  };
}

function prefixed(prefix: string, target: Signal<Readonly<Record<string, string>>>): Field {
  return {
    read(params) {
      const entries = [...params].filter(([name]) => name.startsWith(prefix));
      const value = Object.fromEntries(entries.map(([name, text]) => [name.slice(prefix.length), text]));
      if (JSON.stringify(value) !== JSON.stringify(target.peek())) target.value = value;
    },
    write: (params) =>
      Object.entries(target.value).forEach(([name, text]) => params.set(prefix + name, text)),
  };
}

/** Whole nanoseconds, or a time as the command line prints it. */
function parseInstant(text: string): bigint | undefined {
  return /^-?\d{1,19}(ns)?$/.test(text) ? BigInt(text.replace("ns", "")) : (parseDuration(text) ?? undefined);
}

function parseSpan(text: string): Span | undefined {
  const [begin, end] = text.split(",").map(parseInstant);
  return begin !== undefined && end !== undefined && begin <= end ? { begin, end } : undefined;
}

/** "TIME", or "TIME NAME". */
function parseMarker(text: string): store.Marker[] {
  const [word = "", ...name] = text.split(" ");
  const time = parseInstant(word);
  return time === undefined ? [] : [{ time, name: name.join(" ") }];
}

const printSpan = (span: Span | null) => (span ? `${span.begin},${span.end}` : "");
const same = (text: string) => text;
const words = (text: string) => text.split(",").filter(Boolean);
// A list's own commas travel as tabs.
const texts = (text: string) => words(text).map((word) => word.replaceAll("\t", ","));
const printTexts = (list: readonly string[]) => list.map((text) => text.replaceAll(",", "\t")).join();
const flag = (name: string, target: Signal<boolean>) =>
  field(
    name,
    target,
    (text) => text !== "0",
    (on) => (on ? "1" : "0"),
  );
const oneOf =
  <T extends string>(choices: readonly T[]) =>
  (text: string) =>
    choices.find((choice) => choice === text);

const fields: Field[] = [
  field("view", store.view, oneOf(store.VIEWS)),
  field("select", store.selection, parseSpan, printSpan),
  field("range", store.range, parseSpan, printSpan),
  field("row", store.selectedRow, same),
  field("cursor", store.cursor, parseInstant),
  field(
    "marks",
    store.markers,
    (text) => texts(text).flatMap(parseMarker),
    (markers) => printTexts(markers.map(({ time, name }) => `${time} ${name}`.trim())),
  ),
  field("times", store.timeStyle, oneOf(TIME_STYLES)),
  field("pin", store.pinned, (text) => [...new Set(words(text))]),
  field("closed", store.collapsed, texts, printTexts),
  field(
    "layers",
    store.layers,
    (text) => store.LAYERS.filter((layer) => words(text).includes(layer)),
    (shown) => store.LAYERS.filter((layer) => shown.includes(layer)).join(),
  ),
  field("scroll", store.scrollTop, (text) => (/^\d{1,8}$/.test(text) ? Number(text) : undefined)),
  field("find", store.rowSearch, same),
  flag("busiest", store.sortByActivity),
  flag("hide-empty", store.hideEmpty),
  field("filter", store.filter, same),
  flag("hide-unmatched", store.hideUnmatched),
  flag("sync", store.sync),
  field("theme", store.theme, oneOf(store.THEMES)),
  field("panel", store.activePanel, same),
  flag("drawer", store.drawerOpen),
  prefixed(PAIRING, store.pairing),
  prefixed(SETTING, store.settings),
];

/** What does not hang on the trace's bounds, and so can be read before they are known. */
export function readSettings(fragment: string): void {
  const params = new URLSearchParams(fragment);
  batch(() => fields.forEach((field) => field.read(params)));
}

function readPlace(fragment: string): void {
  const params = new URLSearchParams(fragment);
  const shown = parseSpan(`${params.get("begin")},${params.get("end")}`);
  const followed = parseSpan(params.get("path") ?? "");
  const thread = params.get("thread");
  batch(() => {
    store.selectedSlice.value = null;
    // A link from the command line gives one span for both the window and the path.
    if (!shown) store.zoom.value = null;
    else if (thread && !followed) store.zoomTo(shown);
    else store.setWindow(shown);
    const span = followed ?? shown ?? store.bounds.peek();
    store.pathQuery.value = thread
      ? {
          ...span,
          thread,
          host: params.get("host"),
          service: params.get("service") ?? undefined,
          keepPins: !!followed && params.has("pin"),
        }
      : null;
  });
}

export function readFragment(fragment: string): void {
  batch(() => {
    readSettings(fragment);
    readPlace(fragment);
  });
}

export function writeFragment(): string {
  const params = new URLSearchParams();
  const shown = store.zoom.value;
  const query = store.pathQuery.value;
  if (shown) params.set("begin", String(shown.begin));
  if (shown) params.set("end", String(shown.end));
  if (query?.host) params.set("host", query.host);
  if (query) params.set("thread", query.thread);
  if (query?.service) params.set("service", query.service);
  if (query) params.set("path", printSpan(query));
  fields.forEach((field) => field.write(params));
  return params.toString().replaceAll("%2F", "/").replaceAll("%2C", ",");
}

/** Call once the trace's bounds are known. Each window or view that is dwelt on becomes a step in the history. */
export function followAddress(): void {
  const place = () => `${printSpan(store.zoom.peek())} ${store.view.peek()}`;
  let recorded = "";
  let timer = 0;
  // What was chosen during indexing is kept: the settings, and the window unless the address has one.
  const early = store.zoom.peek();
  readPlace(location.hash.slice(1));
  recorded = place();

  if (early && !store.zoom.peek()) store.setWindow(early);
  addEventListener("popstate", () => {
    readFragment(location.hash.slice(1));
    recorded = place();
  });
  effect(() => {
    const fragment = writeFragment();
    clearTimeout(timer);
    timer = window.setTimeout(() => {
      const url = location.pathname + location.search + (fragment && `#${fragment}`);
      if (place() === recorded) history.replaceState(null, "", url);
      else history.pushState(null, "", url);
      recorded = place();
    }, SETTLE_MS);
  });
}
