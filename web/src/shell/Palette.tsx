// One box to type in, to run a command, find a row, go to a time or name a marker.
import { useEffect, useRef, useState } from "preact/hooks";
import { parseTime } from "../format";
import * as store from "../store";
import { searchText } from "../timeline/layout";
import { revealRow } from "../timeline/navigate";
import { hostNames, viewRows } from "../timeline/rows";
import { rowTitle } from "../timeline/Tooltip";
import { COMMANDS, dialog, markerTime, type Command } from "./commands";
import { fuzzyFind } from "./fuzzy";

const MOST_SHOWN = 60;

function findCommands(query: string): Command[] {
  return fuzzyFind(
    Object.values(COMMANDS)
      .flat()
      .filter(({ inRows, title }) => !inRows && title !== "All commands"),
    query,
    ({ title }) => title,
  );
}

function findRows(query: string): Command[] {
  const rows = Array.isArray(viewRows.value) ? viewRows.value : [];
  const found = fuzzyFind(rows, query, (row) => searchText(row, hostNames.value)).slice(0, MOST_SHOWN);
  return found.map((row) => ({ title: rowTitle(row), run: () => revealRow(row) }));
}

function findTime(query: string): Command[] {
  const { begin, end } = store.bounds.value;
  const goTo = (time: bigint, title: string) => ({
    title,
    run: () => {
      store.centreOn(time);
      store.cursor.value = time;
    },
  });
  const time = parseTime(query, begin, store.timeStyle.value === "local" ? store.timeShift.value : 0n);
  if (time !== null && time >= begin && time <= end) return [goTo(time, `Go to ${store.timeText(time)}`)];
  const marked = store.markers.value.map((marker, i) => ({ ...marker, name: store.markerName(marker, i) }));
  return fuzzyFind(marked, query, ({ name }) => name).map(({ time, name }) =>
    goTo(time, `${name}, at ${store.timeText(time)}`),
  );
}

function nameMarker(query: string): Command[] {
  const [time, name] = [markerTime(), query.trim()];
  return name
    ? [{ title: `Mark ${store.timeText(time)} as “${name}”`, run: () => store.mark(time, name) }]
    : [];
}

const MODES = {
  commands: { prompt: "Run a command", find: findCommands, none: () => "No command matches." },
  rows: {
    prompt: "Find a row by name, tid, process or host",
    find: findRows,
    none: () => "No row of this view matches.",
  },
  marker: {
    prompt: "Name the marker",
    find: nameMarker,
    none: () => "Type a name or a note. G finds it again.",
  },
  time: {
    prompt: "Go to a time or a marker",
    find: findTime,
    none: () =>
      `Type a time from ${store.timeText(store.bounds.value.begin)} to ${store.timeText(store.bounds.value.end)}, or one after the start, such as +1.5s.`,
  },
};

export function Palette({ mode }: { mode: keyof typeof MODES }) {
  const [query, setQuery] = useState("");
  const [index, setIndex] = useState(0);
  const list = useRef<HTMLUListElement>(null);
  const { prompt, find, none } = MODES[mode];
  const found = find(query);
  useEffect(() => void list.current?.children[index]?.scrollIntoView({ block: "nearest" }), [index]);

  const choose = (command: Command | undefined) => {
    if (!command) return;
    dialog.value = null;
    command.run();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "Enter") choose(found[index]);
    else if (event.key === "ArrowDown") setIndex(Math.min(found.length - 1, index + 1));
    else if (event.key === "ArrowUp") setIndex(Math.max(0, index - 1));
    else return;
    event.preventDefault();
  };
  return (
    <div class="palette">
      <input
        role="combobox"
        aria-expanded="true"
        aria-controls="choices"
        aria-activedescendant={`choice-${index}`}
        aria-label={prompt}
        placeholder={prompt}
        spellcheck={false}
        value={query}
        onKeyDown={onKeyDown}
        onInput={(event) => {
          setQuery(event.currentTarget.value);
          setIndex(0);
        }}
      />
      <ul id="choices" role="listbox" ref={list}>
        {found.map((command, i) => (
          <li
            key={i}
            id={`choice-${i}`}
            role="option"
            aria-selected={i === index}
            onClick={() => choose(command)}
          >
            <span>{command.title}</span>
            {command.key && <kbd>{command.key}</kbd>}
          </li>
        ))}
      </ul>
      {!found.length && <p class="muted">{none()}</p>}
    </div>
  );
}
