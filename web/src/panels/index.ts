// The drawer's panels, in the order of their tabs.
import type { ComponentType } from "preact";
import { Calls } from "./Calls";
import { Clocks } from "./Clocks";
import { Events } from "./Events";
import { Latency } from "./Latency";
import { Path } from "./Path";
import { Sql } from "./Sql";
import { State } from "./State";
import { Statistics } from "./Statistics";
import { Trace } from "./Trace";
import { Why } from "./Why";
import "./panels.css";

export interface Panel {
  /** Its name in the address. The drawer opens on "why" when the trace has pairs. */
  id: string;
  title: string;
  /** Mounted only while its tab is shown, in a box of fixed height that scrolls. */
  component: ComponentType;
}

export const panels: Panel[] = [
  { id: "why", title: "Why", component: Why },
  { id: "path", title: "Path", component: Path },
  { id: "latency", title: "Latency", component: Latency },
  { id: "events", title: "Events", component: Events },
  { id: "statistics", title: "Statistics", component: Statistics },
  { id: "state", title: "State", component: State },
  { id: "calls", title: "Calls", component: Calls },
  { id: "clocks", title: "Clocks", component: Clocks },
  { id: "sql", title: "SQL", component: Sql },
  { id: "trace", title: "Trace", component: Trace },
];
