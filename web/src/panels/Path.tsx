// The critical path of the selected thread over the selected range.
import type { Span } from "../api";
import { formatDuration } from "../format";
import { getPath } from "../loading";
import {
  cursor,
  hostName,
  pathQuery,
  selectedRow,
  selection,
  showPath,
  timeText,
  timeWindow,
  zoomTo,
  type PathQuery,
} from "../store";
import { EXAMPLE_COLUMNS } from "./parts/cases";
import { Frame, lacking, Notice, Pane } from "./parts/Frame";
import { ReportTable, spanOf } from "./parts/ReportTable";
import { useRequest } from "./parts/useRequest";
import { piecesOf, Waterfall } from "./parts/Waterfall";

/** The selected thread over the selection, or else over what is on screen. */
function selectedQuery(): PathQuery | null {
  const [kind, host, thread] = selectedRow.value?.split("/") ?? [];
  const { begin, end } = selection.value ?? timeWindow.value;
  return kind === "t" && thread ? { begin, end, host: hostName(Number(host)), thread } : null;
}

const describe = ({ thread, host, begin, end, service }: PathQuery): string =>
  `${service ? `A request to ${service}` : `Thread ${thread}`}${host ? ` on ${host}` : ""}, for ${formatDuration(end - begin)} from ${timeText(begin)}`;

function showSegment(span: Span): void {
  zoomTo(span);
  cursor.value = span.begin;
}

export function Path() {
  const drawn = pathQuery.value;
  const selected = selectedQuery();
  const query = drawn ?? selected;
  const request = useRequest(
    query && lacking("path") === null ? (abort) => getPath(query, null, abort) : null,
    query,
  );
  const tables = request.data?.tables;
  const isDrawn = drawn !== null && selected !== null && describe(drawn) === describe(selected);
  const controls = query && [
    <span>{describe(query)}</span>,
    <span class="spacer" />,
    <button class="primary" disabled={!selected || isDrawn} onClick={() => selected && showPath(selected)}>
      Draw the selection's path
    </button>,
    <button onClick={() => zoomTo(query)}>Zoom to it</button>,
    <button disabled={!drawn} onClick={() => (pathQuery.value = null)}>
      Remove
    </button>,
  ];
  return (
    <Frame name="Path" needs="path" request={request} command={request.data?.command} controls={controls}>
      {!query && (
        <Notice title="No thread is selected">
          Select a thread and a range on the timeline, or a pair under Why, to see what it waited for.
        </Notice>
      )}
      {tables && [
        <Pane title="Where the time went" share={3}>
          {tables.summary ? (
            <ReportTable table={tables.summary} bar="time" />
          ) : (
            <Waterfall key={request.data?.command} pieces={piecesOf(tables.path)} />
          )}
        </Pane>,
        <Pane title="Segments" note="In order of time" share={4}>
          <ReportTable
            table={tables.path}
            hide={[
              "end",
              "tid",
              "request",
              "request_start",
              "rank",
              "words",
              "waiter_host",
              ...EXAMPLE_COLUMNS,
            ]}
            long="detail"
            onPick={(entry) => showSegment(spanOf(entry))}
            isCurrent={(entry) => spanOf(entry).begin === cursor.value}
          />
        </Pane>,
      ]}
    </Frame>
  );
}
