// How long pairs of events, system calls, wake-ups and disk requests took.
import { useMemo, useState } from "preact/hooks";
import type { Report } from "../api";
import { formatCell, formatCount } from "../format";
import { bounds, pairing, range } from "../store";
import { explain, isSelected, threadOf, visit } from "./parts/actions";
import { Choice, chosen, Field, RangeScope, setting, spanOptions } from "./parts/controls";
import { Frame, lacking, Notice, Pane } from "./parts/Frame";
import { describeBucket, histogram, scatter, type Bucket } from "./parts/latencyCharts";
import { PairPicker } from "./parts/PairPicker";
import { Plot } from "./parts/Plot";
import { ReportTable, spanOf, useEntries, type Entry } from "./parts/ReportTable";
import { useReport } from "./parts/useRequest";

const SOURCES = { latency: "Pairs", syscalls: "System calls", sched: "Scheduling", io: "Disk I/O" };
/** The scatter shows only the slowest, so that its cost is bounded. */
const PLOTTED = 3000;
const FIGURES = [
  "pairs",
  "min",
  "p50",
  "mean",
  "p90",
  "p99",
  "max",
  "unmatched_from",
  "unmatched_to",
  "doubtful",
  "open",
  "oldest_open",
];

function goToEntry(entry: Entry): void {
  if ("to_tid" in entry) explain(spanOf(entry), threadOf(entry.to_host, entry.to_tid));
  else visit(spanOf(entry), threadOf(entry.host, entry.tid));
}

function Figures({ report }: { report: Report }) {
  const table = report.tables.summary;
  const [summary] = useEntries(table);
  if (!table || !summary || !("pairs" in summary)) return null;
  const shown = table.columns.filter(
    ({ name, type }) =>
      FIGURES.includes(name) && (type === "duration" ? summary[name] !== null : Number(summary[name])),
  );
  return (
    <dl class="p-figures">
      {shown.map(({ name, type }) => (
        <div key={name}>
          <dt>{name.replace("_", " ")}</dt>
          <dd>{formatCell(summary[name], type)}</dd>
        </div>
      ))}
    </dl>
  );
}

function Results({ report }: { report: Report }) {
  const worst = useEntries(report.tables.worst);
  const counted = useEntries(report.tables.histogram);
  const items = useMemo(() => worst.map((entry) => ({ ...spanOf(entry), entry })), [worst]);
  const buckets = useMemo(
    () =>
      counted.map(({ low, high, count }) => ({ low: Number(low), high: Number(high), count: Number(count) })),
    [counted],
  );
  const [picked, setPicked] = useState<Bucket>();
  const bucket = buckets.find((other) => other === picked);
  const listed = useMemo(
    () =>
      items
        .filter(({ begin, end }) => !bucket || (end - begin >= bucket.low && end - begin < bucket.high))
        .map(({ entry }) => entry),
    [items, bucket],
  );
  if (!items.length)
    return (
      <Notice title="Nothing was timed">
        No start in the {range.value ? "range" : "trace"} was followed by its end.
      </Notice>
    );

  const total = buckets.reduce((sum, { count }) => sum + count, 0);
  const sample =
    total > items.length
      ? `Only the slowest ${formatCount(items.length)} of ${formatCount(total)}`
      : `All ${formatCount(items.length)}`;
  const current = items.find(isSelected);
  const [all, whole] = [bounds.value, range.value ?? bounds.value];
  return (
    <>
      <Figures report={report} />
      <Pane title="Over time" note={sample} share={4}>
        <Plot
          label="Durations over time"
          build={() => scatter(items, whole, all.begin, current, ({ entry }) => goToEntry(entry))}
          inputs={[items, whole, current]}
        />
      </Pane>
      <Pane title="Distribution" note="Choose a bar to list it" share={3}>
        <Plot
          label="Histogram of durations"
          build={() => histogram(buckets, bucket, (next) => setPicked(next === bucket ? undefined : next))}
          inputs={[buckets, bucket]}
        />
      </Pane>
      <Pane
        title="Slowest"
        note={
          bucket && `${describeBucket(bucket)}: ${formatCount(listed.length)} of ${formatCount(bucket.count)}`
        }
        share={4}
      >
        <ReportTable
          table={report.tables.worst}
          entries={listed}
          hide={["end", "pid", "cpu", "from_tid", "waker_tid", "previous_tid", "sector"]}
          onPick={goToEntry}
          isCurrent={(entry) => entry === current?.entry}
        />
      </Pane>
    </>
  );
}

export function Latency() {
  const [source, setSource] = chosen("timed", SOURCES);
  const [only, setOnly] = setting(`only-${source}`);
  const ofPairs = source === "latency";
  const needs = ofPairs && pairing.value.from ? undefined : source;
  const options = {
    ...(ofPairs ? pairing.value : { filter: only || null }),
    ...spanOptions(range.value),
    top: PLOTTED,
    rows: PLOTTED,
  };
  const request = useReport(source, needs && lacking(needs) !== null ? null : options);
  const controls = [
    <Choice label="What to time" options={SOURCES} value={source} onChange={setSource} />,
    ofPairs ? (
      <PairPicker />
    ) : (
      <Field
        label="Only"
        size="wide"
        placeholder={'e.g. $comm == "postgres"'}
        value={only}
        onChange={setOnly}
      />
    ),
    <RangeScope />,
  ];
  return (
    <Frame name="Latency" needs={needs} request={request} command={request.data?.command} controls={controls}>
      {request.data && <Results report={request.data} />}
    </Frame>
  );
}
