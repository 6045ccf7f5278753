// The rows of the event list that fit on screen, with a scroll bar that runs over the trace's time.
import { useLayoutEffect, useRef } from "preact/hooks";
import type { TraceEvent } from "../../api";
import { formatDuration } from "../../format";
import { bounds, hostName, selection, status, timed, timeText } from "../../store";
import type { EventList } from "./eventList";
import { listKeys, onKeys } from "./keys";
import { revealCut } from "./Table";
import { useSize } from "./useSize";

/** As in panels.css. */
const ROW_HEIGHT = 24;
const BAR_STEPS = 100_000n;

const CELLS = {
  time: ({ time }: TraceEvent) => <td>{timeText(time)}</td>,
  gap: ({ gap }: TraceEvent) => <td class="number muted">{gap !== null && `+${formatDuration(gap)}`}</td>,
  host: ({ host }: TraceEvent) => <td>{hostName(host)}</td>,
  cpu: ({ cpu }: TraceEvent) => <td class="number">{cpu}</td>,
  thread: ({ comm, tid }: TraceEvent) => (
    <td>
      {comm} <span class="muted">{tid}</span>
    </td>
  ),
  event: ({ name }: TraceEvent) => <td class="p-strong">{name}</td>,
  fields: ({ fields }: TraceEvent) => <td class="mono">{fields}</td>,
};

/** Without those that would say nothing. */
function columnsFor(rows: TraceEvent[]) {
  const idle: Record<string, boolean> = {
    time: !timed.value,
    gap: !timed.value,
    host: status.value?.hosts.length === 1,
    cpu: rows.every(({ cpu }) => cpu === null),
    thread: rows.every(({ tid, comm }) => tid === null && comm === null),
  };
  return Object.entries(CELLS).filter(([title]) => !idle[title]);
}

/** `onChosen` is called when the user has made another row current. */
export function EventRows({ list, onChosen }: { list: EventList; onChosen: () => void }) {
  const [box, { height }] = useSize();
  const fit = Math.max(1, Math.floor(height / ROW_HEIGHT) - 1);
  useLayoutEffect(() => void list.resize(fit), [list, fit]);

  const { rows, top, current } = list.stretch.value;
  const { begin, end } = bounds.value;
  const choose = (index: number) => {
    void list.choose(index);
    onChosen();
  };
  const moveBy = (step: number) => {
    if (Number.isFinite(step)) choose(current < 0 ? top : current + step);
    else void list.seek(step < 0 ? begin : end + 1n);
  };
  const pixels = useRef(0);
  const onWheel = (event: WheelEvent) => {
    event.preventDefault();
    pixels.current += event.deltaY * (event.deltaMode === event.DOM_DELTA_PIXEL ? 1 : ROW_HEIGHT);
    void list.scrollBy(Math.trunc(pixels.current / ROW_HEIGHT));
    pixels.current %= ROW_HEIGHT;
  };
  const columns = columnsFor(rows);
  const span = selection.value;
  const topTime = rows[top]?.time ?? begin;
  return (
    <div ref={box} class="p-events" onWheel={onWheel}>
      <table
        class="p-table picks"
        role="grid"
        aria-label="Events"
        aria-activedescendant={current < 0 ? undefined : `event-${current}`}
        tabIndex={0}
        onKeyDown={onKeys(listKeys(moveBy, fit))}
        onMouseOver={revealCut}
      >
        <thead>
          <tr>
            {columns.map(([title]) => (
              <th key={title} class={`p-${title}`}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(top, top + fit + 1).map((event, line) => (
            <tr
              key={line}
              id={`event-${top + line}`}
              class={span && event.time >= span.begin && event.time < span.end ? "within" : undefined}
              aria-current={top + line === current || undefined}
              onClick={() => choose(top + line)}
            >
              {columns.map(([, cell]) => cell(event))}
            </tr>
          ))}
        </tbody>
      </table>
      <input
        type="range"
        aria-label="Place in the trace"
        aria-valuetext={timeText(topTime)}
        hidden={!timed.value}
        tabIndex={-1}
        max={Number(BAR_STEPS)}
        value={Number(((topTime - begin) * BAR_STEPS) / (end - begin))}
        onInput={(event) =>
          void list.seek(begin + ((end - begin) * BigInt(event.currentTarget.value)) / BAR_STEPS)
        }
      />
    </div>
  );
}
