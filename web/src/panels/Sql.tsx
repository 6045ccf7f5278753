// Any other question, as a SELECT.
import { useLayoutEffect, useState } from "preact/hooks";
import { get, type Report } from "../api";
import { status } from "../store";
import { setting } from "./parts/controls";
import { Frame, Notice, Pane } from "./parts/Frame";
import { ReportTable } from "./parts/ReportTable";
import { useRequest } from "./parts/useRequest";

const EXAMPLE = "select name, count(*) as count from events group by name order by count desc";

const shellWord = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

export function Sql() {
  const [query, setQuery] = setting("sql");
  const [draft, setDraft] = useState(query || EXAMPLE);
  useLayoutEffect(() => setDraft(query || EXAMPLE), [query]);
  const load = (abort: AbortSignal) => get<Pick<Report, "tables">>("sql", { query }, abort);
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
  const command = query ? `sextant sql -q ${shellWord(query)} ${status.value?.traces ?? ""}` : undefined;
  return (
    <Frame name="SQL" request={request} command={command} controls={controls}>
      {query ? (
        <Pane>
          <ReportTable whole key={query} table={request.data?.tables["result"]} />
        </Pane>
      ) : (
        <Notice title="Enter runs the query, and Shift-Enter starts a new line">
          The tables are events, states, edges, one for each event name, and one for each analysis.
        </Notice>
      )}
    </Frame>
  );
}
