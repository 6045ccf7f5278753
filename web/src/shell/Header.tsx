// The bar at the top: what is open, which view and layers show it, and how far indexing has come.
import { useRef } from "preact/hooks";
import { cancelIndexing } from "../api";
import { formatDuration, formatPercent, max } from "../format";
import icon from "../icon.svg";
import { report } from "../loading";
import * as store from "../store";
import { LAYER_NAMES } from "../timeline/draw-layers";
import { dialog, toggleLayer, toggleTheme, VIEW_NAMES } from "./commands";
import { Icon, IconButton } from "./Icon";

/** Most other panels would start to build the index again. */
function cancel(): void {
  store.showPanel("events");
  cancelIndexing().catch(report);
}

function Progress() {
  const { phase = "Opening", done = 0, total = 0 } = store.status.value ?? {};
  const start = useRef({ phase, done, at: performance.now() });
  if (start.current.phase !== phase) start.current = { phase, done, at: performance.now() };
  const elapsed = performance.now() - start.current.at;
  const left =
    elapsed > 1000 && done > start.current.done
      ? (elapsed * (total - done)) / (done - start.current.done)
      : 0;
  return (
    <div class="progress" role="status">
      <span>{phase}</span>
      {total > 0 ? <progress max={total} value={done} /> : <progress />}
      {total > 0 && (
        <span>
          {formatPercent(done / total)}
          {left > 0 && `, ${Math.ceil(left / 1000)} s left`}
        </span>
      )}
      {store.status.value && <IconButton icon="close" label="Cancel the indexing" onClick={cancel} />}
    </div>
  );
}

function Clocks() {
  const hosts = store.status.value?.hosts ?? [];
  if (hosts.length < 2) return null;
  if (store.status.value?.no_sync) {
    return (
      <div class="control" role="group" aria-label="Clocks">
        <span class="caption">Clocks</span>
        <span class="muted" title="Start sextant view without --no-sync to correct them">
          Raw (--no-sync)
        </span>
      </div>
    );
  }
  const error = hosts.reduce((worst, host) => max(worst, host.error ?? 0n), 0n);
  const failed = store.sync.value && !store.status.value?.synchronized;
  return (
    <div class="control" role="group" aria-label="Clocks">
      <span class="caption">Clocks</span>
      <div class="segmented">
        <button
          aria-pressed={!store.sync.value}
          title="Each host's own clock"
          onClick={() => (store.sync.value = false)}
        >
          Raw
        </button>
        <button
          aria-pressed={store.sync.value}
          title={
            failed ? "Nothing in the traces ties these hosts' clocks together" : "All hosts on one clock"
          }
          onClick={() => (store.sync.value = true)}
        >
          {failed ? "Not correctable" : "Corrected"}
          {error > 0n && <small> ±{formatDuration(error)}</small>}
        </button>
      </div>
    </div>
  );
}

export function Header() {
  const status = store.status.value;
  const hosts = status?.hosts.map(({ name }) => name).join(", ");
  const warnings = status?.warnings.length ?? 0;
  return (
    <header class="header">
      <div class="brand" title={status?.traces}>
        <img src={icon} alt="" width={22} height={22} />
        <h1>Sextant</h1>
        <span class="muted">{hosts}</span>
      </div>
      <nav class="segmented" aria-label="View">
        {store.VIEWS.map((view, i) => (
          <button
            key={view}
            title={`${VIEW_NAMES[view]} (${i + 1})`}
            aria-pressed={store.view.value === view}
            onClick={() => store.showView(view)}
          >
            {VIEW_NAMES[view]}
          </button>
        ))}
      </nav>
      <div class="control" role="group" aria-label="Layers">
        <span class="caption">Layers</span>
        {store.LAYERS.map((layer) => (
          <button
            key={layer}
            class="layer"
            data-layer={layer}
            aria-pressed={store.layers.value.includes(layer)}
            onClick={() => toggleLayer(layer)}
          >
            <i style={{ color: `var(--${layer})` }} />
            {LAYER_NAMES[layer]}
          </button>
        ))}
      </div>
      <span class="spacer" />
      {store.ready.value ? <Clocks /> : !store.problem.value && <Progress />}
      <div class="control">
        {warnings > 0 && (
          <button
            class="quiet doubt"
            title="Warnings about this trace"
            onClick={() => (dialog.value = "warnings")}
          >
            <Icon name="warning" />
            {warnings}
          </button>
        )}
        <IconButton icon="search" label="All commands (Ctrl+K)" onClick={() => (dialog.value = "commands")} />
        <IconButton
          icon={store.dark.value ? "sun" : "moon"}
          label={store.dark.value ? "Light theme" : "Dark theme"}
          onClick={toggleTheme}
        />
        <IconButton icon="help" label="Keys (?)" onClick={() => (dialog.value = "keys")} />
      </div>
    </header>
  );
}
