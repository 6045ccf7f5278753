// The names beside the rows that are on screen.
import { signal } from "@preact/signals";
import { formatCount } from "../format";
import { Icon } from "../shell/Icon";
import * as store from "../store";
import { toggleCollapsed } from "./navigate";
import { bodyTop, hostNames, placed, type Placed } from "./rows";

export const elementId = (key: string): string => `line-${encodeURIComponent(key)}`;

const dragged = signal<string | null>(null);

/** A row that is dropped on a pinned one takes its place. Dropped on any other, it is pinned last. */
function dragHandlers({ key, row }: Placed) {
  const onDrop = (event: DragEvent) => {
    event.preventDefault();
    const place = store.pinned.value.indexOf(key);
    if (dragged.value && dragged.value !== key) store.pinAt(dragged.value, place < 0 ? Infinity : place);
  };
  return {
    draggable: row !== undefined && store.view.value !== "path",
    onDragStart: (event: DragEvent) => {
      dragged.value = key;
      event.dataTransfer?.setData("application/x-sextant-row", key);
    },
    onDragEnd: () => (dragged.value = null),
    onDragOver: (event: DragEvent) => dragged.value && event.preventDefault(),
    onDrop,
  };
}

function Label({ line }: { line: Placed }) {
  const { key, row, label } = line;
  const open = !store.collapsed.value.includes(key);
  const selected = store.selectedRow.value === key;
  // The topmost row names its host too, as the heading may have scrolled away.
  const apart =
    line.pinned || store.view.value === "path" || Math.abs(line.y - bodyTop.value) <= line.height / 2;
  const choose = () => {
    if (!row) return toggleCollapsed(key);
    if (store.selectedSlice.value) store.select(null);
    store.selectedRow.value = key;
  };
  const pin = (event: Event) => {
    event.stopPropagation();
    store.pinned.value = store.toggled(store.pinned.value, key);
  };
  return (
    <div
      id={elementId(key)}
      class={`line ${line.kind} depth-${line.depth}${line.pinned ? " pinned" : ""}`}
      role="treeitem"
      aria-level={line.depth + 1}
      aria-selected={selected}
      aria-expanded={row ? undefined : open}
      data-row={row?.id}
      title={row?.group ? `${label} (${row.group})` : label}
      style={{ top: `${line.y}px`, height: `${line.height}px` }}
      onClick={choose}
      {...dragHandlers(line)}
    >
      {!row && <Icon name={open ? "down" : "right"} />}
      <span class="name">{label}</span>
      <span class="note">{row ? row.tid : formatCount(line.count ?? 0)}</span>
      <span class="spacer" />
      {row && apart && row.host >= 0 && hostNames.value.length > 1 && (
        <span class="tag">{hostNames.value[row.host]}</span>
      )}
      {row && store.view.value !== "path" && (
        <button
          class="quiet icon pin"
          tabIndex={-1}
          aria-label={`${line.pinned ? "Unpin" : "Pin"} ${label}`}
          title={line.pinned ? "Unpin (P)" : "Pin to the top (P)"}
          onClick={pin}
        >
          <Icon name="pin" />
        </button>
      )}
    </div>
  );
}

export function Labels() {
  const labels = (pinned: boolean) =>
    placed.value.filter((line) => line.pinned === pinned).map((line) => <Label key={line.key} line={line} />);
  return (
    <div class="labels">
      {bodyTop.value > 0 && (
        <div class="pins" style={{ height: `${bodyTop.value}px` }}>
          {labels(true)}
        </div>
      )}
      {labels(false)}
    </div>
  );
}
