// Totals for the selection, or for the whole trace.
import { filter, pin, selection, threadRow } from "../store";
import { threadOf } from "./parts/actions";
import { Choice, chosen, Field, SelectionScope, setting, spanOptions } from "./parts/controls";
import { Frame, lacking, Pane } from "./parts/Frame";
import { ReportTable, type Entry } from "./parts/ReportTable";
import { useReport } from "./parts/useRequest";

const SUBJECTS = {
  stats: "Events",
  threads: "Threads",
  cpus: "CPUs",
  syscalls: "System calls",
  irqs: "Interrupts",
  io: "Files",
};
const TABLES: Record<keyof typeof SUBJECTS, { table: string; bar: string }> = {
  stats: { table: "events", bar: "count" },
  threads: { table: "threads", bar: "running" },
  cpus: { table: "cpus", bar: "busy" },
  syscalls: { table: "summary", bar: "total" },
  irqs: { table: "summary", bar: "total" },
  io: { table: "files", bar: "written" },
};

function pinThread({ host, tid }: Entry): void {
  const thread = threadOf(host, tid);
  if (thread) pin(threadRow(thread.host, thread.tid));
}

export function Statistics() {
  const [subject, setSubject] = chosen("totals", SUBJECTS);
  const [by, setBy] = setting("by");
  const { table, bar } = TABLES[subject];
  const ofEvents = subject === "stats";
  const options = {
    ...spanOptions(selection.value),
    table,
    ...(ofEvents && { by: by || null, filter: filter.value || null }),
  };
  const request = useReport(subject, lacking(subject) === null ? options : null);
  const controls = [
    <Choice label="What to add up" options={SUBJECTS} value={subject} onChange={setSubject} />,
    ofEvents && <Field label="By" placeholder="e.g. $host, $comm" value={by} onChange={setBy} />,
    ofEvents && <Field label="Filter" value={filter.value} onChange={(text) => (filter.value = text)} />,
    <span class="spacer" />,
    <SelectionScope />,
  ];
  return (
    <Frame
      name="Statistics"
      needs={subject}
      request={request}
      command={request.data?.command}
      controls={controls}
    >
      <Pane>
        <div class="p-compact">
          <ReportTable
            key={subject}
            table={request.data?.tables[table]}
            bar={bar}
            onPick={subject === "threads" ? pinThread : undefined}
          />
        </div>
      </Pane>
    </Frame>
  );
}
