// Chooses the two events of a pair and their key, for Why, Latency and the layer of messages.
import { signal } from "@preact/signals";
import { getPairs, type Pairing } from "../../api";
import { pairing } from "../../store";
import { Field } from "./controls";
import { textOf, useEntries } from "./ReportTable";
import { useReport, useRequest } from "./useRequest";

/** Listing the events reads the trace, so it waits until a field is entered. */
const wantsNames = signal(false);

const PARTS = [
  ["from", "From"],
  ["to", "To"],
  ["key", "Key"],
  ["to-key", "To key"],
] as const;

const usePairs = (partial: Pairing | null) =>
  useRequest(partial && ((abort) => getPairs(partial, abort)), partial).data ?? [];

/** The provider is left out, for room. */
const brief = ({ from = "", to = "" }: Pairing) =>
  [from, to].map((name) => name.replace(/^\w+:/, "")).join(" → ");

/** With `unused`, what is shown is no pair of events, so none is presented as chosen. */
export function PairPicker({ unused = false }: { unused?: boolean }) {
  const found = usePairs({});
  const untouched = !Object.keys(pairing.value).length;
  const completed = usePairs(untouched ? null : pairing.value);
  const [workedOut] = unused ? [] : untouched ? found : completed;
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
      {found.length > 1 && (
        <select
          aria-label="Pairs in the trace"
          value={found.findIndex(({ from, to }) => from === inForce.from && to === inForce.to)}
          onChange={(event) => (pairing.value = found[Number(event.currentTarget.value)] ?? {})}
        >
          <option value={-1}>Choose a pair…</option>
          {found.map((pair, index) => (
            <option key={index} value={index}>
              {brief(pair)}
            </option>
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
