// How the hosts' clocks differ, and how well that is known.
import { useEffect, useMemo, useRef } from "preact/hooks";
import { getClockPlot, getClockPlots } from "../api";
import { status, sync } from "../store";
import { Choice, setting } from "./parts/controls";
import { Failure, Frame, Heading, lacking, Notice, Pane } from "./parts/Frame";
import { ReportTable, textOf, type Entry } from "./parts/ReportTable";
import { useReport, useRequest } from "./parts/useRequest";

const CLOCKS = { corrected: "Corrected time", raw: "Raw time" };

/** "accuracy-db+web" is "accuracy: db, web". */
const plotTitle = (name: string): string => name.replace("-", ": ").replaceAll("+", ", ");

/** The picture is an image, so nothing in it can run. */
function Picture({ name }: { name: string }) {
  const { data, error } = useRequest((abort) => getClockPlot(name, abort), name);
  const address = useMemo(() => data && URL.createObjectURL(data), [data]);
  useEffect(() => () => void (address && URL.revokeObjectURL(address)), [address]);
  const large = useRef<HTMLDialogElement>(null);
  if (error) return <Failure error={error} />;
  if (!address) return null;
  const image = <img class="p-picture" src={address} alt={plotTitle(name)} />;
  return (
    <>
      <button class="p-enlarge" title="Enlarge" onClick={() => large.current?.showModal()}>
        {image}
      </button>
      <dialog
        ref={large}
        onClick={() => large.current?.close()}
        onKeyDown={(event) => event.stopPropagation()}
      >
        {image}
      </dialog>
    </>
  );
}

export function Clocks() {
  const several = (status.value?.hosts.length ?? 0) > 1;
  const possible = several && lacking("sync") === null;
  const request = useReport("sync", possible ? {} : null);
  const plots = useRequest(possible ? getClockPlots : null, null).data ?? [];
  const [wanted, setPlot] = setting("plot");
  const plot = plots.includes(wanted)
    ? wanted
    : (plots.find((name) => name.startsWith("messages")) ?? plots[0]);
  const showLink = ({ from, to }: Entry) =>
    setPlot(plots.find((name) => name.startsWith(`messages-${textOf(from)}+${textOf(to)}`)) ?? "");
  const tables = request.data?.tables;
  const controls = possible && [
    !status.value?.no_sync && (
      <Choice
        label="Clock"
        options={CLOCKS}
        value={sync.value ? "corrected" : "raw"}
        onChange={(id) => (sync.value = id === "corrected")}
      />
    ),
    <span class="muted">
      {status.value?.synchronized
        ? "The hosts that could be fitted are on the reference's clock."
        : "Each host is on its own clock, so a message may arrive before it was sent."}
    </span>,
    <span class="spacer" />,
    plot && (
      <select aria-label="Plot" value={plot} onChange={(event) => setPlot(event.currentTarget.value)}>
        {plots.map((name) => (
          <option key={name} value={name}>
            {plotTitle(name)}
          </option>
        ))}
      </select>
    ),
  ];
  return (
    <Frame
      name="Clocks"
      needs={several ? "sync" : undefined}
      request={request}
      command={request.data?.command}
      controls={controls}
    >
      {!several && (
        <Notice title="One host, so one clock">
          Open the traces of several hosts together to see how their clocks differ.
        </Notice>
      )}
      {tables && (
        <Pane title="Hosts" note="Against the reference">
          <ReportTable table={tables.hosts} />
          <Heading title="Links" />
          <ReportTable table={tables.links} hide={["pieces"]} onPick={showLink} />
          <Heading title="Each direction" note="A message is inverted if it arrives before it was sent" />
          <ReportTable
            table={tables.quality}
            hide={["least_latency_before", "least_round_trip_before", "exchanges"]}
          />
        </Pane>
      )}
      {tables && plot && (
        <Pane>
          <Picture name={plot} />
        </Pane>
      )}
    </Frame>
  );
}
