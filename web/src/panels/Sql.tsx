// Any other question, as a SELECT.
import { useLayoutEffect, useState } from "preact/hooks";
import { get, nanoseconds, type Report } from "../api";
import { goTo } from "../store";
import { threadOf, visit } from "./parts/actions";
import { setting } from "./parts/controls";
import { Frame, Notice, Pane } from "./parts/Frame";
import { ReportTable, spanOf, type Entry } from "./parts/ReportTable";
import { useRequest } from "./parts/useRequest";

const EXAMPLE = "select name, count(*) as count from events group by name order by count desc";

const isTime = (cell: unknown) => /^\d+$/.test(String(cell));

/** A row that has a `start` and an `end`, or a `time`, leads there. */
function showRow(entry: Entry): void {
  if (isTime(entry.start) && isTime(entry.end)) visit(spanOf(entry), threadOf(entry.host, entry.tid));
  else if (isTime(entry.time)) goTo(nanoseconds(entry.time));
}

export function Sql() {
  const [query, setQuery] = setting("sql");
  const [draft, setDraft] = useState(query || EXAMPLE);
  useLayoutEffect(() => setDraft(query || EXAMPLE), [query]);
  const load = (abort: AbortSignal) =>
    get<Pick<Report, "tables" | "command"> & Partial<Report>>("sql", { query }, abort);
  const request = useRequest(query ? load : null, query);
  const onKeyDown = (event: KeyboardEvent) => {
    event.stopPropagation();
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    setQuery(draft.trim());
  };
  const controls = [
    <textarea
      class="p-sql"
      aria-label="Query"
      rows={2}
      spellcheck={false}
      value={draft}
      onInput={(event) => setDraft(event.currentTarget.value)}
      onKeyDown={onKeyDown}
    />,
    request.loading ? (
      <button onClick={() => setQuery("")}>Stop</button>
    ) : (
      <button onClick={() => setQuery(draft.trim())}>Run</button>
    ),
  ];
  const table = request.data?.tables.result;
  const leads = table?.columns.some(({ name }) => name === "time" || name === "start");
  return (
    <Frame name="SQL" request={request} command={request.data?.command} controls={controls}>
      {query ? (
        <Pane>
          <ReportTable whole key={query} table={table} onPick={leads ? showRow : undefined} />
        </Pane>
      ) : (
        <Notice title="Enter runs the query, and Shift+Enter starts a new line">
          The tables are events, states, edges, one for each event name, and one for each analysis. A row with
          a time, or a start and an end, leads to the timeline.
        </Notice>
      )}
    </Frame>
  );
}
