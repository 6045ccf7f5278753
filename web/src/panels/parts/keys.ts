/** A handler for keys by name, which keeps those that it knows from the page's own shortcuts. */
export const onKeys = (actions: Record<string, (() => void) | undefined>) => (event: KeyboardEvent) => {
  const action = actions[(event.shiftKey ? "Shift+" : "") + event.key];
  if (!action || event.ctrlKey || event.altKey || event.metaKey) return;
  event.preventDefault();
  event.stopPropagation();
  action();
};

/** The keys that move through a list. */
export const listKeys = (moveBy: (rows: number) => void, page: number) => ({
  ArrowDown: () => moveBy(1),
  ArrowUp: () => moveBy(-1),
  PageDown: () => moveBy(page),
  PageUp: () => moveBy(-page),
  Home: () => moveBy(-Infinity),
  End: () => moveBy(Infinity),
});
