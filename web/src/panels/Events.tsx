// Every event that passes the filter. The table and the timeline follow each other.
import { batch } from "@preact/signals";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { asApiError, getMatches, isAbort, type TraceEvent } from "../api";
import { formatCount } from "../format";
import {
  bounds,
  cursor,
  filter,
  goTo,
  pin,
  ready,
  selectedRow,
  sync,
  threadRow,
  timed,
  timeWindow,
} from "../store";
import { hits } from "../timeline/matches";
import { plotWidth, scrollToLine } from "../timeline/rows";
import { Field, setting } from "./parts/controls";
import { EventList } from "./parts/eventList";
import { EventRows } from "./parts/EventRows";
import { eventsMatching, expression, findNext } from "./parts/eventSearch";
import { Frame, Notice, Pane } from "./parts/Frame";
import { onKeys } from "./parts/keys";
import { useRequest } from "./parts/useRequest";

function currentOf(list: EventList): TraceEvent | undefined {
  const { rows, current } = list.stretch.peek();
  return rows[current];
}

function showOnTimeline(event: TraceEvent | undefined): void {
  if (!event) return;
  batch(() => {
    goTo(event.time);
    if (event.tid) selectedRow.value = threadRow(event.host, event.tid);
  });
  scrollToLine(selectedRow.peek() ?? "");
}

/** Goes to the cursor when that moves, and to the window when that leaves the rows on screen behind. */
function useTimeline(list: EventList): void {
  const at = cursor.value;
  const { begin, end } = timeWindow.value;
  const seen = useRef<{ list?: EventList; at?: bigint | null }>({});
  useEffect(() => {
    const { rows, top } = list.stretch.peek();
    const inView = (time: bigint) => time >= begin && time <= end;
    const moved = seen.current.list !== list || seen.current.at !== at;
    seen.current = { list, at };
    if (at !== null && moved && inView(at)) {
      if (currentOf(list)?.time !== at) void list.seek(at, () => 0);
    } else if (!rows.slice(top, top + list.height).some(({ time }) => inView(time))) {
      void list.seek(begin);
    }
  }, [list, at, begin, end]);
  useEffect(() => () => list.cancel(), [list]);
}

/** Counts what a search finds, and marks it on the overview. */
function useHits(search: string): string {
  const query = {
    ...bounds.value,
    filter: expression(search, filter.value),
    pixels: Math.round(plotWidth.value) || 1,
  };
  const { data, loading } = useRequest(search ? (abort) => getMatches(query, abort) : null, query);
  useEffect(() => {
    hits.value = data?.runs ?? [];
    return () => void (hits.value = []);
  }, [data]);
  return data && !loading ? `${formatCount(data.count)} ${data.count === 1 ? "hit" : "hits"}` : "";
}

function Search({ list }: { list: EventList }) {
  const [text, setText] = setting("search");
  const [outcome, setOutcome] = useState("");
  const [sought, setSought] = useState(text.trim());
  const count = useHits(text.trim() && sought);
  const running = useRef<AbortController>(null);
  useEffect(() => () => running.current?.abort(), [list]);
  const step = (backward: boolean) => async () => {
    if (!text.trim()) return;
    running.current?.abort();
    running.current = new AbortController();
    setSought(text.trim());
    setOutcome("Searching…");
    try {
      const found = await findNext(list, text.trim(), filter.peek(), backward, running.current.signal);
      setOutcome(found ? "" : `No ${backward ? "earlier" : "later"} match`);
      if (found) showOnTimeline(currentOf(list));
    } catch (error) {
      setOutcome(isAbort(error) ? "" : asApiError(error).message);
    }
  };
  return (
    <>
      <label class="p-field">
        Search
        <input
          id="event-search"
          value={text}
          placeholder="A name, or an expression"
          spellcheck={false}
          onInput={(event) => setText(event.currentTarget.value)}
          onKeyDown={onKeys({ Enter: step(false), "Shift+Enter": step(true) })}
        />
      </label>
      <div class="p-choice">
        <button aria-label="Previous match" title="Shift+Enter" onClick={step(true)}>
          ↑
        </button>
        <button aria-label="Next match" title="Enter" onClick={step(false)}>
          ↓
        </button>
      </div>
      <span role="status" class="muted p-hits">
        {count}
      </span>
      <span role="status" class="p-outcome">
        {outcome}
      </span>
    </>
  );
}

function printCommand(list: EventList): string | undefined {
  const { rows, top } = list.stretch.value;
  const first = rows[top];
  const command = list.summary.value?.command;
  const begin = first && timed.value ? ` --begin ${first.time}ns` : "";
  return command && `${command}${begin} --limit ${list.height}`;
}

function describeTotal(list: EventList): string {
  const { estimated_total: total = 0, exact = false } = list.summary.value ?? {};
  const [one, many] = filter.value ? ["match", "matches"] : ["event", "events"];
  if (exact) return `${formatCount(total)} ${total === 1 ? one : many}`;
  return total ? `About ${formatCount(Number(total.toPrecision(3)))} ${many}` : "";
}

export function Events() {
  // Events get their threads from the index, so the list starts afresh once that is there.
  const list = useMemo(
    () => new EventList(eventsMatching(filter.value)),
    [filter.value, sync.value, ready.value],
  );
  useTimeline(list);
  const error = list.error.value ? asApiError(list.error.value) : null;
  const loading = list.loading.value;
  const current = list.stretch.value.rows[list.stretch.value.current];
  const controls = [
    <Field
      label="Filter"
      size="wide"
      placeholder={'e.g. $name == "sched_*" && $cpu == 0'}
      value={filter.value}
      invalid={error !== null}
      onChange={(text) => (filter.value = text)}
    />,
    <Search list={list} />,
    <span class="spacer" />,
    current?.tid ? (
      <button onClick={() => pin(threadRow(current.host, current.tid ?? 0))}>Pin its thread</button>
    ) : null,
    <span class="muted p-total">{describeTotal(list)}</span>,
  ];
  return (
    <Frame name="Events" request={{ loading, error }} command={printCommand(list)} controls={controls}>
      {loading || list.stretch.value.rows.length ? (
        <Pane>
          <EventRows list={list} onChosen={() => showOnTimeline(currentOf(list))} />
          {current?.fields && (
            <p class="p-whole mono" aria-live="polite">
              {current.fields}
            </p>
          )}
        </Pane>
      ) : (
        <Notice title={filter.value ? "No event passes the filter" : "The trace has no events"} />
      )}
    </Frame>
  );
}
