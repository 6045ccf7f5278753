// Everything that a key or the palette can do. The list of keys is made from the same table.
import { signal } from "@preact/signals";
import { panels } from "../panels";
import * as store from "../store";
import { LAYER_NAMES } from "../timeline/draw-layers";
import * as navigate from "../timeline/navigate";
import { wheelZooms } from "../timeline/pointer";
import { bodyLines } from "../timeline/rows";

export const dialog = signal<"commands" | "rows" | "time" | "marker" | "keys" | "warnings" | null>(null);

export const VIEW_NAMES: Record<store.View, string> = {
  threads: "Control flow",
  resources: "Resources",
  state: "State",
  path: "Critical path",
};

export interface Command {
  title: string;
  /** As keys.ts names it. */
  key?: string;
  /** Its key works only while the rows have the focus. */
  inRows?: boolean;
  run: () => unknown;
}

const CURSOR_STEP = 12;
const flip = (target: { value: boolean }) => () => (target.value = !target.value);
const open = (name: typeof dialog.value) => () => (dialog.value = name);

export const toggleLayer = (layer: store.Layer) =>
  (store.layers.value = store.toggled(store.layers.value, layer));
export const toggleTheme = () => (store.theme.value = store.dark.value ? "light" : "dark");

export function togglePin(): void {
  const row = navigate.currentLine()?.row;
  if (row) store.pinned.value = store.toggled(store.pinned.value, row.id);
}

export const markerTime = (): bigint => store.cursor.value ?? navigate.focusTime();

function toggleMarker(): void {
  const others = store.markers.value.filter(({ time }) => time !== markerTime());
  if (others.length < store.markers.value.length) store.markers.value = others;
  else store.mark(markerTime(), "");
}

function nameMarker(): void {
  // The pointer leaves the rows when the dialog opens.
  store.cursor.value = markerTime();
  dialog.value = "marker";
}

function searchEvents(): void {
  store.showPanel("events");
  requestAnimationFrame(() => document.querySelector<HTMLElement>("#event-search")?.focus());
}

function collapseGroups(): void {
  store.collapsed.value = [
    ...new Set([
      ...store.collapsed.value,
      ...bodyLines.value.filter(({ kind }) => kind === "group").map(({ key }) => key),
    ]),
  ];
}

export const COMMANDS: Record<string, Command[]> = {
  Move: [
    { title: "Zoom in", key: "W", run: () => navigate.zoomBy(0.75) },
    { title: "Zoom out", key: "S", run: () => navigate.zoomBy(1 / 0.75) },
    { title: "Pan left", key: "A", run: () => navigate.panBy(-80) },
    { title: "Pan right", key: "D", run: () => navigate.panBy(80) },
    { title: "Centre the selection, then fit it", key: "F", run: navigate.frameSelection },
    {
      title: "Zoom to the selection",
      key: "Z",
      run: () => store.selection.value && store.zoomTo(store.selection.value),
    },
    { title: "Show the whole trace", key: "0", run: () => (store.zoom.value = null) },
    { title: "Go to a time or a marker", key: "G", run: open("time") },
    { title: "Go back", key: "Alt+←", run: () => history.back() },
    { title: "Go forward", key: "Alt+→", run: () => history.forward() },
    {
      title: "Make the plain wheel zoom, or scroll",
      run: () => store.setSetting("wheel", wheelZooms.value ? "" : "zoom"),
    },
  ],
  Select: [
    { title: "Previous slice", key: ",", run: () => navigate.stepSlice(-1) },
    { title: "Next slice", key: ".", run: () => navigate.stepSlice(1) },
    { title: "Follow an arrow back", key: "[", run: () => navigate.followArrow(-1) },
    { title: "Follow an arrow on", key: "]", run: () => navigate.followArrow(1) },
    { title: "Draw the thread's critical path", key: "C", run: navigate.showPathOfSelection },
    { title: "Set or remove a marker", key: "M", run: toggleMarker },
    { title: "Set a marker with a name", key: "Shift+M", run: nameMarker },
    { title: "Clear the selection", key: "Esc", run: navigate.clearSelection },
    { title: "Remove the critical path", run: () => (store.pathQuery.value = null) },
    { title: "Remove all markers", run: () => (store.markers.value = []) },
  ],
  Rows: [
    { title: "Find a row", key: "Ctrl+P", run: open("rows") },
    { title: "Pin or unpin the row", key: "P", run: togglePin },
    { title: "Move the row up", key: "Alt+↑", run: () => navigate.moveRow(-1) },
    { title: "Move the row down", key: "Alt+↓", run: () => navigate.moveRow(1) },
    { title: "Row above", key: "↑", inRows: true, run: () => navigate.stepRow(-1) },
    { title: "Row below", key: "↓", inRows: true, run: () => navigate.stepRow(1) },
    { title: "Cursor left", key: "←", inRows: true, run: () => navigate.stepCursor(-CURSOR_STEP, false) },
    { title: "Cursor right", key: "→", inRows: true, run: () => navigate.stepCursor(CURSOR_STEP, false) },
    {
      title: "Select leftwards",
      key: "Shift+←",
      inRows: true,
      run: () => navigate.stepCursor(-CURSOR_STEP, true),
    },
    {
      title: "Select rightwards",
      key: "Shift+→",
      inRows: true,
      run: () => navigate.stepCursor(CURSOR_STEP, true),
    },
    { title: "Select the slice, or fold the group", key: "Enter", inRows: true, run: navigate.activateLine },
    { title: "Unpin all rows", run: () => (store.pinned.value = []) },
    { title: "Collapse all groups", run: collapseGroups },
    { title: "Expand all groups", run: () => (store.collapsed.value = []) },
    { title: "Sort rows by activity, or not", run: flip(store.sortByActivity) },
    { title: "Hide or show empty rows", run: flip(store.hideEmpty) },
    { title: "Hide or show the rows that the filter misses", run: flip(store.hideUnmatched) },
  ],
  Show: [
    ...store.VIEWS.map((view, i) => ({
      title: `View: ${VIEW_NAMES[view]}`,
      key: String(i + 1),
      run: () => store.showView(view),
    })),
    { title: "Search events", key: "/", run: searchEvents },
    { title: "Open or close the drawer", key: "Q", run: flip(store.drawerOpen) },
    { title: "All commands", key: "Ctrl+Shift+P", run: open("commands") },
    // Firefox keeps Ctrl+Shift+P for itself.
    { title: "All commands", key: "Ctrl+K", run: open("commands") },
    { title: "List the keys", key: "?", run: open("keys") },
    ...store.LAYERS.map((layer) => ({
      title: `Layer: ${LAYER_NAMES[layer]}`,
      run: () => toggleLayer(layer),
    })),
    ...panels.map(({ id, title }) => ({ title: `Panel: ${title}`, run: () => store.showPanel(id) })),
    { title: "Times: UTC", run: () => (store.timeStyle.value = "utc") },
    { title: "Times: local", run: () => (store.timeStyle.value = "local") },
    { title: "Times: from the start of the trace", run: () => (store.timeStyle.value = "relative") },
    { title: "Switch between raw and corrected clocks", run: flip(store.sync) },
    { title: "Switch between the light and dark themes", run: toggleTheme },
  ],
};
