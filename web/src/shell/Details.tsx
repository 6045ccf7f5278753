// The selected slice or range, exactly, and what can be done with it.
import type { Row, Slice } from "../api";
import { formatCount, formatDuration, formatSeconds } from "../format";
import * as store from "../store";
import { Swatch } from "../timeline/Legend";
import { clearSelection, currentLine, showEvents, showPathOfSelection } from "../timeline/navigate";
import { holdsEvents } from "../timeline/rows";
import { colourOf, lookOf } from "../timeline/states";
import { togglePin } from "./commands";
import { IconButton } from "./Icon";

/** The settings of the Latency panel that time everything of a slice's kind, if it can. */
function timingOf({ state, label }: Slice, row: Row): Record<string, string> | undefined {
  if (row.kind !== "thread" || store.view.value === "path") return undefined;
  if (state === "runnable") return { timed: "sched", "only-sched": "" };
  if (!label || !["syscall", "blocked"].includes(state) || !/^\w+$/.test(label)) return undefined;
  return {
    timed: "syscalls",
    "only-syscalls": `$name == "*syscall_entry_${label}" || $name == "*syscall_exit_${label}"`,
  };
}

function showTiming(timing: Record<string, string>): void {
  Object.entries(timing).forEach(([name, value]) => store.setSetting(name, value));
  store.showPanel("latency");
}

export function Details() {
  const span = store.selection.value;
  const row = currentLine()?.row;
  // A panel that selects a range says more about it than this could.
  if (!span || !row || store.selectsPath.value) return null;
  const slice = store.selectedSlice.value?.slice;
  const timing = slice && timingOf(slice, row);
  const facts = {
    What: slice?.label,
    [row.kind === "thread" ? "Thread" : "Row"]: `${row.label} ${row.tid ?? ""}`,
    Process: row.kind === "thread" && row.group,
    Host: store.hostName(row.host),
    Start: store.timeText(span.begin),
    End: store.timeText(span.end),
    Length: `${formatCount(span.end - span.begin)} ns`,
  };
  const options = `--begin ${formatSeconds(span.begin)} --end ${formatSeconds(span.end)}`;
  return (
    <aside class="details" aria-label="Selection">
      <div class="headline" aria-live="polite">
        {slice && <Swatch look={{ ...lookOf(slice.state), colour: colourOf(slice) }} />}
        <strong>{slice ? lookOf(slice.state).name : "Range"}</strong>
        {slice?.state !== "event" && <span>{formatDuration(span.end - span.begin)}</span>}
        <span class="spacer" />
        <IconButton icon="close" label="Clear the selection (Esc)" onClick={clearSelection} />
      </div>
      {slice?.merged && <p class="muted">Several slices, too short to tell apart.</p>}
      <dl>
        {Object.entries(facts).map(
          ([name, value]) =>
            value && (
              <div key={name}>
                <dt>{name}</dt>
                <dd>{value}</dd>
              </div>
            ),
        )}
      </dl>
      <div class="actions">
        {row.kind === "thread" && !row.instants && (
          <button title="What this thread waited for (C)" onClick={showPathOfSelection}>
            Find path
          </button>
        )}
        {holdsEvents(row) && (
          <button title="This row's events, from here on" onClick={() => showEvents(row, span.begin)}>
            Events
          </button>
        )}
        {timing && (
          <button title="How long all of its kind took" onClick={() => showTiming(timing)}>
            All like it
          </button>
        )}
        <button title="Zoom to the selection (Z)" onClick={() => store.zoomTo(span)}>
          Zoom
        </button>
        <button title="Pin or unpin the row (P)" onClick={togglePin}>
          {store.pinned.value.includes(row.id) ? "Unpin" : "Pin"}
        </button>
        <button title={`Copy ${options}`} onClick={() => void navigator.clipboard.writeText(options)}>
          Copy
        </button>
      </div>
    </aside>
  );
}
