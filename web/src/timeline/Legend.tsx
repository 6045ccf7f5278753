// What the colours and marks of the present view mean.
import * as store from "../store";
import { LAYER_NAMES } from "./draw-layers";
import { querySlices } from "./queryRow";
import { viewRows } from "./rows";
import { lookOf, type Look } from "./states";
import { arrows } from "./tracks";

const STATES: Record<store.View, string[]> = {
  threads: ["running", "syscall", "interrupted", "runnable", "blocked", "unknown"],
  resources: ["busy", "idle", "irq", "disk", "packet", "unmatched", "unknown"],
  state: ["value", "unknown"],
  path: ["running", "preempted", "interrupted", "timer", "disk", "network", "input", "unknown"],
};
const LOST: Look = { name: "Lost events", colour: "danger", height: 1, hatched: true };

export function Swatch({ look }: { look: Look }) {
  return (
    <i
      class={look.hatched ? "swatch hatched" : "swatch"}
      style={{ color: `var(--${look.colour})`, height: `${Math.max(2, 11 * look.height)}px` }}
    />
  );
}

export function Legend() {
  const rows = Array.isArray(viewRows.value) ? viewRows.value : [];
  if (!rows.length) return <div class="legend" />;
  const [some, all] = [rows.some(({ instants }) => instants), rows.every(({ instants }) => instants)];
  const looks = [
    ...[...(all ? [] : STATES[store.view.value]), ...(some ? ["event"] : [])].map(lookOf),
    ...(store.status.value?.losses.length ? [LOST] : []),
  ];
  const cut = store.layers.value.filter(
    (layer) => (layer === "path" ? store.path.value : arrows.value[layer])?.truncated,
  );
  const bare = store.layers.value.filter(
    (layer) => layer !== "path" && arrows.value[layer]?.arrows.length === 0,
  );
  return (
    <div class="legend" role="group" aria-label="Legend">
      {looks.map((look) => (
        <span key={look.name}>
          <Swatch look={look} />
          {look.name}
        </span>
      ))}
      {store.view.value !== "path" && (
        <span title="Several slices, too short to tell apart">
          <i class="swatch dotted" />
          Merged
        </span>
      )}
      {store.view.value === "resources" && (
        <span>
          <Swatch look={{ ...lookOf("busy"), height: 0.35 }} />
          Mostly idle
        </span>
      )}
      <span class="spacer" />
      {bare.length > 0 && (
        <span>{bare.map((layer) => LAYER_NAMES[layer]).join(", ")}: none at these rows</span>
      )}
      {all && <span>To see when threads ran and waited, record the kernel's sched_* events too</span>}
      {querySlices.value.truncated && <span class="doubt">Query: only its first rows are drawn</span>}
      {cut.length > 0 && (
        <span class="doubt">
          {cut.map((layer) => LAYER_NAMES[layer]).join(", ")}: too many to draw them all
        </span>
      )}
    </div>
  );
}
