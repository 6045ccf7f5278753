// The value of every attribute at the cursor.
import { useMemo } from "preact/hooks";
import { cursor, select, timeText, timeWindow, zoomTo } from "../store";
import { Field, setting } from "./parts/controls";
import { Frame, lacking, Pane } from "./parts/Frame";
import { ReportTable, spanOf, useEntries, type Entry } from "./parts/ReportTable";
import { useReport } from "./parts/useRequest";

/** Shows the stretch for which a value holds. */
function showInterval(entry: Entry): void {
  if (entry.start === null || entry.end === null) return;
  zoomTo(spanOf(entry));
  select(spanOf(entry));
}

export function State() {
  const [attr, setAttr] = setting("attr");
  const at = cursor.value ?? (timeWindow.value.begin + timeWindow.value.end) / 2n;
  const request = useReport("state", lacking("state") === null ? { at, attr: attr || null } : null);
  const table = request.data?.tables.state;
  const all = useEntries(table);
  const entries = useMemo(() => all.map((entry) => ({ ...entry, value: entry.value ?? "(unknown)" })), [all]);
  const controls = [
    <Field label="Attributes" size="wide" placeholder="e.g. cpus/*/thread" value={attr} onChange={setAttr} />,
    <span class="spacer" />,
    <span class="muted">
      At {timeText(at)},{" "}
      {cursor.value === null
        ? "the middle of the screen. Click the timeline to set the cursor."
        : "the cursor"}
    </span>,
  ];
  return (
    <Frame name="State" needs="state" request={request} command={request.data?.command} controls={controls}>
      <Pane>
        <div class="p-compact">
          <ReportTable table={table} entries={entries} onPick={showInterval} />
        </div>
      </Pane>
    </Frame>
  );
}
