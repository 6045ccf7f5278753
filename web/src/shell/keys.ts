// From key presses to commands.
import { COMMANDS, dialog } from "./commands";

const NAMES: Record<string, string | undefined> = {
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
  Escape: "Esc",
};

function nameOf(event: KeyboardEvent): string {
  const control = event.ctrlKey || event.metaKey;
  // W, A, S and D are places on the keyboard, whatever is printed on them.
  const physical = control ? undefined : /^Key([WASD])$/.exec(event.code)?.[1];
  const key = physical ?? NAMES[event.key] ?? (event.key.length === 1 ? event.key.toUpperCase() : event.key);
  // A sign may need Shift or AltGr just to be typed.
  if (/^[^A-Z←→↑↓]$/.test(key) && (event.getModifierState("AltGraph") || !(control || event.altKey)))
    return key;
  return `${control ? "Ctrl+" : ""}${event.altKey ? "Alt+" : ""}${event.shiftKey ? "Shift+" : ""}${key}`;
}

export function followKeys(): void {
  addEventListener("keydown", (event) => {
    if (event.defaultPrevented || dialog.value || !(event.target instanceof HTMLElement)) return;
    const name = nameOf(event);
    if (event.target.matches("input:not([type=checkbox]), select, textarea") && !name.startsWith("Ctrl+")) {
      if (name === "Esc") document.querySelector<HTMLElement>(".rows")?.focus();
      return;
    }
    const inRows = event.target.matches("body, .rows");
    const command = Object.values(COMMANDS)
      .flat()
      .find((command) => command.key === name && (inRows || !command.inRows));
    if (!command) return;
    event.preventDefault();
    command.run();
  });
}
