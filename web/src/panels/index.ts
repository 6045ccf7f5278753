// The drawer's panels, in the order of their tabs.
import type { ComponentType } from "preact";

export interface Panel {
  /** Its name in the address. The drawer opens on "why" when the trace has pairs. */
  id: string;
  title: string;
  /** Mounted only while its tab is shown, in a box of fixed height that scrolls. */
  component: ComponentType;
}

export const panels: Panel[] = [];
