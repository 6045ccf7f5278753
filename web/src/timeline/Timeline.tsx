// The timeline. Only the lines on screen exist: the canvases stick in place while an empty box scrolls behind them.
import { batch } from "@preact/signals";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { IconButton } from "../shell/Icon";
import { formatCount } from "../format";
import * as store from "../store";
import { scrollTop } from "../store";
import { useCanvas, type Context } from "./canvas";
import { drawLayers } from "./draw-layers";
import { drawRows } from "./draw-rows";
import { drawAxis, drawInstants } from "./draw-time";
import { Empty } from "./Empty";
import { elementId, Labels } from "./Labels";
import { Legend } from "./Legend";
import { filtering } from "./matches";
import { Overview } from "./Overview";
import { pointerHandlers } from "./pointer";
import { omittedThreads, contentHeight, plotHeight, plotWidth, viewRows } from "./rows";
import { Tooltip } from "./Tooltip";
import { refining } from "./tracks";

function drawPlot(context: Context, _width: number, height: number): void {
  drawRows(context, height);
  drawLayers(context);
}

function Axis() {
  const { rowSearch, sortByActivity, hideEmpty } = store;
  const fixed = store.view.value === "path";
  const omitted = store.view.value === "threads" ? omittedThreads.value : null;
  return (
    <div class="axis">
      <div class="gutter">
        <input
          type="search"
          placeholder={omitted ? `Search ${formatCount(omitted)} more` : "Filter rows"}
          title={omitted ? "These are the busiest threads. Zoom in or search to see others." : undefined}
          aria-label="Filter rows by name"
          disabled={fixed}
          value={rowSearch.value}
          onInput={(event) => {
            rowSearch.value = event.currentTarget.value;
            scrollTop.value = 0;
          }}
        />
        <IconButton
          icon="sort"
          label="Sort by activity"
          disabled={fixed}
          pressed={sortByActivity.value}
          onClick={() => (sortByActivity.value = !sortByActivity.value)}
        />
        <IconButton
          icon="hide"
          label="Hide empty rows"
          disabled={fixed}
          pressed={hideEmpty.value}
          onClick={() => (hideEmpty.value = !hideEmpty.value)}
        />
      </div>
      <canvas
        ref={useCanvas(drawAxis)}
        role="img"
        aria-label="Time axis"
        style={{ width: `${plotWidth.value}px` }}
        {...pointerHandlers(true)}
      />
    </div>
  );
}

function Rows() {
  const scroller = useRef<HTMLDivElement>(null);
  const plot = useCanvas(drawPlot);
  useEffect(() => {
    const observer = new ResizeObserver(() =>
      batch(() => {
        plotWidth.value = plot.current?.clientWidth ?? 0;
        plotHeight.value = scroller.current?.clientHeight ?? 0;
      }),
    );
    if (scroller.current) observer.observe(scroller.current);
    return () => observer.disconnect();
  }, [plot]);
  const [top, height] = [scrollTop.value, contentHeight.value];
  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element || !viewRows.peek() || Math.round(element.scrollTop) === top) return;
    element.scrollTop = top;
    scrollTop.value = Math.round(element.scrollTop);
  }, [top, height]);
  const selected = store.selectedRow.value;
  return (
    <div
      ref={scroller}
      class="rows"
      role="tree"
      tabIndex={0}
      aria-label="Timeline rows"
      aria-busy={refining.value || filtering.value || !viewRows.value}
      aria-activedescendant={selected ? elementId(selected) : undefined}
      onScroll={(event) => (scrollTop.value = Math.round(event.currentTarget.scrollTop))}
    >
      <div style={{ height: `${Math.max(height, plotHeight.value)}px` }}>
        <div class="screen" style={{ height: `${plotHeight.value}px` }}>
          <Labels />
          <div class="plot">
            <canvas ref={plot} aria-hidden="true" />
            <canvas ref={useCanvas(drawInstants)} aria-hidden="true" {...pointerHandlers(false)} />
            <Tooltip />
          </div>
          <Empty />
        </div>
      </div>
    </div>
  );
}

export function Timeline() {
  return (
    <main class={store.timed.value ? "timeline" : "timeline untimed"}>
      <Overview />
      <Axis />
      <Rows />
      <Legend />
    </main>
  );
}
