import { useLayoutEffect, useState } from "preact/hooks";
import type { Params, Span } from "../../api";
import { formatDuration } from "../../format";
import { IconButton } from "../../shell/Icon";
import { range, selection, selectRange, setSetting, settings } from "../../store";

/** A value that the address keeps. */
export const setting = (name: string): [string, (value: string) => void] => [
  settings.value[name] ?? "",
  (value) => setSetting(name, value),
];

/** One of `options`, which the address keeps. The first is the default. */
export function chosen<T extends string>(name: string, options: Record<T, string>): [T, (value: T) => void] {
  const ids = Object.keys(options) as [T, ...T[]];
  return [
    ids.find((id) => id === settings.value[name]) ?? ids[0],
    (id) => setSetting(name, id === ids[0] ? "" : id),
  ];
}

export function Choice<T extends string>(props: {
  label: string;
  options: Record<T, string>;
  value: T;
  onChange: (value: T) => void;
}) {
  return (
    <div class="p-choice" role="group" aria-label={props.label}>
      {(Object.keys(props.options) as T[]).map((id) => (
        <button key={id} aria-pressed={id === props.value} onClick={() => props.onChange(id)}>
          {props.options[id]}
        </button>
      ))}
    </div>
  );
}

interface FieldProps {
  label: string;
  value: string;
  /** Called on Enter, or on leaving the field. */
  onChange: (value: string) => void;
  placeholder?: string;
  /** The id of a datalist. */
  list?: string;
  size?: "narrow" | "wide";
  invalid?: boolean;
}

export function Field({ label, value, onChange, size, invalid, ...rest }: FieldProps) {
  const [draft, setDraft] = useState(value);
  useLayoutEffect(() => setDraft(value), [value]);
  return (
    <label class={`p-field ${size ?? ""}`}>
      {label}
      <input
        {...rest}
        type="text"
        value={draft}
        spellcheck={false}
        autocomplete="off"
        aria-invalid={invalid}
        onInput={(event) => setDraft(event.currentTarget.value)}
        onChange={(event) => onChange(event.currentTarget.value.trim())}
      />
    </label>
  );
}

/** The options that keep an analysis to a span. Its end is included on the command line, and not here. */
export function spanOptions(span: Span | null): Params {
  return span ? { begin: span.begin, end: span.end > span.begin ? span.end - 1n : span.end } : {};
}

/** Says that a list keeps to the range, and offers the way out. */
export function RangeScope() {
  return (
    range.value && (
      <span class="active-filter">
        Range of {formatDuration(range.value.end - range.value.begin)}
        <IconButton icon="close" label="Take the whole trace" onClick={() => selectRange(null)} />
      </span>
    )
  );
}

export function SelectionScope() {
  const span = selection.value;
  const scope = span
    ? `Selection of ${formatDuration(span.end - span.begin)}`
    : "Whole trace; drag on the timeline to select";
  return <span class="muted">{scope}</span>;
}
