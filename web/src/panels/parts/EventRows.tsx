// The rows of the event list that fit on screen, with a scroll bar that runs over the trace's time.
import { useLayoutEffect, useRef } from "preact/hooks";
import type { TraceEvent } from "../../api";
import { formatDuration } from "../../format";
import { bounds, hostName, selection, timeText } from "../../store";
import type { EventList } from "./eventList";
import { listKeys, onKeys } from "./keys";
import { revealCut } from "./Table";
import { useSize } from "./useSize";

/** As in panels.css. */
const ROW_HEIGHT = 24;
const BAR_STEPS = 100_000n;
const TITLES = ["time", "gap", "host", "cpu", "thread", "event", "fields"];

function cells(event: TraceEvent) {
  return [
    <td>{timeText(event.time)}</td>,
    <td class="number muted">{event.gap !== null && `+${formatDuration(event.gap)}`}</td>,
    <td>{hostName(event.host)}</td>,
    <td class="number">{event.cpu}</td>,
    <td>
      {event.comm} <span class="muted">{event.tid}</span>
    </td>,
    <td class="p-strong">{event.name}</td>,
    <td class="mono">{event.fields}</td>,
  ];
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
            {TITLES.map((title) => (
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
              {cells(event)}
            </tr>
          ))}
        </tbody>
      </table>
      <input
        type="range"
        aria-label="Place in the trace"
        aria-valuetext={timeText(topTime)}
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
