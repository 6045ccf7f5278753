// The slowest pairs, the causes of each, and what makes the tail.
import { useMemo } from "preact/hooks";
import { records } from "../api";
import { formatCount, formatDuration } from "../format";
import { pairing, range, timeText } from "../store";
import { explain, isSelected, showLongestStep } from "./parts/actions";
import {
  Account,
  casesOf,
  causeName,
  EXAMPLE_COLUMNS,
  keysOf,
  notable,
  took,
  type Case,
  type Cause,
} from "./parts/cases";
import { Field, RangeScope, setting, spanOptions } from "./parts/controls";
import { Frame, Heading, lacking, Notice, Pane, WhatToRecord } from "./parts/Frame";
import { Bar, StateMark, stateColour } from "./parts/marks";
import { PairPicker } from "./parts/PairPicker";
import { ReportTable } from "./parts/ReportTable";
import { Table, type Column } from "./parts/Table";
import { useReport } from "./parts/useRequest";

const PAIRS_LISTED = 20;

const named = ({ state, cause }: Cause) => [<StateMark state={state} />, causeName(cause)];
const part = ({ state, time }: Cause, whole: number) => ({ share: time / whole, colour: stateColour(state) });
const MAIN_CAUSE: Column<Case>[] = [
  { title: "of which", kind: "spare", cell: ({ causes }) => formatDuration(causes[0].time) },
  { title: "main cause", cell: ({ causes }) => named(causes[0]) },
  { title: "what happened", kind: "long", cell: ({ causes }) => causes[0].words },
];
const WHEN: Column<Case>[] = [{ title: "start", kind: "long", cell: ({ begin }) => timeText(begin) }];

function caseColumns(keys: string[], cases: Case[]): Column<Case>[] {
  const longest = Math.max(...cases.map(({ latency }) => latency), 1);
  // With nothing to tell causes from, the pane beside says once what each row would.
  const explained = lacking("path") === null || cases.some(({ causes }) => causes[0].state !== "unknown");
  // Spans overlap, so only the first of a pair's can be drawn to scale.
  const drawn = ({ causes, thread }: Case) =>
    thread && lacking("path") === null ? causes : causes.slice(0, 1);
  return [
    {
      title: cases[0]?.service ? "request" : keys.join(", ").replaceAll("_", " ") || "pair",
      cell: ({ name, slow }) => <span class={slow ? "p-strong" : "muted"}>{name}</span>,
    },
    { title: "took", kind: "number", cell: took },
    { title: "", cell: (item) => <Bar parts={drawn(item).map((cause) => part(cause, longest))} /> },
    ...(explained ? MAIN_CAUSE : WHEN),
  ];
}

const causeColumns = (latency: number): Column<Cause>[] => [
  { title: "cause", cell: named },
  { title: "what happened", kind: "words", cell: (cause) => <Account cause={cause} /> },
  { title: "time", kind: "number", cell: ({ time }) => formatDuration(time) },
  { title: "", kind: "spare", cell: (cause) => <Bar parts={[part(cause, latency)]} /> },
  {
    title: "typical",
    kind: "number",
    cell: ({ typical }) => (typical === null ? "" : formatDuration(typical)),
  },
];

export function Why() {
  const [over, setOver] = setting("over");
  const options = {
    ...pairing.value,
    ...spanOptions(range.value),
    over: over || null,
    top: PAIRS_LISTED,
    rows: 10_000,
  };
  const request = useReport("why", lacking("why") === null || pairing.value.from ? options : null);
  const tables = request.data?.tables;
  const cases = useMemo(() => casesOf(tables?.causes), [tables]);
  const current = cases.find(isSelected);
  const slow = cases.filter((item) => item.slow && !item.open).length;
  const open = records(tables?.summary).reduce((sum, entry) => sum + Number(entry.open), 0);
  const unended = open ? `${formatCount(open)} never ended. Of the rest: ` : "";
  const overall = [tables?.tail, tables?.typical].find((table) => table?.rows.length);
  const controls = [
    <PairPicker unused={!!cases[0]?.service} />,
    <Field label="Slow if over" size="narrow" placeholder="automatic" value={over} onChange={setOver} />,
    <RangeScope />,
  ];
  return (
    <Frame
      name="Why"
      needs={pairing.value.from ? undefined : "why"}
      request={request}
      command={request.data?.command}
      controls={controls}
    >
      {tables && !cases.length && (
        <Notice title="No pair was found">
          {range.value ? "None starts in the range." : "Choose two events, and the key that they share."}
        </Notice>
      )}
      {cases.length > 0 && [
        <Pane
          title="Slowest"
          note={`${unended}${slow === PAIRS_LISTED ? "At least " : ""}${slow || "None"} stood out.  Click one to go there.`}
          share={3}
        >
          <Table
            label="Slowest pairs"
            columns={caseColumns(keysOf(tables?.causes), cases)}
            rows={cases}
            onPick={(item) => explain(item, item.thread, item.service)}
            isCurrent={(item) => item === current}
          />
        </Pane>,
        <Pane share={2}>
          {current && [
            <Heading title={`Why ${current.name} took ${took(current)}`} note="By time beyond the typical" />,
            <Table
              label="Causes"
              columns={causeColumns(current.latency)}
              rows={notable(current)}
              onPick={({ thread, state }) => showLongestStep(thread, state)}
            />,
          ]}
          {overall && <Heading title={overall.title} />}
          <ReportTable
            table={overall}
            hide={["ranked_first", ...EXAMPLE_COLUMNS]}
            long="detail"
            bar={overall === tables?.tail ? "excess" : "typical"}
          />
          {!current && !overall && lacking("path") === null && (
            <Notice title="Click a pair to see all its causes" />
          )}
          {lacking("path") !== null && <WhatToRecord analysis="path" />}
        </Pane>,
      ]}
    </Frame>
  );
}
