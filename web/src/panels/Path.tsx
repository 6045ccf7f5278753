// The critical path of the selected thread over the selected range.
import type { Span } from "../api";
import { formatDuration } from "../format";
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
import { Frame, lacking, Notice, Pane } from "./parts/Frame";
import { ReportTable, spanOf } from "./parts/ReportTable";
import { useReport } from "./parts/useRequest";

/** The selected thread over the selection, or else over what is on screen. */
function selectedQuery(): PathQuery | null {
  const [kind, host, thread] = selectedRow.value?.split("/") ?? [];
  const { begin, end } = selection.value ?? timeWindow.value;
  return kind === "t" && thread ? { begin, end, host: hostName(Number(host)), thread } : null;
}

const describe = ({ thread, host, begin, end }: PathQuery): string =>
  `Thread ${thread}${host ? ` on ${host}` : ""}, for ${formatDuration(end - begin)} from ${timeText(begin)}`;

function showSegment(span: Span): void {
  zoomTo(span);
  cursor.value = span.begin;
}

export function Path() {
  const drawn = pathQuery.value;
  const selected = selectedQuery();
  const query = drawn ?? selected;
  const options = query && { host: query.host, thread: query.thread, begin: query.begin, end: query.end };
  const request = useReport("path", lacking("path") === null ? options : null);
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
          <ReportTable table={tables.summary} bar="time" />
        </Pane>,
        <Pane title="Segments" note="In order of time" share={4}>
          <ReportTable
            table={tables.path}
            hide={["end", "tid"]}
            long="detail"
            onPick={(entry) => showSegment(spanOf(entry))}
            isCurrent={(entry) => spanOf(entry).begin === cursor.value}
          />
        </Pane>,
      ]}
    </Frame>
  );
}
