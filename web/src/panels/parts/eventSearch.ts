// Finds the next or previous event that matches a search, among those that pass the filter.
import { getEvents, type TraceEvent } from "../../api";
import { readSome, type EventList, type EventSource } from "./eventList";

export const eventsMatching =
  (filter: string): EventSource =>
  (query, abort) =>
    getEvents({ ...query, filter }, abort);

/** A bare word is looked for in the names of events and threads. Anything else is an expression. */
export function expression(search: string, filter: string): string {
  const test = /^[\w:./ -]+$/.test(search) ? `$name == "*${search}*" || $comm == "*${search}*"` : search;
  return filter ? `(${test}) && (${filter})` : test;
}

const alike = (a: TraceEvent, b: TraceEvent): boolean =>
  a.time === b.time && a.host === b.host && a.cpu === b.cpu && a.name === b.name && a.fields === b.fields;

/** Makes the hit current, and says whether there was one. */
export async function findNext(
  list: EventList,
  search: string,
  filter: string,
  backward: boolean,
  abort: AbortSignal,
) {
  const source = eventsMatching(expression(search, filter));
  const { rows, top, current } = list.stretch.peek();
  const index = current < 0 ? top : current;
  const from = rows[index];
  if (!from) return false;

  // Time cannot tell apart the events of the current instant, so they are tried first.
  const ahead = backward ? rows.slice(0, index).reverse() : rows.slice(current < 0 ? index : index + 1);
  const tied = ahead.filter(({ time }) => time === from.time);
  if (tied.length) {
    const hits = (await source({ at: from.time, count: Math.min(rows.length, 500) }, abort)).rows;
    const hit = tied.find((row) => hits.some((other) => alike(row, other)));
    if (hit) {
      await list.choose(list.stretch.peek().rows.indexOf(hit));
      return true;
    }
  }
  const [hit] = (
    await readSome(source, { at: backward ? from.time : from.time + 1n, count: 1, backward }, abort)
  ).rows;
  if (hit)
    await list.seek(hit.time, (page) =>
      page[backward ? "findLastIndex" : "findIndex"]((row) => alike(row, hit)),
    );
  return hit !== undefined;
}
