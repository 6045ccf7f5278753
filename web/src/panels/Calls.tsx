// A program's function calls: in order of time, and added up by stack. Samples can only be added up.
import { useMemo, useState } from "preact/hooks";
import { getFlames } from "../api";
import { hostName, select, selection, timeWindow, zoomTo } from "../store";
import { plotWidth } from "../timeline/rows";
import { Choice, chosen, SelectionScope, setting, spanOptions } from "./parts/controls";
import { flameGraph, type Box } from "./parts/flameGraph";
import { Flames } from "./parts/Flames";
import { Frame, lacking, Pane } from "./parts/Frame";
import { ReportTable, textOf, useEntries } from "./parts/ReportTable";
import { useReport, useRequest } from "./parts/useRequest";

const PICTURES = { chart: "Flame chart", graph: "Flame graph" };
const SAMPLED = { on: "On the CPU", off: "Off the CPU" };
const MOST_STACKS = 10_000;

const useCalls = (table: string | null, offCpu = false) =>
  useReport(
    "calls",
    lacking("calls") === null
      ? { ...spanOptions(selection.value), table, rows: MOST_STACKS, "off-cpu": offCpu || null }
      : null,
  );

/** It lies under the timeline, pixel for pixel. */
function Chart() {
  const [thread, setThread] = setting("calls-of");
  const [host, tid] = thread ? thread.split("/").map(Number) : [];
  const { begin, end } = timeWindow.value;
  const query = { begin, end, host, tid, pixels: Math.max(1, Math.round(plotWidth.value / 2)) };
  const { data, error } = useRequest((abort) => getFlames(query, abort), query);
  const boxes = useMemo(
    () =>
      data?.frames.map((frame) => ({
        ...frame,
        start: Number(frame.begin - begin),
        length: Number(frame.end - frame.begin),
      })) ?? [],
    [data, begin],
  );
  if (!data)
    return (
      error && (
        <p class="p-error" role="alert">
          {error.message}
        </p>
      )
    );
  return (
    <div class="p-aligned">
      <select aria-label="Thread" size={2} onChange={(event) => setThread(event.currentTarget.value)}>
        {data.threads.map((one, index) => (
          <option
            key={`${one.host}/${one.tid}`}
            value={`${one.host}/${one.tid}`}
            selected={thread ? one.host === host && one.tid === tid : index === 0}
          >
            Thread {one.tid} on {hostName(one.host)}
          </option>
        ))}
      </select>
      <div>
        <div style={{ width: `${plotWidth.value}px` }}>
          <Flames
            label="Flame chart"
            boxes={boxes}
            shown={{ start: 0, length: Number(end - begin) }}
            onPick={(call) => {
              zoomTo(call);
              select({ begin: call.begin, end: call.end });
            }}
          />
        </div>
      </div>
    </div>
  );
}

function Graph({ offCpu }: { offCpu: boolean }) {
  const table = useCalls("stacks", offCpu).data?.tables.stacks;
  const stacks = useEntries(table);
  const boxes = useMemo(
    () => flameGraph(stacks.map(({ stack, self, count }) => [textOf(stack), Number(self ?? count)])),
    [stacks],
  );
  const [zoomed, setZoomed] = useState<Box>();
  const shown = boxes.find((box) => box === zoomed) ?? boxes[0];
  if (!table || !shown) return null;
  return (
    <>
      <Flames
        label="Flame graph"
        boxes={boxes}
        shown={shown}
        onPick={setZoomed}
        counted={stacks[0]?.self === null}
      />
      {table.truncated && <p class="p-aside">Some stacks are left out: select a shorter range.</p>}
    </>
  );
}

export function Calls() {
  const [choice, setPicture] = chosen("flames", PICTURES);
  const [side, setSide] = chosen("sampled", SAMPLED);
  const request = useCalls(null);
  const tables = request.data?.tables;
  const running = useEntries(tables?.functions).some(({ samples }) => samples !== null);
  const waiting = useEntries(tables?.off_cpu).length > 0;
  const sampled = running || waiting;
  const picture = sampled ? "graph" : choice;
  const offCpu = waiting && (side === "off" || !running);
  const advice = useEntries(tables?.binaries).find((binary) => binary.problem);
  const controls = lacking("calls") === null && [
    !sampled && <Choice label="Picture" options={PICTURES} value={picture} onChange={setPicture} />,
    running && waiting && <Choice label="Time" options={SAMPLED} value={side} onChange={setSide} />,
    <span class="spacer" />,
    picture === "graph" && <SelectionScope />,
  ];
  return (
    <Frame name="Calls" needs="calls" request={request} command={request.data?.command} controls={controls}>
      {picture === "chart" && <Chart />}
      {picture === "graph" && (
        <Pane
          title="Flame graph"
          note={offCpu ? "Width is time spent waiting" : "Width is total time"}
          share={2}
        >
          <Graph offCpu={offCpu} />
        </Pane>
      )}
      {picture === "graph" && (
        <Pane title="Functions" note="By their own time">
          <ReportTable
            table={offCpu ? tables?.off_cpu : tables?.functions}
            long="function"
            hide={[
              "missing_exits",
              "missing_entries",
              "source",
              "binary",
              "address",
              "total_samples",
              "total_percent",
            ]}
          />
          {advice && (
            <p class="p-aside">
              Some addresses have no name: {textOf(advice.problem)}. On the command line,{" "}
              {textOf(advice.advice)}.
            </p>
          )}
        </Pane>
      )}
    </Frame>
  );
}
