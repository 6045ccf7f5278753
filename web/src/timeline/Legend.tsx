// What the colours and marks of the present view mean.
import * as store from "../store";
import { LAYER_NAMES } from "./draw-layers";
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
  const looks = [
    ...STATES[store.view.value].map(lookOf),
    ...(store.status.value?.losses.length ? [LOST] : []),
  ];
  const cut = store.layers.value.filter(
    (layer) => (layer === "path" ? store.path.value : arrows.value[layer])?.truncated,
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
      <span class="spacer" />
      {cut.length > 0 && (
        <span class="doubt">
          {cut.map((layer) => LAYER_NAMES[layer]).join(", ")}: too many to draw them all
        </span>
      )}
    </div>
  );
}
