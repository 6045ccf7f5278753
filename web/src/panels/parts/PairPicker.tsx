// Chooses the two events of a pair and their key, for Why, Latency and the layer of messages.
import { signal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import type { Report } from "../../api";
import { pairing } from "../../store";
import { Field } from "./controls";
import { pairingsIn, type Pairing } from "./pairs";
import { textOf, useEntries } from "./ReportTable";
import { useReport, type Request } from "./useRequest";

/** The pairs that the trace was found to have. They are only told when none is chosen, so they are kept. */
const found = signal<Pairing[]>([]);
/** Listing the events reads the trace, so it waits until a field is entered. */
const wantsNames = signal(false);

const PARTS = [
  ["from", "From"],
  ["to", "To"],
  ["key", "Key"],
  ["to-key", "To key"],
] as const;

export function PairPicker({ request }: { request: Request<Report> }) {
  const notes = request.data?.notes ?? [];
  const told = pairingsIn([...notes, request.error?.message, request.error?.hint]);
  const [workedOut] = pairingsIn(notes.filter((note) => note.startsWith("chose")));
  useEffect(() => {
    if (told.length > found.peek().length) found.value = told;
  });
  const events = useEntries(
    useReport("info", wantsNames.value ? { table: "events" } : null).data?.tables.events,
  );
  const inForce = { ...workedOut, ...pairing.value };
  const set = (name: string, value: string) => {
    pairing.value = Object.fromEntries(
      Object.entries({ ...pairing.peek(), [name]: value }).filter(([, text]) => text),
    );
  };
  return (
    <div class="p-pair" onFocusIn={() => (wantsNames.value = true)}>
      {found.value.length > 1 && (
        <select
          aria-label="Pairs in the trace"
          value={found.value.findIndex(({ from, to }) => from === inForce.from && to === inForce.to)}
          onChange={(event) => (pairing.value = found.value[Number(event.currentTarget.value)] ?? {})}
        >
          <option value={-1}>Choose a pair…</option>
          {found.value.map(({ from, to }, index) => (
            <option key={index} value={index}>{`${from} → ${to}`}</option>
          ))}
        </select>
      )}
      {PARTS.map(([name, label]) => (
        <Field
          key={name}
          label={label}
          value={pairing.value[name] ?? ""}
          placeholder={workedOut?.[name]}
          onChange={(value) => set(name, value)}
          {...(name.endsWith("key") ? { size: "narrow" } : { list: "p-event-names" })}
        />
      ))}
      <datalist id="p-event-names">
        {events.map(({ name }, index) => (
          <option key={index} value={textOf(name)} />
        ))}
      </datalist>
    </div>
  );
}
