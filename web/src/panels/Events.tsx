// Every event that passes the filter. The table and the timeline follow each other.
import { batch } from "@preact/signals";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { asApiError, isAbort, type TraceEvent } from "../api";
import { formatCount, shellQuote } from "../format";
import { cursor, filter, goTo, selectedRow, status, sync, threadRow, timeWindow } from "../store";
import { Field, setting } from "./parts/controls";
import { EventList } from "./parts/eventList";
import { EventRows } from "./parts/EventRows";
import { eventsMatching, findNext } from "./parts/eventSearch";
import { Frame, Notice, Pane } from "./parts/Frame";
import { onKeys } from "./parts/keys";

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

function Search({ list }: { list: EventList }) {
  const [text, setText] = setting("search");
  const [outcome, setOutcome] = useState("");
  const running = useRef<AbortController>(null);
  useEffect(() => () => running.current?.abort(), [list]);
  const step = (backward: boolean) => async () => {
    if (!text.trim()) return;
    running.current?.abort();
    running.current = new AbortController();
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
      <span role="status" class="p-outcome">
        {outcome}
      </span>
    </>
  );
}

function printCommand(list: EventList): string | undefined {
  const { rows, top } = list.stretch.value;
  const first = rows[top];
  const clock = sync.value && (status.value?.hosts.length ?? 0) > 1 ? " --sync" : "";
  const only = filter.value ? ` --filter ${shellQuote(filter.value)}` : "";
  return (
    first &&
    `sextant print${clock}${only} --begin ${first.time}ns --limit ${list.height} ${status.value?.traces ?? ""}`
  );
}

export function Events() {
  const list = useMemo(() => new EventList(eventsMatching(filter.value)), [filter.value, sync.value]);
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
    list.total.value > 0 && (
      <span class="muted">
        About {formatCount(Number(list.total.value.toPrecision(3)))} {filter.value ? "matches" : "events"}
      </span>
    ),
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
