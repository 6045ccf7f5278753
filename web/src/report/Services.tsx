// The services, their latency over time, and who calls whom.
import { CallGraph } from "../panels/parts/CallGraph";
import { took } from "../panels/parts/cases";
import { Command } from "../panels/parts/Frame";
import { ReportTable, textOf, type Entry } from "../panels/parts/ReportTable";
import { ServiceChart, type Bin } from "../panels/parts/ServiceChart";
import { bounds, status, timeText } from "../store";
import type { Content } from "./content";
import type { Incident } from "./findings";
import { anchorOf } from "./Incidents";

const MOST_CHARTS = 12;

function Charts({ series, incidents }: { series: NonNullable<Content["series"]>; incidents: Incident[] }) {
  const { begin, end } = bounds.value;
  const length = Number(end - begin);
  const requests = (bins: Bin[]) => bins.reduce((sum, [, count]) => sum + count, 0);
  const ended = incidents.filter(({ cases }) => cases[0].slow && !cases[0].open);
  const slowest = ended[0]?.cases[0];
  // A pair of events has no column `service`, so its chart is known by its slowest request.
  const isExplained = (name: Entry, bins: Bin[]) =>
    (!slowest?.service || name.service === slowest.service) &&
    bins.some(([, , , most]) => most === slowest?.latency || (slowest?.service && most > slowest.latency));
  const charts = series.services.map(({ name, bins }) => ({
    label:
      textOf(name.service) +
      (name.host && status.value?.hosts.length !== 1 ? ` on ${textOf(name.host)}` : ""),
    bins,
    marks: (isExplained(name, bins) ? ended : []).map((incident) => {
      const [item] = incident.cases;
      const title = `${incident.number}. ${item.name}, ${took(item)}`;
      return { at: Number(item.begin - begin), latency: item.latency, title, href: `#${anchorOf(incident)}` };
    }),
  }));
  charts.sort((a, b) => b.marks.length - a.marks.length || requests(b.bins) - requests(a.bins));
  return (
    <>
      <h3>Latency over time</h3>
      <p class="muted">
        From {timeText(begin)}. A dot is the median of the requests that started then, and its line reaches
        the slowest.
        {charts[0]?.marks[0] && " A red ring is an incident."}
        {(series.truncated || charts.length > MOST_CHARTS) && " Not every service is drawn."}
      </p>
      <div class="charts">
        {charts.slice(0, MOST_CHARTS).map((chart, index) => (
          <ServiceChart key={index} {...chart} count={series.bins} length={length} />
        ))}
      </div>
      <Command command={series.command} />
    </>
  );
}

export function Services({ content, incidents }: { content: Content; incidents: Incident[] }) {
  const { tables, command } = content.requests;
  if (!tables.services?.rows.length) return null;
  return (
    <section aria-label="Services">
      <h2>Services</h2>
      <ReportTable table={tables.services} />
      {tables.periods?.rows[0] && [<h3>{tables.periods.title}</h3>, <ReportTable table={tables.periods} />]}
      {tables.calls?.rows[0] && [
        <h3>{tables.calls.title}</h3>,
        <CallGraph table={tables.calls} />,
        <ReportTable table={tables.calls} />,
      ]}
      <Command command={command} />
      {content.series?.services[0] && <Charts series={content.series} incidents={incidents} />}
    </section>
  );
}
