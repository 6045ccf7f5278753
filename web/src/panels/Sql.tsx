// Any other question, as a SELECT.
import { useLayoutEffect, useState } from "preact/hooks";
import { get, records, type Report } from "../api";
import { goTo } from "../store";
import { drawQuery, placeOf } from "../timeline/queryRow";
import { threadOf, visit } from "./parts/actions";
import { setting } from "./parts/controls";
import { Frame, Notice, Pane } from "./parts/Frame";
import { ReportTable, type Entry } from "./parts/ReportTable";
import { useRequest } from "./parts/useRequest";

const EXAMPLE = "select name, count(*) as count from events group by name order by count desc";

function showRow(entry: Entry): void {
  const span = placeOf(entry);
  if (span && span.end - span.begin > 1n) visit(span, threadOf(entry.host, entry.tid));
  else if (span) goTo(span.begin);
}

export function Sql() {
  const [query, setQuery] = setting("sql");
  const [draft, setDraft] = useState(query || EXAMPLE);
  useLayoutEffect(() => setDraft(query || EXAMPLE), [query]);
  const load = (abort: AbortSignal) => get<Report>("sql", { query }, abort);
  const request = useRequest(query ? load : null, query);
  const onKeyDown = (event: KeyboardEvent) => {
    event.stopPropagation();
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    setQuery(draft.trim());
  };
  const table = request.data?.tables.result;
  const leads = records(table).some(placeOf);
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
    <button
      disabled={!leads || request.loading}
      title="Pin the result to the timeline as a row"
      onClick={() => drawQuery(query)}
    >
      Draw
    </button>,
  ];
  return (
    <Frame name="SQL" request={request} command={request.data?.command} controls={controls}>
      {query ? (
        <Pane>
          <ReportTable whole key={query} table={table} onPick={leads ? showRow : undefined} />
        </Pane>
      ) : (
        <Notice title="Enter runs the query, and Shift+Enter starts a new line">
          The tables are events, states, edges, one for each event name, and one for each analysis. A result
          with a time, or a start and an end, can be drawn.
        </Notice>
      )}
    </Frame>
  );
}
