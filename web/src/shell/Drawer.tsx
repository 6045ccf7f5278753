// The panels under the timeline, beside the details of the selection.
import { signal } from "@preact/signals";
import { useErrorBoundary } from "preact/hooks";
import { panels, type Panel } from "../panels";
import * as store from "../store";
import { drag } from "../timeline/pointer";
import { Details } from "./Details";
import { IconButton } from "./Icon";

const LEAST_HEIGHT = 120;
const LEAST_ABOVE = 240;
const KEY_STEP = 24;

/** Its share of the page's height. */
const share = signal(0.38);

function resize(height: number): void {
  share.value = Math.max(LEAST_HEIGHT, Math.min(innerHeight - LEAST_ABOVE, height)) / innerHeight;
  store.drawerOpen.value = true;
}

function Grip() {
  const onKeyDown = ({ key }: KeyboardEvent) => {
    if (key === "ArrowUp" || key === "ArrowDown")
      resize(share.value * innerHeight + (key === "ArrowUp" ? KEY_STEP : -KEY_STEP));
  };
  return (
    <div
      class="grip"
      role="separator"
      tabIndex={0}
      aria-label="Height of the drawer"
      aria-valuenow={Math.round(share.value * 100)}
      onKeyDown={onKeyDown}
      onPointerDown={(event) => drag(event, ({ clientY }) => resize(innerHeight - clientY))}
    />
  );
}

function currentPanel(): Panel | undefined {
  const hasPairs = store.status.value?.analyses.some(({ name, available }) => name === "why" && available);
  const named = (id: string | null) => panels.find((panel) => panel.id === id);
  return named(store.activePanel.value) ?? named(hasPairs ? "why" : "events") ?? panels[0];
}

/** A panel that fails takes nothing else with it. */
function Guarded({ panel }: { panel: Panel }) {
  const [error] = useErrorBoundary((error) => console.error(error)) as [unknown, unknown];
  return error ? <p class="doubt">This panel failed: {String(error)}</p> : <panel.component />;
}

function stepTab(event: KeyboardEvent, index: number): void {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const next = step && !event.altKey && panels.at((index + step) % panels.length);
  if (!next) return;
  store.showPanel(next.id);
  document.getElementById(`tab-${next.id}`)?.focus();
}

export function Drawer() {
  const open = store.drawerOpen.value;
  const current = store.status.value ? currentPanel() : undefined;
  return (
    <section class="drawer" style={{ height: open ? `${share.value * 100}%` : "auto" }}>
      <Grip />
      <div class="drawer-bar">
        <div role="tablist" aria-label="Panels">
          {panels.map((panel, i) => (
            <button
              key={panel.id}
              id={`tab-${panel.id}`}
              role="tab"
              aria-controls="panel"
              aria-selected={open && panel === current}
              tabIndex={panel === current ? 0 : -1}
              onClick={() => store.showPanel(panel.id)}
              onKeyDown={(event) => stepTab(event, i)}
            >
              {panel.title}
            </button>
          ))}
        </div>
        <span class="spacer" />
        {store.filter.value && (
          <span class="active-filter">
            Filter <code>{store.filter.value}</code>
            <IconButton
              icon="hide"
              label="Hide the rows that the filter misses"
              pressed={store.hideUnmatched.value}
              onClick={() => (store.hideUnmatched.value = !store.hideUnmatched.value)}
            />
            <IconButton icon="close" label="Remove the filter" onClick={() => (store.filter.value = "")} />
          </span>
        )}
        <IconButton
          icon={open ? "down" : "up"}
          label={`${open ? "Close" : "Open"} the drawer (Q)`}
          onClick={() => (store.drawerOpen.value = !open)}
        />
      </div>
      {open && (
        <div class="drawer-body">
          <div id="panel" role="tabpanel" aria-labelledby={current && `tab-${current.id}`}>
            {current && <Guarded key={current.id} panel={current} />}
          </div>
          <Details />
        </div>
      )}
    </section>
  );
}
