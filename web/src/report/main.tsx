import { render } from "preact";
import "../styles/theme.css";
import "../styles/base.css";
import "../panels/panels.css";
import { nanoseconds, records, type Status } from "../api";
import { textOf } from "../panels/parts/ReportTable";
import { followTheme } from "../shell/theme";
import { status, theme } from "../store";
import { readContent, type Content } from "./content";
import { Report } from "./Report";
import "./report.css";

/** What the viewer's tables ask of a server: how to show times, and whether hosts need naming. */
function statusOf({ begin, end, unix_epoch, traces, info }: Content): Status {
  const hosts = new Set(records(info.tables.traces).map(({ host }) => textOf(host)));
  return {
    ...{ ready: true, phase: "", done: 0, total: 0, synchronized: false, changed: false, no_sync: false },
    ...{ begin: nanoseconds(begin), end: nanoseconds(end), timed: begin !== null, unix_epoch, traces },
    ...{
      hosts: [...hosts].map((name) => ({ name, kernel: false, error: null })),
      analyses: [],
      warnings: [],
      losses: [],
    },
  };
}

const content = readContent(document.getElementById("content"));
status.value = statusOf(content);
followTheme();
addEventListener("beforeprint", () => (theme.value = "light"));
addEventListener("afterprint", () => (theme.value = "auto"));
render(<Report content={content} />, document.getElementById("report") ?? document.body);
