// The slow requests: a list of the incidents, and then each with its causes and its path.
import { useMemo, useState } from "preact/hooks";
import { records } from "../api";
import { formatDuration, formatSeconds } from "../format";
import { causeColour, CauseMark, notable, took, type Case, type Cause } from "../panels/parts/cases";
import { Command, sentence } from "../panels/parts/Frame";
import { Bar } from "../panels/parts/marks";
import { textOf, type Entry } from "../panels/parts/ReportTable";
import { Table, type Column } from "../panels/parts/Table";
import { Waterfall } from "../panels/parts/Waterfall";
import { status, timeText } from "../store";
import type { Answer, Content } from "./content";
import type { Findings, Incident } from "./findings";

/** So many incidents are open at first, and so are printed. */
const OPEN = 10;
const MOST_CAUSES = 4;
const MOST_IN_TAIL = 10;

export const anchorOf = ({ number }: Incident): string => `incident-${number}`;

export function showIncident(id: string): void {
  const element = document.getElementById(id);
  if (element instanceof HTMLDetailsElement) element.open = true;
  element?.scrollIntoView();
}

const LIST: Column<Incident>[] = [
  { title: "", kind: "number", cell: ({ number }) => number },
  { title: "slowest request", cell: ({ cases }) => cases[0].name },
  { title: "took", kind: "number", cell: ({ cases }) => took(cases[0]) },
  { title: "requests", kind: "number", cell: ({ cases }) => cases.length },
  { title: "cause", cell: ({ cases }) => <CauseMark cause={cases[0].causes[0].cause} /> },
  { title: "what happened", kind: "words", cell: ({ cases }) => cases[0].causes[0].words },
];

const MEMBERS: Column<Case>[] = [
  { title: "request", cell: ({ name }) => name },
  { title: "start", cell: ({ begin }) => timeText(begin) },
  { title: "took", kind: "number", cell: took },
  { title: "cause", cell: ({ causes }) => <CauseMark cause={causes[0].cause} /> },
  { title: "what happened", kind: "long", cell: ({ causes }) => causes[0].words },
];

const MEMBERS_ALONE = MEMBERS.map(({ title, kind, cell }): Column<Incident> => ({
  title,
  kind,
  cell: ({ cases }) => cell(cases[0]),
}));

const causeColumns = ({ latency }: Case): Column<Cause>[] => [
  { title: "cause", cell: ({ cause }) => <CauseMark cause={cause} /> },
  { title: "what happened", kind: "words", cell: ({ words }) => words },
  { title: "time", kind: "number", cell: ({ time }) => formatDuration(time) },
  {
    title: "",
    cell: ({ time, cause }) => <Bar parts={[{ share: time / latency, colour: causeColour(cause) }]} />,
  },
  {
    title: "typical",
    kind: "number",
    cell: ({ typical }) => (typical === null ? "" : formatDuration(typical)),
  },
];

function Path({ item, sketches }: { item: Case; sketches: Content["sketches"] }) {
  const pieces = useMemo(
    () =>
      sketches?.paths
        .find(({ request }) => request === item.number)
        ?.pieces.map(([length, segments, look]) => ({
          length: Number(length),
          segments,
          entry: sketches.looks[look] ?? {},
        })),
    [item],
  );
  if (pieces) return <Waterfall key={item.number} pieces={pieces} />;
  const cut = sketches?.truncated && item.number > (sketches.paths.at(-1)?.request ?? 0);
  return cut ? <p class="muted">Its path was left out, to keep this file small.</p> : null;
}

function Story({ incident, content }: { incident: Incident; content: Content }) {
  const [item, setItem] = useState(incident.cases[0]);
  const [open, setOpen] = useState(incident.number <= OPEN);
  const [main] = item.causes;
  const span = `--begin ${formatSeconds(item.begin)} --end ${formatSeconds(item.end)}`;
  return (
    <details
      class="incident"
      id={anchorOf(incident)}
      open={open}
      onToggle={(event) => setOpen(event.currentTarget.open)}
    >
      <summary>
        <h3>
          {incident.number}. {item.name} {item.open ? "had not ended after" : "took"}{" "}
          {formatDuration(item.latency)}
          {item.typical !== null && ` where ${formatDuration(item.typical)} is typical`}
        </h3>
        <span class="muted">{timeText(item.begin)}</span>
      </summary>
      {open && [
        <p>
          {main.cause === "unknown" && !main.thread
            ? "No cause can be named: "
            : `For ${formatDuration(main.time)}${main.cause === "span" ? ": " : ", "}`}
          {main.words}. <span class="muted">{main.advice}</span>
        </p>,
        <Path item={item} sketches={content.sketches} />,
        <Table label="Causes" columns={causeColumns(item)} rows={notable(item).slice(0, MOST_CAUSES)} />,
        incident.cases.length > 1 && [
          <h4>
            Requests that this incident slowed
            <span class="muted on-screen"> Click one to see it above.</span>
          </h4>,
          <Table
            label="Requests of the incident"
            columns={MEMBERS}
            rows={incident.cases}
            onPick={setItem}
            isCurrent={(other) => other === item}
          />,
        ],
        item.begin <= item.end && <Command command={`sextant view ${span}${content.traces}`} />,
      ]}
    </details>
  );
}

/** What makes the tail, or with no tail where the time goes. */
function Overall({ tables }: { tables: Answer["tables"] }) {
  const [table, figure] = tables.tail?.rows.length ? [tables.tail, "excess"] : [tables.typical, "typical"];
  const entries = records(table).slice(0, MOST_IN_TAIL);
  const time = (entry: Entry | undefined) => Number(entry?.[figure]);
  const where = ({ comm, host }: Entry) =>
    [comm, status.value?.hosts.length !== 1 && host].filter(Boolean).join(" on ");
  const bar = (entry: Entry) => ({
    share: time(entry) / time(entries[0]),
    colour: causeColour(textOf(entry.cause)),
  });
  const columns: Column<Entry>[] = [
    { title: "cause", cell: ({ cause }) => <CauseMark cause={textOf(cause)} /> },
    { title: "thread", cell: where },
    { title: "state", cell: ({ state }) => textOf(state) },
    { title: "detail", kind: "words", cell: ({ detail }) => textOf(detail) },
    { title: figure, kind: "number", cell: (entry) => formatDuration(time(entry)) },
    { title: "", cell: (entry) => <Bar parts={[bar(entry)]} /> },
  ];
  if (!table || !entries.length) return null;
  return (
    <>
      <h3>{table.title}</h3>
      <Table label={table.title} columns={columns} rows={entries} />
    </>
  );
}

export function Incidents({ content, findings }: { content: Content; findings: Findings }) {
  const { incidents, explained } = findings;
  const { tables, command } = content.why;
  const first = incidents[0]?.cases[0];
  if (!first) return content.why.error ? <pre>{sentence(content.why.error)}</pre> : null;
  return (
    <section aria-label="Slow requests">
      <h2>
        {explained && (first.slow || first.open) ? "Slow requests, by incident" : "The slowest requests"}
      </h2>
      <Table
        label="Incidents"
        columns={explained ? LIST : MEMBERS_ALONE}
        rows={incidents}
        onPick={explained ? (incident) => showIncident(anchorOf(incident)) : undefined}
      />
      {tables.causes?.truncated && <p class="muted">Later ones were left out, to keep this file small.</p>}
      {explained && <Overall tables={tables} />}
      <Command command={command} />
    </section>
  );
}

export function Stories({ content, incidents }: { content: Content; incidents: Incident[] }) {
  return (
    incidents.length > 0 && (
      <section aria-label="Each incident">
        <h2>Causes and paths</h2>
        {incidents.map((incident) => (
          <Story key={incident.number} incident={incident} content={content} />
        ))}
        {content.sketches?.paths[0] && <Command command={content.sketches.command} />}
      </section>
    )
  );
}
