// What is under the pointer.
import type { Row } from "../api";
import { formatCell, formatDuration } from "../format";
import * as store from "../store";
import { LAYER_NAMES, orderUnknown, shaftNear, type Shaft } from "./draw-layers";
import { Swatch } from "./Legend";
import { lossesOf } from "./losses";
import { dragging, hovered, pointer } from "./pointer";
import { hostNames, plotHeight, plotWidth, rowsById, scale } from "./rows";
import { Scale } from "./scale";
import { colourOf, lookOf } from "./states";
import { tilesOf } from "./tracks";

export const rowTitle = (row: Row): string =>
  row.kind === "query"
    ? (store.settings.value.drawn ?? "")
    : `${row.label}${row.tid === null ? "" : ` ${row.tid}`} on ${hostNames.value[row.host] ?? "an unknown host"}`;

function aboutArrow({ layer, arrow }: Shaft) {
  const end = (id: string) => {
    const row = rowsById.value.get(id);
    return row ? rowTitle(row) : id;
  };
  return (
    <>
      <strong>
        {LAYER_NAMES[layer].slice(0, -1)} {arrow.label}
      </strong>
      <div>
        {formatDuration(arrow.end - arrow.start)}
        {arrow.error ? ` ± ${formatDuration(arrow.error)}` : ""}
      </div>
      <div class="muted">
        {end(arrow.from_row)} → {end(arrow.to_row)}
      </div>
      {orderUnknown(arrow) && (
        <div class="doubt">Order unknown: the clocks may be further apart than this.</div>
      )}
    </>
  );
}

function aboutCurve(row: Row, time: bigint) {
  const tile = tilesOf(row.id)?.latest;
  const range = tile?.curve[Math.floor(new Scale(tile.span, tile.curve.length).x(time))];
  return (
    range && <strong>{[...new Set(range)].map((value) => formatCell(value, "real")).join(" to ")}</strong>
  );
}

function aboutRow(time: bigint) {
  const [row, slice] = [hovered.value?.line.row, hovered.value?.slice];
  if (!row) return null;
  const covers = ({ begin, end }: { begin: bigint; end: bigint }) => begin <= time && time < end;
  const lost = lossesOf(row).some(covers);
  const step =
    store.view.value === "path"
      ? undefined
      : store.path.value?.steps.find((step) => step.row === row.id && covers(step));
  const value = row.kind === "curve" ? aboutCurve(row, time) : null;
  if (!slice && !value && !lost) return null;
  return (
    <>
      {value}
      {slice && (
        <div class="headline">
          <Swatch look={{ ...lookOf(slice.state), colour: colourOf(slice) }} />
          <strong>{lookOf(slice.state).name}</strong>
          <span>{slice.label}</span>
          <span class="spacer" />
          {slice.state !== "event" && <strong>{formatDuration(slice.end - slice.begin)}</strong>}
        </div>
      )}
      <div class="muted">{rowTitle(row)}</div>
      {step && (
        <div>
          <span class="on-path">On the critical path</span>
          {step.detail && `: ${step.detail}`}
        </div>
      )}
      {slice?.merged && (
        <div class="muted">
          Several, too short to tell apart
          {slice.sparse && ", and mostly idle between"}. Zoom in to see each.
        </div>
      )}
      {lost && <div class="doubt">The tracer lost events here.</div>}
    </>
  );
}

export function Tooltip() {
  const at = pointer.value;
  if (!at || at.y < 0 || dragging.value) return null;
  const shaft = shaftNear(at.x, at.y);
  const content = shaft ? aboutArrow(shaft) : aboutRow(scale.value.time(at.x));
  const style = {
    ...(at.x < plotWidth.value * 0.65
      ? { left: `${at.x + 14}px` }
      : { right: `${plotWidth.value - at.x + 14}px` }),
    ...(at.y < plotHeight.value * 0.6
      ? { top: `${at.y + 16}px` }
      : { bottom: `${plotHeight.value - at.y + 12}px` }),
  };
  return (
    content && (
      <div class="tooltip" role="tooltip" style={style}>
        {content}
      </div>
    )
  );
}
