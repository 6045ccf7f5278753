// What stands in for the rows when there are none: why, and what to do about it.
import { pathLoading } from "../loading";
import * as store from "../store";
import { bodyLines, matchedRows, pinnedLines, rowsError, viewRows } from "./rows";

const SCHEDULER = "lttng enable-event --kernel 'sched_*'";
const ADVICE: Record<store.View, [title: string, text: string, command?: string]> = {
  threads: [
    "This trace does not say when threads ran",
    "Record the kernel's scheduler events, and its system calls to see their names.",
    `${SCHEDULER}\nlttng enable-event --kernel --syscall --all`,
  ],
  resources: [
    "This trace says nothing of CPUs, interrupts, disks or the network",
    "Record the kernel's events for those that you want to see.",
    `${SCHEDULER},'irq_*','block_rq_*','net_*'`,
  ],
  state: [
    "No model has any state for this trace",
    "Record kernel events, or describe your own events in a model: docs/models.md says how, and where to put it.",
    SCHEDULER,
  ],
  path: [
    "No critical path yet",
    "Choose a request under Why, or select a stretch of a thread in Control flow and press C.",
  ],
};

function advice(): [title: string, text?: string, command?: string] | null {
  const rows = viewRows.value;
  if (!store.timed.value)
    return ["This trace has no times", "So there is no timeline. Events, Statistics and SQL still answer."];
  if (!store.ready.value)
    return store.problem.value
      ? null
      : [
          "Indexing the trace",
          "Rows appear as soon as it is done, and the next opening will be quick. Events can be read meanwhile.",
        ];
  if (rowsError.value) return [rowsError.value.message, rowsError.value.hint ?? ""];
  if (!rows) return ["Listing the rows"];
  if (!Array.isArray(rows) || bodyLines.value.length || pinnedLines.value.length) return null;
  if (store.view.value === "path" && pathLoading.value) return ["Finding the critical path"];
  if (!rows.length) return ADVICE[store.view.value];
  if (matchedRows.value && !store.rowSearch.value) return ["No row has an event that passes the filter"];
  return store.rowSearch.value
    ? [`No row matches “${store.rowSearch.value}”`, "Try a name, a tid, a process or a host."]
    : ["Every row is empty", "Switch off “Hide empty rows” to see them."];
}

export function Empty() {
  const [title, text, command] = advice() ?? [];
  if (!title) return null;
  return (
    <div class="no-rows" role="status">
      <h2>{title}</h2>
      {text && <p>{text}</p>}
      {command && <pre class="mono">{command}</pre>}
    </div>
  );
}
