import { effect, signal } from "@preact/signals";
import { dark, theme } from "../store";

/** Applies the chosen theme, or the system's. */
export function followTheme(): void {
  const query = matchMedia("(prefers-color-scheme: dark)");
  const systemDark = signal(query.matches);
  query.addEventListener("change", () => (systemDark.value = query.matches));
  effect(() => {
    const isDark = theme.value === "auto" ? systemDark.value : theme.value === "dark";
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
    dark.value = isDark;
  });
}
