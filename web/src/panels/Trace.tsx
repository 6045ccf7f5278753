// What is open: its tracers, size and losses, and which events it has.
import { batch } from "@preact/signals";
import { useMemo } from "preact/hooks";
import { nanoseconds } from "../api";
import { filter, showPanel, status, zoomTo } from "../store";
import { Frame, Heading, Pane } from "./parts/Frame";
import { ReportTable, textOf, useEntries, type Entry } from "./parts/ReportTable";
import { useReport } from "./parts/useRequest";

function listEvents({ name }: Entry): void {
  batch(() => {
    filter.value = `$name == ${JSON.stringify(textOf(name))}`;
    showPanel("events");
  });
}

function showLoss({ begin, end }: Entry): void {
  if (begin && end) zoomTo({ begin: nanoseconds(begin), end: nanoseconds(end) });
}

/** Paths differ at their ends, so the folders that all share are left out. */
function shortened(entries: Entry[], name: string): Entry[] {
  const paths = entries.map((entry) => textOf(entry[name]).split("/"));
  const [first = []] = paths;
  const shared = first.findIndex((folder, i) =>
    paths.some((path) => i === path.length - 1 || path[i] !== folder),
  );
  return entries.map((entry, i) => ({ ...entry, [name]: paths[i]?.slice(shared).join("/") }));
}

export function Trace() {
  const request = useReport("info", { rows: 10_000 });
  const tables = request.data?.tables;
  const [traces, losses] = [useEntries(tables?.traces), useEntries(tables?.losses)];
  const declared = useEntries(tables?.events);
  const recorded = useMemo(
    () => declared.filter(({ count }) => count).sort((a, b) => Number(b.count) - Number(a.count)),
    [declared],
  );
  const wanting = status.value?.analyses.flatMap(({ name, available }) => (available ? [] : name)) ?? [];
  return (
    <Frame name="Trace" request={request} command={request.data?.command}>
      {tables && [
        <Pane title="Traces" share={3}>
          <ReportTable
            table={tables.traces}
            entries={shortened(traces, "path")}
            long="path"
            hide={["ctf", "packets", "context", "end"]}
          />
          {wanting.length > 0 && <p class="p-aside">This trace has nothing for: {wanting.join(", ")}.</p>}
          {losses.length > 0 && [
            <Heading title="Losses" />,
            <ReportTable table={tables.losses} entries={shortened(losses, "file")} onPick={showLoss} />,
          ]}
        </Pane>,
        <Pane title="Events" note="Click one to list it">
          <ReportTable
            table={tables.events}
            entries={recorded}
            long="name"
            hide={["fields"]}
            onPick={listEvents}
          />
        </Pane>,
      ]}
    </Frame>
  );
}
