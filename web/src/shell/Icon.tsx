// Line icons on a grid of 16, in the colour of the text.
const PATHS = {
  down: "m4.5 6.5 3.5 3.5 3.5-3.5",
  up: "m4.5 10 3.5-3.5 3.5 3.5",
  right: "m6.5 4.5 3.5 3.5-3.5 3.5",
  close: "m4 4 8 8m0-8-8 8",
  pin: "M6 2.5h4v4l2 3H4l2-3zM8 9.5V14",
  sort: "M2.5 4h11M2.5 8h7M2.5 12h3",
  hide: "M1.5 8Q4 4 8 4t6.5 4Q12 12 8 12T1.5 8M3 13.5l10-11",
  search: "M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0m-1.2 3.3L14 14",
  moon: "M13.5 9.5a5.7 5.7 0 1 1-7-7 5 5 0 0 0 7 7",
  sun: "M10.5 8a2.5 2.5 0 1 1-5 0 2.5 2.5 0 0 1 5 0M8 1.5v1m0 11v1M1.5 8h1m11 0h1M3.4 3.4l.7.7m7.8 7.8.7.7m0-9.2-.7.7m-7.8 7.8-.7.7",
  help: "M5.5 5.5a2.5 2.5 0 1 1 3.6 2.2Q8 8.3 8 9.8M8 12.7v.1",
  warning: "M8 2.5 14 13H2zM8 6.5V9m0 2v.1",
};

type Name = keyof typeof PATHS;

export function Icon({ name }: { name: Name }) {
  return (
    <svg class="glyph" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export function IconButton(props: {
  icon: Name;
  label: string;
  pressed?: boolean;
  disabled?: boolean;
  onClick: () => void;
}) {
  return (
    <button
      class="quiet icon"
      title={props.label}
      aria-label={props.label}
      aria-pressed={props.pressed}
      disabled={props.disabled}
      onClick={props.onClick}
    >
      <Icon name={props.icon} />
    </button>
  );
}
