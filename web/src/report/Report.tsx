// The page of `sextant report`: the answer first, and what it rests on last.
import { useEffect, useMemo } from "preact/hooks";
import { nanoseconds, records } from "../api";
import { formatCount, formatDuration, SECOND } from "../format";
import { Command, sentence } from "../panels/parts/Frame";
import { ReportTable, textOf } from "../panels/parts/ReportTable";
import { status, timeText } from "../store";
import { Changes } from "./Changes";
import type { Answer, Content } from "./content";
import { counted, findingsOf } from "./findings";
import { Incidents, showIncident, Stories } from "./Incidents";
import { Services } from "./Services";

const MOST_EVENTS = 24;
const MOST_LOSSES = 20;

/** When, where and how much. */
function scopeOf({ begin, end, unix_epoch, info }: Content): string {
  const hosts = status.value?.hosts.map(({ name }) => name) ?? [];
  const events = records(info.tables.traces).reduce((sum, { events }) => sum + Number(events), 0);
  const start = nanoseconds(begin);
  const when = unix_epoch
    ? `${new Date(Number(start / SECOND) * 1000).toISOString().slice(0, 19).replace("T", " ")} UTC`
    : timeText(start);
  const time = begin && `${formatDuration(nanoseconds(end) - start)} from ${when}`;
  const whole = !info.tables.traces?.truncated;
  return [
    time,
    whole && (hosts.length > 4 ? counted(hosts.length, "host") : hosts.join(", ")),
    whole && counted(events, "event"),
  ]
    .filter(Boolean)
    .join(" · ");
}

function Recorded({ tables, command }: Answer) {
  const events = records(tables.events)
    .filter(({ count }) => count)
    .sort((a, b) => Number(b.count) - Number(a.count));
  const losses = records(tables.losses);
  const traces = records(tables.traces).map((entry) => ({
    ...entry,
    path: textOf(entry.path).split("/").slice(-2).join("/"),
  }));
  return (
    <section aria-label="What was recorded">
      <h2>What was recorded and lost</h2>
      <ReportTable
        table={tables.traces}
        entries={traces}
        hide={["ctf", "packets", "context", "streams", "tracer_version", "cpus", "end"]}
      />
      <ul class="events">
        {events.slice(0, MOST_EVENTS).map(({ name, count }, index) => (
          <li key={index}>
            <span>{textOf(name)}</span> {formatCount(Number(count))}
          </li>
        ))}
      </ul>
      {(events.length > MOST_EVENTS || tables.events?.truncated) && (
        <p class="muted">The command lists every kind of event.</p>
      )}
      {losses.length ? (
        [
          <h3>Losses</h3>,
          <ReportTable table={tables.losses} entries={losses.slice(0, MOST_LOSSES)} hide={["file"]} />,
        ]
      ) : (
        <p>The tracers reported no lost events.</p>
      )}
      {losses.length > MOST_LOSSES && <p class="muted">The command lists more losses.</p>}
      <Command command={command} />
    </section>
  );
}

export function Report({ content }: { content: Content }) {
  const findings = useMemo(() => findingsOf(content), [content]);
  const { headline, incidents, explained } = findings;
  useEffect(() => {
    document.title = `${headline} · Sextant`;
    const follow = () => showIncident(location.hash.slice(1));
    addEventListener("hashchange", follow);
    follow();
  }, []);
  return (
    <main>
      <h1>{headline}</h1>
      <p class="muted">{scopeOf(content)}</p>
      {content.warnings.map((warning) => (
        <p key={warning} class="warning prose" role="note">
          {sentence(warning)}
        </p>
      ))}
      {content.diff && <Changes {...content.diff} />}
      <Incidents content={content} findings={findings} />
      {content.notes.map((note) => (
        <pre key={note}>{sentence(note)}</pre>
      ))}
      <Services content={content} incidents={explained ? incidents : []} />
      {explained && <Stories content={content} incidents={incidents} />}
      <Recorded {...content.info} />
      <p class="muted">
        Made by Sextant {content.version}. {content.unix_epoch && "Times of day are in UTC."}
      </p>
    </main>
  );
}
