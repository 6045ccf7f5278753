// The slow requests, by what held them up.
import { records } from "../api";
import { formatCount } from "../format";
import { casesOf, keysOf, type Case } from "../panels/parts/cases";
import { textOf } from "../panels/parts/ReportTable";
import type { Content } from "./content";

/** Where no request is slow, so many are shown all the same. */
const EXAMPLES = 3;
/** Where nothing is known of any, a longer list would say no more. */
const UNEXPLAINED = 10;

export interface Incident {
  number: number;
  /** The slowest first. */
  cases: [Case, ...Case[]];
}

export interface Findings {
  headline: string;
  incidents: Incident[];
  /** The trace tells something of at least one. */
  explained: boolean;
}

export const counted = (count: number, noun: string): string =>
  `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

function group(cases: Case[]): Incident[] {
  const incidents: Incident[] = [];
  for (const item of cases) {
    const known = incidents.find(
      ({ cases }) => item.incident !== null && cases[0].incident === item.incident,
    );
    if (known) known.cases.push(item);
    else incidents.push({ number: incidents.length + 1, cases: [item] });
  }
  return incidents;
}

/** A key's values mean little without its names. */
function namedCases({ why }: Content): Case[] {
  const keys = keysOf(why.tables.causes);
  const firsts = records(why.tables.causes).filter(({ rank }) => rank === 1);
  const name = (i: number) => keys.map((key) => `${key} ${textOf(firsts[i]?.[key])}`).join(", ");
  return casesOf(why.tables.causes).map((item, i) =>
    item.service || !keys.length ? item : { ...item, name: name(i) },
  );
}

export function findingsOf(content: Content): Findings {
  const { tables } = content.why;
  const cases = namedCases(content);
  const sum = (column: string) =>
    records(tables.summary).reduce((sum, entry) => sum + Number(entry[column]), 0);
  const [ended, open] = [sum("pairs"), sum("open")];
  const slow = cases.filter((item) => item.slow && !item.open);
  const notable = cases.filter((item) => item.slow || item.open);
  const incidents = group(notable.length ? notable : cases.slice(0, EXAMPLES));

  const services = new Set(cases.map(({ service }) => service));
  const [service] = services.size === 1 ? services : [];
  const all = counted(ended, "request") + (service ? ` to ${service}` : "");
  const listed = cases.filter((item) => !item.open).length;
  const mayBeMore = slow.length === listed && listed < ended;
  const groups = group(slow).length;
  let headline = `None of ${all} was slow`;
  if (ended === 1) headline = service ? `One request to ${service}` : "One request";
  else if (!ended) headline = open ? "No request ended" : "No requests were found";
  else if (slow.length || mayBeMore)
    headline =
      `${mayBeMore ? "At least " : ""}${formatCount(slow.length)} of ${all} ${slow.length === 1 ? "was" : "were"} slow` +
      (groups < slow.length ? `, in ${counted(groups, "incident")}` : "");
  if (open) headline += `; ${formatCount(open)} never ended`;
  // Where everything got slower, no request stands out.
  const [compared] = records(content.diff?.tables.summary);
  if (compared?.regressions)
    headline = `${counted(Number(compared.regressions), "regression")} since the earlier recording`;
  const explained =
    !!content.sketches?.paths.length || cases.some(({ causes }) => causes[0].cause !== "unknown");
  return { headline, incidents: explained ? incidents : incidents.slice(0, UNEXPLAINED), explained };
}
